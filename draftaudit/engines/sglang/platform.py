"""Makes SGLang take the paths that it takes on one NVIDIA GPU, whatever device its tensors are on.

Where that path is CUDA C++ that isn't built here, the engine's own Triton or torch code for another
platform runs in its place.
"""

import re
from functools import cached_property, partial
from typing import Any

import msgspec
import torch

from draftaudit.cases.sampling import PENALTIES, in_use
from draftaudit.engines.sglang.cuts import Cuts
from draftaudit.engines.sglang.layout import CHAINS, first_present, open_lender
from draftaudit.engines.sglang.logprobs import LogprobsCode, has_logprobs
from draftaudit.engines.sglang.stages import APPLIED_BY, Stages, has_stages
from draftaudit.errors import Unsupported
from draftaudit.rounds import Sampling
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.standins import Given, parameters, path_of
from draftaudit.verifiers.traits import Setup

_SAMPLING = "sglang.kernels.ops.sampling"
_RENORM = f"{_SAMPLING}.renorm_triton"
_SAMPLER = "sglang.srt.layers.sampler"
CUTS = frozenset({"top_k", "top_p", "min_p"})
_FEATURES = BASIC | CUTS | {"greedy", "greedy_ties", "capped", "unseeded"}
_BEFORE_THE_CUTS = (
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "logit_bias",
    "temperature",
)


class Platform:
    """What both of SGLang's adapters load."""

    def __init__(self, source: Source, target_only: bool = False) -> None:
        """With `target_only`, the adapter sees to the tree verifier."""
        self.source = source
        if not target_only:
            source.stand_in(
                "sglang.kernels.ops.speculative.sampling", tree_speculative_sampling_target_only=None
            )
        _stand_in_for_the_gpu(source)
        self.borrows_top_k = not source.has(path_of(_RENORM))
        self.cuts = _cuts(source, self.lender if self.borrows_top_k else source)
        _stand_in_for_cuda_operators(source, self.cuts)
        self.has_chain = self.has_block = False
        if home := first_present(source, CHAINS):
            chain = source.require(home, "chain_speculative_sampling_triton", "target_probs", "draft_probs")
            self.has_chain, self.has_block = True, "block_verification" in parameters(chain)

        self.facts = None
        info = "sglang.srt.sampling.sampling_batch_info"
        source.excerpt("sglang.srt.sampling.sampling_params", "TOP_K_ALL")
        self.no_top_k = source.require("sglang.srt.sampling.sampling_params", "TOP_K_ALL")
        if source.has(path_of(info)) and b"class SamplingFacts" in source.original(path_of(info)):
            source.excerpt(info, "SamplingFacts")
            source.stand_in(info, SamplingBatchInfo=type("SamplingBatchInfo", (), {}))
            self.facts = source.require(info, "SamplingFacts.from_top_ks", "lo", "hi")

        self.stages = Stages(source) if has_stages(source) else None
        self.features = _FEATURES | set(APPLIED_BY if self.stages else ())
        if has_logprobs(source):
            self.logprobs = LogprobsCode(source)
            self.features |= {"processed_logprobs", "chosen_logprobs"}

        # FlashInfer's joint filter finds top-p's cut before top-k has removed anything.
        plain = source.read(path_of(_SAMPLER))
        joint = bool(re.search(r"""filter_apply_order *= *["']joint""", plain))
        self.order = (*_BEFORE_THE_CUTS, *(("top_p", "top_k") if joint else ("top_k", "top_p")), "min_p")
        in_turn = r"probs = top_k_renorm_prob\(probs.*\s+probs = top_p_renorm_prob\(probs"
        self._min_p_changes_the_order = joint and bool(re.search(in_turn, plain))

    @cached_property
    def lender(self) -> Source:
        """The release whose code runs where this one has nothing but machine code."""
        lender = open_lender()
        _stand_in_for_the_gpu(lender)
        return lender

    def is_slow(self, setup: Setup) -> bool:
        """The stages admit one request at a time."""
        return bool(self.stages and set(APPLIED_BY) & set(parameters_in_use(setup)))

    def refuse_another_law(self, setup: Setup) -> None:
        """Raise `Unsupported` where the engine without speculation doesn't follow the case's law either."""
        label, used = self.source.label, set(parameters_in_use(setup))
        both = any({"top_k", "top_p"} <= set(in_use([kind])) for kind in setup.mix)
        if both and "min_p" in used and self._min_p_changes_the_order:
            raise Unsupported(f"{label} orders top_k and top_p by whether any request of a batch has min_p")
        if setup.logprobs and used & CUTS:
            raise Unsupported(f"{label} takes its logprobs before top_k, top_p and min_p")
        if setup.greedy_ties and any(kind.temperature for kind in setup.mix):
            raise Unsupported(f"{label} has no rule for a greedy request's ties beside requests that sample")
        if self.stages:
            self.stages.refuse_another_law(setup)


