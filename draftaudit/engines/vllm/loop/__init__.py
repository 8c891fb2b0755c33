"""Declares the adapter for vLLM's own loop: its scheduler, model runners, speculators and samplers."""

from collections.abc import Sequence

from draftaudit.loop import EngineLoop

RUNNER = "VLLM_USE_V2_MODEL_RUNNER"
"""The variable that overrides a release's own choice of model runner. A case's `settings` may hold it."""
ENVIRONMENT = {
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_USE_BREAKABLE_CUDAGRAPH": "1",  # the piecewise graphs that need no compiler
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    "VLLM_PLUGINS": "driverless",
    "VLLM_CONFIGURE_LOGGING": "0",  # which would take a tenth of every boot
}
"""The variables with which the engine boots in one process, without a driver."""


class VllmEngine(EngineLoop):
    markers = ("vllm/v1/engine/llm_engine.py",)
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(18, 37))
    speculators: Sequence[str] = (
        *("draft-model", "eagle", "mtp", "ngram", "dflash", "dflash2", "dspark"),
        *("single-forward", "double-forward"),
    )
    loop_code = (
        "vllm/v1/core/sched/",
        *(f"vllm/v1/worker/gpu/{name}" for name in ("model_runner", "input_batch", "states", "block_table")),
        *(f"vllm/v1/worker/gpu/{name}" for name in ("structured_outputs", "cudagraph_utils", "spec_decode/")),
    )
    sampling_code = (
        "vllm/v1/sample/",
        "vllm/v1/outputs",
        "vllm/v1/worker/gpu/sample/",
        "vllm/v1/worker/gpu/spec_decode/",
        *(f"vllm/v1/worker/gpu/{name}" for name in ("input_batch", "states", "structured_outputs")),
    )
    support_code = ("rejection_sampler",)  # the fast rounds' adapter has the verifier
    own_cases, state_cases = "engine-loop-vllm", "engine-state-vllm"
    implemented_by = f"{__name__}.adapter:VllmEngineAdapter"
