"""Says which cases SGLang's own loop can play, and how it must boot for them."""

import functools
from dataclasses import replace

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal
from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.cases.parts import FixedWindow, MarkovTarget, RandomTarget
from draftaudit.cases.schema import Case
from draftaudit.drafters.building import DrafterSpec
from draftaudit.drafters.export import export
from draftaudit.errors import Unsupported
from draftaudit.verifiers.adapters.sglang_engine import SglangEngine
from draftaudit.verifiers.adapters.sglang_engine.extras import FLASHMAP, Extras, Served
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.engine_loop import toy, unpacking
from draftaudit.verifiers.engine_loop.adapter import EngineLoopAdapter
from draftaudit.verifiers.engine_loop.messages import LONGEST, BootSettings
from draftaudit.verifiers.shared import refuse_together
from draftaudit.verifiers.traits import Traits

_exported = functools.lru_cache(maxsize=4)(export)


class SglangEngineAdapter(EngineLoopAdapter, SglangEngine):
    runs_in = f"{__package__}.engine"
    speculators = ("dspark", "eagle")
    variable_prefix = ("SGLANG_", "SGL_", "FLASHMAP_")
    environment = {"SGLANG_HOST_IP": "127.0.0.1", "SGLANG_UNIFIED_RADIX_TREE_CORE_BACKEND": "python"}
    supported_features = BASIC | {
        *("greedy", "engine_noise", "unseeded", "ragged", "capped", "sync", "async", "stop_strings"),
        *("top_k", "top_p", "min_p", "logit_bias", "stop_tokens", "min_tokens"),
        *("repetition_penalty", "presence_penalty", "frequency_penalty"),
    }
    stand_ins = (
        "ZeroMQ: queues in the scheduler's process",
        "NCCL: gloo, with one rank",
        "the radix cache's Rust core, where there is one: the engine's own Python core",
        "the CUDA kernels of the layers and of the first token's sampler: the engine's own torch code",
        "the CUDA C++ for softmax, top-k, top-p and building trees: the engine's own portable code",
        "the web stack, the grammar compilers and the rest of sgl_kernel: blank modules",
    )
    not_run = (
        "CUDA graphs, with the samplers that are folded into them, and torch.compile",
        "the HTTP server, the tokenizer manager, the detokenizer and the watchdog",
        "the target's layers and its attention kernel",
    )

    def describe(self, case: Case) -> Traits:
        traits = super().describe(case)
        label, speculator = self.source.label, super().boot_settings(case).speculator
        refuse_together(case, "top_p", ("top_k", "min_p"), f"{label} applies top_p first")
        if speculator not in ("dspark", NO_SPECULATOR) and not isinstance(case.window, FixedWindow):
            raise Unsupported(f"Of {label}'s speculators, only dspark varies its window")
        if speculator == "eagle" and not case.has_q:
            raise Unsupported(
                f"Without a q, {label}'s EAGLE verifies in CUDA C++, which its loop isn't given"
            )
        notes = ["Requests carry no seed: SGLang reads one only in its deterministic mode."]
        if spec := _drafter(case):
            if reason := _unfit_for_serving(case, spec, speculator):
                raise Unsupported(f"To serve a drafter, {label} {reason}")
            notes.append("In each chunk, the served drafter's q is required to match draftaudit's own.")
        if isinstance(spec, FlashMapProposal):
            unpacking.unpack_release(FLASHMAP)  # the engine's process may not use the network
            notes.append(f"The plug-in is {FLASHMAP}. A stand-in for FlashAttention: torch's attention.")
        return replace(traits, keyed=False, notes=(*traits.notes, *notes))

    def uses_toys(self, case: Case) -> bool:
        return not _drafter(case)

    def boot_settings(self, case: Case) -> BootSettings:
        settings = super().boot_settings(case)
        extras = Extras(served=None, windows="static")
        if spec := _drafter(case):
            extras = extras._replace(served=Served(_exported(case, spec), spec))
            settings = settings._replace(vocabulary=case.target.tokens)
        if settings.speculator == "dspark" and not isinstance(case.window, FixedWindow):
            extras = extras._replace(
                windows="cap-accept" if getattr(case.window, "capped", False) else "compact"
            )
        return settings._replace(extra=extras)


def _drafter(case: Case) -> DrafterSpec | None:
    return case.proposal if isinstance(case.proposal, DSparkProposal | FlashMapProposal) else None


def _unfit_for_serving(case: Case, spec: DrafterSpec, speculator: str) -> str | None:
    if speculator not in ("dspark", NO_SPECULATOR):
        return "needs the speculator dspark"
    if (
        not isinstance(case.target, MarkovTarget | RandomTarget)
        or case.vocabulary
        or case.target.tokens > 256
    ):
        return "needs a Markov target of at most 256 tokens, in its own vocabulary"
    if case.target.contexts > case.target.tokens**toy.ORDER:
        return f"needs a target of order {toy.ORDER} at most"
    if case.prompt.position + case.length + 2 * case.window.max + 2 >= LONGEST:
        return f"needs fewer than {LONGEST} tokens in a prompt, a trial and two windows"
    if spec.fault:
        return "runs its own code for it, which has no `fault`. Patch the engine instead"
    if case.dtype == "float32":
        return "needs a `dtype` of 16 bits for its attention. Give bfloat16"
    if not isinstance(spec, FlashMapProposal):
        return None
    if not isinstance(case.window, FixedWindow):
        return "needs a fixed window for FlashMap, which has no confidence head"
    if bool(spec.bank) != ((spec.jumps or 1) > 1) or (spec.bank and spec.bank.seed):
        return "uses FlashMap's noise bank, of seed 0, for 2 or more `jumps`, and never for one"
    return None