def _stand_in_for_the_gpu(source: Source) -> None:
    for package in ("sglang", "sglang.srt.utils", "sglang.srt.runtime_context"):
        source.excerpt(package)
    absent = ("cpu", "flashinfer_available", "gfx95_supported", "hip", "musa", "npu", "xpu")
    answers = {f"is_{name}": False for name in absent} | {"is_cuda": True}
    questions = {name: partial(bool, answer) for name, answer in answers.items()}
    for module in ("sglang.srt.utils", "sglang.srt.utils.common"):
        source.stand_in(module, get_compiler_backend=lambda: "eager", **questions)
    group = Given("tp_group", world_size=1)
    parallel = Given("parallel", tp_group=group, tp_size=1, attn_dp_enabled=False)
    execution = Given("exec", deterministic=Given("deterministic", enable_deterministic_inference=False))
    source.stand_in("sglang.srt.runtime_context", get_parallel=lambda: parallel, get_exec=lambda: execution)
    source.stand_in("sglang.srt.distributed", get_tp_group=lambda: group)
    source.stand_in(
        "sglang.srt.layers.dp_attention",
        is_dp_attention_enabled=lambda: False,
        get_attention_tp_group=lambda: group,
    )
    source.excerpt("sglang.srt.environ", "envs")  # the rest of it changes the process
    source.require("sglang.srt.environ", "envs")


def _cuts(source: Source, top_k_from: Source) -> Cuts:
    source.stand_in("flashinfer")  # even where it is installed, so that every backend runs the same code
    # The Triton top-p for ROCm bisects in eleven wide passes, which take a CPU milliseconds for each row.
    source.excerpt(_SAMPLER, "top_p_normalize_probs_torch")
    top_k = top_k_from.require(_RENORM, "top_k_renorm_probs_triton")
    return Cuts(source, top_k, source.require(_SAMPLER, "top_p_normalize_probs_torch"))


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
    hardware = Given("PlatformInfo", device_type="cuda")
    source.stand_in("sglang.kernels.spec", PlatformInfo=Given("PlatformInfo", detect=lambda: hardware))
    source.stand_in(_SAMPLING, _use_jit_softmax=_never, _JIT_SOFTMAX_CAPABILITY=None)
    source.excerpt(_SAMPLING, "softmax", "argmax")


def _never(*_: Any) -> bool:
    return False


def sampling_info(platform: Platform, setup: Setup, sampling: Sampling, **more: Any) -> Given:
    """The engine's `SamplingBatchInfo`. It writes a greedy request as top-k 1 at temperature 1."""
    greedy = sampling.temperature == 0
    top_ks = torch.zeros_like(greedy, dtype=torch.int32) if sampling.top_k is None else sampling.top_k.int()
    top_ks = top_ks.masked_fill(top_ks == 0, platform.no_top_k).masked_fill_(greedy, 1)
    low, high = top_k_range(platform, setup)
    needs = {"need_top_p": sampling.top_p is not None, "need_min_p": sampling.min_p is not None}
    facts: Any = platform.facts and platform.facts(low, high, **needs)
    if platform.stages:
        used = set(parameters_in_use(setup))
        edits = {name: name in used for name in ("grammar", "logit_bias")}
        facts = msgspec.structs.replace(facts, penalties=bool(used & {*PENALTIES, "min_tokens"}), **edits)
    return Given(
        "SamplingBatchInfo",
        temperatures=sampling.temperature.masked_fill(greedy, 1)[:, None],
        top_ks=top_ks,
        top_ps=torch.ones_like(sampling.temperature) if sampling.top_p is None else sampling.top_p.clone(),
        min_ps=torch.zeros_like(sampling.temperature) if sampling.min_p is None else sampling.min_p.clone(),
        facts=facts,
        is_all_greedy=high == 1,
        is_any_greedy=low == 1,
        need_top_k_sampling=low != platform.no_top_k,
        **{f"{need}_sampling": answer for need, answer in needs.items()},
        **more,
    )


def top_k_range(platform: Platform, setup: Setup) -> tuple[int, int]:
    top_ks = [(kind.top_k or platform.no_top_k) if kind.temperature else 1 for kind in setup.mix]
    return min(top_ks), max(top_ks)


def replaced_code(platform: Platform, setup: Setup, may_select: bool = False) -> list[str]:
    """Lines of `Traits.not_run`."""
    layers = platform.cuts.not_run(setup, may_select)
    if platform.borrows_top_k:
        layers.append(f"sgl-kernel's top-k, in whose place the Triton top-k of {platform.lender.label} ran")
    return layers + (platform.stages.not_run(setup) if platform.stages else [])
