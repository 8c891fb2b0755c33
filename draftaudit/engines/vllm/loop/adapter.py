"""What a worker knows of vLLM's own loop."""

from typing import Any

from draftaudit.cases.sampling import Parameters
from draftaudit.engines.vllm.loop import VllmEngine
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC

_SPECULATORS = {
    **dict.fromkeys(("standalone_ar", "draft_model"), "draft-model"),
    **{name: name for name in ("eagle", "mtp", "ngram", "dflash", "dspark")},
}
"""By their packages in the V2 runner."""


class VllmEngineAdapter(EngineLoopAdapter, VllmEngine):
    runs_in = f"{__package__}.platform"
    supported_features = BASIC | {
        *Parameters._fields,
        *("block", "greedy", "greedy_ties", "engine_noise", "unseeded", "raw_logprobs", "processed_logprobs"),
        *("n", "stop_strings", "sync", "async"),
    }
    variable_prefix = "VLLM_"
    environment = {
        "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
        "VLLM_USE_V2_MODEL_RUNNER": "1",
        "VLLM_HOST_IP": "127.0.0.1",
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_USE_FLASHINFER_SAMPLER": "0",
        "VLLM_PLUGINS": "driverless",
        "VLLM_LOGGING_LEVEL": "ERROR",
    }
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
        file = "vllm/v1/worker/gpu/spec_decode/{}/speculator.py"
        offered = [name for package, name in _SPECULATORS.items() if source.has(file.format(package))]
        self.speculators = list(
            dict.fromkeys(offered or _SPECULATORS.values())
        )  # if all moved, booting tells
