"""Loads what both of SGLang's adapters need, on the paths that the engine takes on one NVIDIA GPU.

Where that path is CUDA C++ that isn't built here, the engine's own Triton or torch code for another
platform runs in its place.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from typing import Any

import torch

from draftaudit.backends.pretend_gpu import pretending_gpu
from draftaudit.cases.sampling import in_use
from draftaudit.engines.sglang import plain_sampler, settings
from draftaudit.engines.sglang.cuts import Cuts
from draftaudit.engines.sglang.layout import CHAINS, EAGLE, open_lender
from draftaudit.engines.sglang.logprobs import LogprobsCode, has_logprobs
from draftaudit.engines.sglang.objects import EngineObjects
from draftaudit.engines.sglang.stages import APPLIED_BY, Stages
from draftaudit.errors import Misfit, Unsupported
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.catalogue import unaudited
from draftaudit.verifiers.lookup import find, home_of
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.standins import fields_of, fitting, parameters, path_of
from draftaudit.verifiers.traits import Setup

_SAMPLING = "sglang.kernels.ops.sampling"
_RENORM = f"{_SAMPLING}.renorm_triton"
_CHAIN = "chain_speculative_sampling_triton"
CUTS = frozenset({"top_k", "top_p", "min_p"})
_FEATURES = BASIC | CUTS | {"greedy", "greedy_ties", "capped", "unseeded"}
BEFORE_THE_CUTS = (
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "logit_bias",
    "temperature",
)
_EXCERPTED = """
    environ utils utils.common utils.device arg_groups.overrides constrained.base_grammar_backend
    layers.dp_attention layers.logits_processor layers.logprob_processor layers.sampler
    managers.req managers.schedule_batch model_executor.forward_batch_info
    sampling.custom_logit_processor sampling.penaltylib.repetition_penalty
    speculative.dflash_utils speculative.eagle_info speculative.eagle_info_v2 speculative.eagle_utils
    speculative.spec_utils speculative.dspark_components.dspark_draft
    speculative.dspark_components.dspark_verify
"""
"""The modules of `sglang.srt` that are long, or change the process. Only the definitions in use are run."""


@contextmanager
def on_a_gpu(source: Source) -> Iterator[None]:
    """Let the engine see a GPU while it is loaded or set up, since it remembers what it saw."""
    with fitting(source), nullcontext() if torch.cuda.is_available() else pretending_gpu():
        yield


class Platform:
    """Holds the release's objects, cuts, stages and logprobs, and the law of its plain sampler."""

    def __init__(self, source: Source) -> None:
        self.source = source
        _choose_the_platform(source)
        plain_sampler.stand_in_for_flashinfer(source)
        self.borrows_top_k = not source.has(path_of(_RENORM))
        self.cuts = _cuts(source, self.lender if self.borrows_top_k else source)
        _stand_in_for_cuda_operators(source, self.cuts)
        self.objects = objects = EngineObjects(source)
        offered = settings.offered_settings(objects.server_args, objects.sampling_params, objects.algorithm)
        source.omissions += unaudited(source.origin.name, offered, settings.CATALOGUE)

        # What a release offers is told by its settings, so that code that has moved isn't taken for absent.
        self.has_chain = objects.has_setting("speculative_use_rejection_sampling") or bool(
            home_of(source, _CHAIN, *CHAINS)
        )
        self.has_block = self.has_chain and (
            "block_verification" in parameters(find(source, _CHAIN, *CHAINS, EAGLE))
            or objects.has_setting("speculative_use_block_verification")
        )
        self.features = set(_FEATURES)
        self.stages = None
        if "acc_additive_penalties" not in fields_of(objects.sampling_info):
            self.stages = Stages(source, objects)
            self.features |= set(APPLIED_BY)
        if self.stages or has_logprobs(source):
            self.logprobs = LogprobsCode(source, objects, has_stages=bool(self.stages))
            self.features |= {"processed_logprobs", "chosen_logprobs"}

        self._unknown_order: Misfit | None = None
        try:
            first, beside_min_p = (plain_sampler.first_cut(source, objects, min_p) for min_p in (0, 0.01))
        except Misfit as error:  # it matters only to a case with both cuts
            first, beside_min_p, self._unknown_order = "top_k", "top_k", error
        self.order = (*BEFORE_THE_CUTS, first, "top_p" if first == "top_k" else "top_k", "min_p")
        self._min_p_changes_the_order = beside_min_p != first

    @cached_property
    def lender(self) -> Source:
        """The release whose code runs where this one has nothing but machine code."""
        lender = open_lender()
        _choose_the_platform(lender)
        return lender

    def is_slow(self, setup: Setup) -> bool:
        """Return whether the setup needs the stages, which admit one request at a time."""
        return bool(self.stages and set(APPLIED_BY) & set(parameters_in_use(setup)))

    def refuse_another_law(self, setup: Setup) -> None:
        """Raise `Unsupported` where the engine without speculation doesn't follow the case's law either."""
        label, used = self.source.label, set(parameters_in_use(setup))
        both = any({"top_k", "top_p"} <= set(in_use([kind])) for kind in setup.mix)
        if both and self._unknown_order:
            raise Misfit(f"The order of top_k and top_p in {label} isn't known. {self._unknown_order}")
        if both and "min_p" in used and self._min_p_changes_the_order:
            raise Unsupported(f"{label} orders top_k and top_p by whether any request of a batch has min_p")
        if setup.logprobs and used & CUTS:
            raise Unsupported(f"{label} takes its logprobs before top_k, top_p and min_p")
        if setup.greedy_ties and any(kind.temperature for kind in setup.mix):
            raise Unsupported(f"{label} has no rule for a greedy request's ties beside requests that sample")
        if self.stages:
            self.stages.refuse_another_law(setup)

    def not_run(self, setup: Setup, may_select: bool = False) -> list[str]:
        """Return the lines of `Traits.not_run` for the code that was replaced."""
        layers = self.cuts.not_run(setup, may_select)
        if self.borrows_top_k:
            layers.append(f"sgl-kernel's top-k, in whose place the Triton top-k of {self.lender.label} ran")
        return layers + (self.stages.not_run(setup) if self.stages else [])


