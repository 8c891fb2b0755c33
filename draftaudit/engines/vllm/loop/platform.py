"""Makes vLLM importable without a GPU. It is the `EngineModule`, so only vLLM's own process imports it."""

import json
import logging
import os
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from draftaudit.backends.pretend_gpu import claim_gpu_to
from draftaudit.engines.vllm.loop import RUNNER, fused_sampler, operators
from draftaudit.loop import blanks
from draftaudit.loop.messages import BootSettings, RunningEngine

_BLANK = (
    *("vllm._C", "vllm._C_stable_libtorch", "vllm._moe_C", "vllm._moe_C_stable_libtorch"),
    "vllm.vllm_flash_attn",
    "vllm.compilation.pass_manager",  # the passes name compiled operators
    "vllm.compilation.passes.pass_manager",
    *("torch._inductor.compile_fx", "torch._inductor.pattern_matcher"),  # they take seconds to import
    "vllm.v1.worker.gpu.warmup",  # it would compile kernels that no case needs
    "vllm.model_executor.warmup.kernel_warmup",  # it imports vision models, and tunes GPU libraries
    *("aiohttp", "multidict", "yarl", "fastapi", "starlette", "uvicorn", "uvloop"),
    *("openai", "openai_harmony", "anthropic", "mcp", "mistral_common", "partial_json_parser", "ijson"),
    *("xgrammar", "llguidance", "lmformatenforcer", "outlines_core", "compressed_tensors"),
)
_AT_EVERY_BOOT = (
    "vllm.v1.worker.gpu_worker",
    "vllm.compilation.backends",
    "vllm.v1.attention.backends.triton_attn",
)
_AT_EVERY_BOOT_OF_SOME = ("vllm.entrypoints.common.cli_args",)
_SAMPLERS = ("vllm.v1.sample.", "vllm.v1.worker.gpu.sample.", "vllm.v1.watermarking.")
V2_RUNNER, _V1_RUNNER = "vllm.v1.worker.gpu.model_runner", "vllm.v1.worker.gpu_model_runner"


def stand_in() -> None:
    blanks.leave_blank(*_BLANK)
    blanks.leave_missing_blank("vllm")
    operators.stand_in()
    logging.getLogger("vllm").setLevel(logging.ERROR)

    # As a plug-in, because importing any of vLLM may already settle the platform.
    listing = Path(tempfile.mkdtemp(), "driverless-0.dist-info")
    listing.mkdir()
    (listing / "METADATA").write_text("Name: driverless\nVersion: 0\n")
    (listing / "entry_points.txt").write_text(f"[vllm.platform_plugins]\ndriverless = {__name__}:plug_in\n")
    sys.path.append(str(listing.parent))


def load() -> None:
    load_with(V2_RUNNER, _V1_RUNNER)


def load_with(*runners: str) -> None:
    """Import what every boot needs, and those of these runners that the release has. Forks share them."""
    stand_in()
    operators.run_numba_as_python()
    claim_gpu_to(*_SAMPLERS)
    for name in filter(find_spec, runners):
        # It only measures memory, and would compile top-k and top-p for cases that use neither.
        import_module(name).GPUModelRunner._dummy_sampler_run = lambda *args, **kwargs: None
    for name in (*_AT_EVERY_BOOT, f"{__package__}.serving"):
        import_module(name)
    for name in _AT_EVERY_BOOT_OF_SOME:
        with suppress(ModuleNotFoundError):
            import_module(name)


def plug_in() -> str:
    return f"{__package__}.driverless.DriverlessCuda"


def boot(settings: BootSettings, folder: Path) -> RunningEngine:
    """Start the engine. `settings.extra` names the release of FlashInfer that it samples with, if any."""
    from draftaudit.engines.vllm.loop.serving import RunningVllm

    chosen = json.loads(settings.settings)
    if RUNNER in chosen:
        os.environ[RUNNER] = str(chosen.pop(RUNNER))
    if settings.extra:
        fused_sampler.claim_support()
    engine = RunningVllm(settings._replace(settings=json.dumps(chosen)), folder)
    if settings.extra:
        fused_sampler.install(settings.extra)
    return engine
