"""Makes vLLM importable without a GPU. It is the `EngineModule`, so only vLLM's own process imports it."""

import sys
import tempfile
from pathlib import Path

import torch

from draftaudit.backends import graphs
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
_CUTLASS = ("scaled_mm_supports_fp8", "scaled_mm_supports_block_fp8", "scaled_mm_supports_fp4")
_OPERATORS = torch.library.Library("_C", "FRAGMENT")


def stand_in() -> None:
    blanks.leave_blank(*_BLANK)
    blanks.leave_missing_blank("vllm")
    _OPERATORS.define("get_cuda_view_from_cpu_tensor(Tensor(a) x) -> Tensor(a)")
    _OPERATORS.impl("get_cuda_view_from_cpu_tensor", _device_view, "CPU")
    for question in (*_CUTLASS, "group_gemm_supported"):
        _OPERATORS.define(f"cutlass_{question}(int capability) -> bool")
        _OPERATORS.impl(f"cutlass_{question}", lambda capability: False, "CompositeExplicitAutograd")

    # As a plug-in, because importing any of vLLM may already settle the platform.
    listing = Path(tempfile.mkdtemp(), "driverless-0.dist-info")
    listing.mkdir()
    (listing / "METADATA").write_text("Name: driverless\nVersion: 0\n")
    (listing / "entry_points.txt").write_text(f"[vllm.platform_plugins]\ndriverless = {__name__}:plug_in\n")
    sys.path.append(str(listing.parent))


def _device_view(host: torch.Tensor) -> torch.Tensor:
    return graphs.put(host.view(host.shape), "unknown")  # it is in both places


def load() -> None:
    stand_in()
    # Every boot needs these, and a fork gets them for nothing.
    import vllm.v1.worker.gpu.model_runner
    import vllm.v1.worker.gpu_worker

    # It only measures memory, and would compile top-k and top-p for cases that use neither.
    vllm.v1.worker.gpu.model_runner.GPUModelRunner._dummy_sampler_run = lambda *args, **kwargs: None

    from draftaudit.engines.vllm.loop import serving  # noqa: F401


def plug_in() -> str:
    return f"{__package__}.driverless.DriverlessCuda"


def boot(settings: BootSettings, folder: Path) -> RunningEngine:
    from draftaudit.engines.vllm.loop.serving import RunningVllm

    return RunningVllm(settings, folder)
