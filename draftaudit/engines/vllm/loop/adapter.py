"""Tells a worker what vLLM's own loop can be asked for, and how its process is started."""

from dataclasses import replace
from itertools import chain
from typing import Any

from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.engines.vllm.loop import ENVIRONMENT, VllmEngine
from draftaudit.engines.vllm.settings import features_lacking, unaudited
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.traits import Traits

_SPECULATORS = {
    **dict.fromkeys(("standalone_ar", "draft_model"), ("draft-model",)),
    **{name: (name,) for name in ("eagle", "mtp", "ngram", "dflash", "dflash2", "dspark")},
    "single_forward": ("single-forward", "double-forward"),
}
"""The speculators that each package of the V2 runner holds."""


class VllmEngineAdapter(EngineLoopAdapter, VllmEngine):
    runs_in = f"{__package__}.platform"
    supported_features = BASIC | {
        *Parameters._fields,
        *("block", "greedy", "greedy_ties", "engine_noise", "unseeded", "raw_logprobs", "processed_logprobs"),
        *("n", "stop_strings", "sync", "async"),
    }
    variable_prefix = "VLLM_"
    environment = ENVIRONMENT
    keyed = True
    not_run = (*EngineLoopAdapter.not_run, "the V1 runner's loop", "FlashInfer's sampler")
    stand_ins = (
        "the platform: vLLM's CUDA platform without its driver, and with Gloo for NCCL",
        "the compiled operators: the device's view of pinned memory is that memory, and CUTLASS is absent",
        "xgrammar: a grammar is the case's automaton, and is compiled at once",
        "what is imported and never called: the compiled libraries, the compiler's passes, the kernels' "
        "warm-up, and the packages of the HTTP server, of quantisation and of other tokenizers",
    )

    def __init__(self, source: Source, options: Any) -> None:
        super().__init__(source, options)
        folder = "vllm/v1/worker/gpu/spec_decode"
        offered = [
            name
            for package, names in _SPECULATORS.items()
            if source.has(f"{folder}/{package}/")
            for name in names
        ]
        # If they have all moved, booting tells which there are.
        self.speculators = list(dict.fromkeys(offered or chain(*_SPECULATORS.values())))
        for_real_layers = [
            name for name in ("eagle", "mtp", "draft-model", "ngram") if name in self.speculators
        ]
        self.shrunk_speculators = [*for_real_layers, "eagle3"]
        self.supported_features = self.supported_features - features_lacking(source)
        source.omissions += unaudited(source)

    def describe(self, case: Case) -> Traits:
        traits = super().describe(case)
        if self.boot_settings(case).speculator in _SPECULATORS["single_forward"]:
            fused = "the fused FP8 sampler of ZAYA's draft head, in whose place its speculator's own loop ran"
            return replace(traits, not_run=(*traits.not_run, fused))
        return traits
