"""Tells a worker what vLLM's own loop can be asked for, and how its process is started."""

import json
from dataclasses import replace
from functools import cached_property
from typing import Any

from draftaudit.backends import open_backend
from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.engines.vllm.loop import ENVIRONMENT, RUNNER, VllmEngine, fused_sampler
from draftaudit.engines.vllm.loop.runners import Runners
from draftaudit.engines.vllm.settings import features_lacking, require_arguments, unaudited
from draftaudit.loop import booting
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import BootSettings, Question
from draftaudit.omissions import Omission
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.traits import Traits

_FUSED = "the fused FP8 sampler of ZAYA's draft head, in whose place its speculator's own loop ran"
_COMPILED_PIECES = "piecewise CUDA graphs, for which this release needs torch.compile"


class VllmEngineAdapter(EngineLoopAdapter, VllmEngine):
    runs_in = f"{__package__}.platform"
    supported_features = BASIC | {
        *(name for name in Parameters._fields if name != "forced_tokens"),
        *("block", "greedy", "greedy_ties", "engine_noise", "unseeded", "raw_logprobs", "processed_logprobs"),
        *("n", "stop_strings", "sync", "async"),
    }
    variable_prefix = "VLLM_"
    environment = ENVIRONMENT
    keyed = runs_on_gpu = True
    not_run = (*EngineLoopAdapter.not_run, "FlashAttention and the layers' CUDA kernels")
    stand_ins = (
        "the platform: vLLM's CUDA platform without its driver, and with Gloo for NCCL",
        "the compiled operators: the engine's torch code applies repetition penalties, numba's functions run "
        "as Python, and CUTLASS is absent",
        "xgrammar: a grammar is the case's automaton, and is compiled at once",
        "what is imported and never called: the compiled libraries, the compiler's passes, the kernels' "
        "warm-up, and the packages of the HTTP server, of quantisation and of other tokenizers",
    )

    def __init__(self, source: Source, options: Any) -> None:
        super().__init__(source, options)
        self._runners = Runners(source)
        self._choices: dict[tuple[str, ...], int] = {}
        self.speculators = self._runners.speculators
        for_real_layers = [
            name for name in ("eagle", "mtp", "draft-model", "ngram") if name in self.speculators
        ]
        self.shrunk_speculators = [*for_real_layers, "eagle3"]
        self.supported_features = self.supported_features - features_lacking(source)
        source.omissions += unaudited(source)

    def describe(self, case: Case) -> Traits:
        if case.engine and case.engine.speculator != NO_SPECULATOR:
            require_arguments(self.source, [name for name, value in case.engine.settings.items() if value])
        traits, settings = super().describe(case), self.boot_settings(case)
        not_run, omissions = list(traits.not_run), list(traits.omissions)
        if settings.speculator.endswith("-forward"):
            not_run.append(_FUSED)
        if settings.graphs is not False and not self.source.has("vllm/compilation/breakable_cudagraph.py"):
            not_run.append(_COMPILED_PIECES)
        if settings.extra and not fused_sampler.pinned_choice_of(self.source):
            what = f"The loop sampled with {settings.extra}, since the engine's own choice of it has no pin."
            omissions.append(Omission(kind="layer", cause="substituted", what=what))
        draws_features = case.engine and case.engine.scenario is not None
        if not settings.extra and (draws_features or fused_sampler.is_met_by(case)):
            not_run.append("FlashInfer's sampler")
        notes = (f"The loop ran on the V{self._runner(case)} model runner.", *traits.notes)
        return replace(traits, not_run=tuple(not_run), omissions=tuple(omissions), notes=notes)

    def has_keys(self, case: Case) -> bool:
        return self._runner(case) == 2  # the V1 runner gives a seeded request one of torch's generators

    def boot_settings(self, case: Case) -> BootSettings:
        settings = super().boot_settings(case)
        if case.is_shrunk:  # its token budget cuts prompts often enough
            settings = settings._replace(short_steps=False)
        if fused_sampler.is_met_by(case):
            settings = settings._replace(extra=self._flashinfer)
        if runner := self._runners.needed(settings):
            chosen = json.loads(settings.settings) | {RUNNER: runner - 1}
            return settings._replace(settings=json.dumps(chosen, sort_keys=True))
        return settings

    @cached_property
    def _flashinfer(self) -> str | None:
        """The release of FlashInfer that the engine samples with, which is then built, or None."""
        if not fused_sampler.is_default_in(self.source):
            return None
        requirement = fused_sampler.pinned_choice_of(self.source) or fused_sampler.FALLBACK
        with booting.announced(), open_backend(self._backend).running():
            fused_sampler.built(requirement)
        return requirement

    def _runner(self, case: Case) -> int:
        """Return which model runner serves the case. If that is the release's choice, boot it and ask."""
        settings = self.boot_settings(case)
        if runner := self._runners.needed(settings):
            return runner
        grounds = settings.model, settings.speculator, settings.settings
        if grounds not in self._choices:
            self._choices[grounds] = self.ask(case, Question(("runner",)))
        return self._choices[grounds]
