"""Says which cases SGLang's own loop can play, and how it must boot for them."""

import functools
from dataclasses import replace
from typing import Any

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal
from draftaudit.cases.engine import LONGEST, NO_SPECULATOR
from draftaudit.cases.parts import FixedWindow, MarkovTarget, RandomTarget
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import BeamProposal
from draftaudit.drafters.building import DrafterSpec
from draftaudit.drafters.export import export
from draftaudit.engines.sglang.jit import NARROWED, JitModules, has_cuda_source
from draftaudit.engines.sglang.loop import SglangEngine
from draftaudit.engines.sglang.loop.extras import DETERMINISTIC, FLASHMAP, LIKE_EAGLE, Extras, ServedDrafter
from draftaudit.engines.sglang.platform import BEFORE_THE_CUTS, CUTS
from draftaudit.engines.sglang.settings import CATALOGUE
from draftaudit.errors import Unsupported
from draftaudit.loop import toy
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import BootSettings, Question, Served, Workload
from draftaudit.sources import unpacking
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC, offered
from draftaudit.verifiers.catalogue import unaudited
from draftaudit.verifiers.shared import refuse_together
from draftaudit.verifiers.traits import Traits

_ARGUMENTS = ("sglang/srt/arg_groups/fields/spec.py", "sglang/srt/server_args.py")
_TOY_LAYERS = "the target's layers and its attention kernel, and with them the CUDA graphs of a prefill"
_OTHER_ATTENTION = "FlashAttention and FlashInfer, in whose place the engine's Triton attention ran"
_exported = functools.lru_cache(maxsize=4)(export)


class SglangEngineAdapter(EngineLoopAdapter, SglangEngine):
    runs_in = f"{__package__}.engine"
    shrunk_speculators = ("eagle", "mtp", "eagle3", "draft-model", "ngram")
    penalises_prompt = logprobs_follow_cuts = False
    raw_is_only_untempered = True
    sampling_order = (*BEFORE_THE_CUTS, "min_p", "top_k", "top_p")
    variable_prefix = ("SGLANG_", "SGL_", "FLASHMAP_")
    environment = {"SGLANG_HOST_IP": "127.0.0.1", "SGLANG_UNIFIED_RADIX_TREE_CORE_BACKEND": "python"}
    supported_features = BASIC | {
        *("greedy", "engine_noise", "unseeded", "ragged", "capped", "sync", "async", "n", "stop_strings"),
        *("trees", "grammar", "raw_logprobs", "processed_logprobs"),
        *("top_k", "top_p", "min_p", "logit_bias", "stop_tokens", "min_tokens"),
        *("repetition_penalty", "presence_penalty", "frequency_penalty"),
    }
    stand_ins = (
        "ZeroMQ: queues in one process, where the scheduler, the tokenizer manager and the detokenizer "
        "take turns",
        "NCCL: gloo, with one rank",
        "the radix cache's Rust core, where there is one: the engine's own Python core",
        "the CUDA kernels of the layers and of the first token's sampler: the engine's own torch code",
        "the CUDA C++ for softmax, argmax, top-k, top-p and copies, and all that ships only as machine code: "
        "the engine's own portable code",
        "xgrammar: a grammar is the case's automaton, and is compiled at once",
        "the web stack and the rest of sgl_kernel: blank modules",
    )
    not_run = (
        "torch.compile, and the CUDA graphs of the batch sizes between those few that were captured",
        "the HTTP server and the watchdog",
    )

    def __init__(self, source: Source, options: Any) -> None:
        super().__init__(source, options)
        self._jit = JitModules(source) if has_cuda_source(source) else None
        self.supported_features = self.supported_features | offered(block=not _lacks_block(source))
        self._has_named_settings = False

    def describe(self, case: Case) -> Traits:
        traits = super().describe(case)
        label, speculator = self.source.label, self._speculator(case)
        refuse_together(case, "top_p", ("top_k", "min_p"), f"{label} applies top_p first")
        if reason := _has_another_law(case) or _unfit_for(speculator, case):
            raise Unsupported(f"{label} {reason}")
        notes, not_run = [], [*traits.not_run, _OTHER_ATTENTION if case.is_shrunk else _TOY_LAYERS]
        if self._needs_sampled_drafts(case):
            notes.append("Drafts are sampled, since this release verifies others only in machine code.")
        elif speculator not in ("dspark", NO_SPECULATOR) and not case.has_q:
            if not self._jit:
                raise Unsupported(f"{label} has its tree kernels only as machine code, which can't be run")
            not_run.append(NARROWED)
        if self._jit:
            self._jit.fetch()  # the engine's process may not use the network
        is_deterministic = bool(case.engine and case.engine.settings.get(DETERMINISTIC))
        if not is_deterministic:
            notes.append("Requests carry no seed: SGLang reads one only in its deterministic mode.")
        if spec := _drafter(case):
            if reason := _unfit_for_serving(case, spec, speculator):
                raise Unsupported(f"To serve a drafter, {label} {reason}")
            notes.append("In each chunk, the served drafter's q is required to match draftaudit's own.")
            not_run.append("CUDA graphs, inside which a served drafter's q couldn't be compared")
        if isinstance(spec, FlashMapProposal):
            unpacking.unpack_release(FLASHMAP)
            notes.append(f"The plug-in is {FLASHMAP}.")
            not_run.append("FlashAttention, in whose place torch's ran")
        if speculator == "dspark" and _is_compact(case):
            not_run.append("the CUDA graphs of compact windows, which the Triton attention backend lacks")
        keyed = self.reads_seeds(case) and case.seeds != "none"
        return replace(traits, keyed=keyed, not_run=tuple(not_run), notes=(*traits.notes, *notes))

    def serve(self, case: Case, workload: Workload) -> Served:
        served = super().serve(case, workload)
        if not self._has_named_settings:
            settings = self.ask(case, Question(()))
            self.source.omissions += unaudited(self.source.origin.name, settings, CATALOGUE)
            self._has_named_settings = True
        return served

    def reads_seeds(self, case: Case) -> bool:
        return (
            bool(case.engine and case.engine.settings.get(DETERMINISTIC))
            and self._speculator(case) == "eagle"
        )

    def uses_toys(self, case: Case) -> bool:
        return super().uses_toys(case) and not _drafter(case)

    def boot_settings(self, case: Case) -> BootSettings:
        settings = super().boot_settings(case)
        settings = settings._replace(speculator=self._speculator(case), logprobs=case.logprobs or "processed")
        extras = Extras(served=None, windows="static")
        if self._needs_sampled_drafts(case):
            settings = settings._replace(sampled=True)
        if settings.speculator in LIKE_EAGLE and isinstance(beam := case.proposal, BeamProposal):
            extras = extras._replace(beam=(beam.width, beam.depth))
        if spec := _drafter(case):
            extras = extras._replace(served=ServedDrafter(_exported(case, spec), spec))
            settings = settings._replace(vocabulary=case.target.tokens, graphs=False)
        if settings.speculator == "dspark" and _is_compact(case):
            # Only FlashAttention, which is production's, has graphs for these windows.
            extras, settings = extras._replace(windows="compact"), settings._replace(graphs=False)
        elif settings.speculator == "dspark" and not isinstance(case.window, FixedWindow):
            extras = extras._replace(windows="cap-accept")
        return settings._replace(extra=extras)

    def _speculator(self, case: Case) -> str:
        named = case.engine and case.engine.speculator
        is_toy_tree = case.is_tree and not case.is_shrunk
        return named or ("eagle" if is_toy_tree else super().boot_settings(case).speculator)

    def _needs_sampled_drafts(self, case: Case) -> bool:
        """Return whether a shrunk model's chain of drafts can be verified only if it comes with a q."""
        return case.is_shrunk and not (self._jit or case.is_tree) and self._speculator(case) in LIKE_EAGLE