def server_settings(setup: Setup, algorithm: str, **more: Any) -> dict[str, Any]:
    """Return the server's arguments for a setup. The names in `more` are those of `ServerArgs` too."""
    return {
        "speculative_algorithm": algorithm,
        "speculative_num_draft_tokens": setup.window + 1,
        "speculative_use_block_verification": setup.method == "block",
        **more,
    }


def _choose_the_platform(source: Source) -> None:
    """Say that this is CUDA, without FlashInfer, a compiler or pinned memory. The engine answers the rest."""
    source.excerpt("sglang")
    for module in _EXCERPTED.split():
        source.excerpt(f"sglang.srt.{module}")
    answers = {"is_cuda": True, "is_cpu": False, "is_hip": False, "is_flashinfer_available": False}
    questions = {name: partial(bool, answer) for name, answer in answers.items()}
    for module in ("sglang.srt.utils", "sglang.srt.utils.common", "sglang.srt.utils.device"):
        source.stand_in(
            module, get_compiler_backend=lambda: "eager", is_pin_memory_available=_never, **questions
        )


def _cuts(source: Source, top_k_from: Source) -> Cuts:
    source.stand_in("flashinfer")  # even where it is installed, so that every backend runs the same code
    top_k = top_k_from.require(_RENORM, "top_k_renorm_probs_triton")
    # The Triton top-p for ROCm bisects in eleven wide passes, which take a CPU milliseconds for each row.
    return Cuts(source, top_k, find(source, "top_p_normalize_probs_torch", plain_sampler.SAMPLER))


def _stand_in_for_cuda_operators(source: Source, cuts: Cuts) -> None:
    renorms = {"top_k_renorm_prob": cuts.top_k, "top_p_renorm_prob": cuts.top_p}
    source.stand_in(
        "sgl_kernel", **renorms, tree_speculative_sampling_target_only=None, build_tree_kernel_efficient=None
    )
    source.stand_in(f"{_SAMPLING}.renorm", **renorms)
    source.stand_in("flashinfer.sampling", **{f"{name}s": renorm for name, renorm in renorms.items()})
    source.stand_in("sglang.kernels.ops.speculative.multi_cta_verify_sampling", applies=_never)
    source.stand_in("sglang.kernels.cake_kernels.sampling", supports_softmax=_never)
    source.stand_in(f"{_SAMPLING}.argmax_jit", can_argmax=_never)
    source.stand_in(f"{_SAMPLING}.softmax_jit", can_softmax=_never)
    source.stand_in("sglang.srt.sampling.penalties", _has_verify_kernel=False)
    source.excerpt(_SAMPLING)


def _never(*_: Any, **__: Any) -> bool:
    return False