def _lacks_block(source: Source) -> bool:
    """Return whether the file that declares the speculative settings lacks that of block verification.

    If that file has moved, the setting is taken to be there, and the boot will tell.
    """
    texts = (source.as_patched(path) for path in _ARGUMENTS if source.has(path))
    declared = next((text for text in texts if b"speculative_algorithm:" in text), None)
    return declared is not None and b"block_verification" not in declared


def _has_another_law(case: Case) -> str | None:
    """Return why the engine doesn't follow the case's law even without speculation, if it doesn't."""
    used = set(in_use(case.mix))
    if case.logprobs == "processed" and used & CUTS:
        return "takes its logprobs before top_k, top_p and min_p"
    rows = case.target.rows if isinstance(case.target, MarkovTarget) else None
    if "repetition_penalty" in used and (not rows or any(row[case.prompt.token] for row in rows)):
        return "doesn't count the prompt for repetition_penalty. Use a prompt that the target never repeats"
    return None


def _unfit_for(speculator: str, case: Case) -> str | None:
    if speculator == NO_SPECULATOR:
        return None
    if speculator != "dspark" and not isinstance(case.window, FixedWindow):
        return "varies its window only with dspark"
    if case.is_tree and not (speculator in LIKE_EAGLE and isinstance(case.proposal, BeamProposal)):
        return "drafts its own trees: give eagle a proposal of kind beam, and ngram a fixed one"
    if speculator in ("ngram", "dflash") and case.has_q:
        return f"gives no q with the drafts of {speculator}. Use a fixed proposal"
    if case.method == "block" and speculator != "dspark" and not case.has_q:
        return "verifies blocks only against a q"
    return None


def _is_compact(case: Case) -> bool:
    return not (isinstance(case.window, FixedWindow) or getattr(case.window, "capped", False))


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
    if case.engine and case.engine.graphs:
        return "runs without CUDA graphs, since the drafter's q is compared in each round"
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
