"""Loads functions of `flashinfer.sampling`, with their own Python, launchers and kernels."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.ptx.extension import Extension
from draftaudit.backends.ptx.nvcc import BuildRecipe
from draftaudit.sources import pins
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.toolkit import PinnedToolkit
from draftaudit.verifiers.cuda_code import exports, read_files, with_includes
from draftaudit.verifiers.standins import Given

_FLAGS = ("-std=c++17", "-use_fast_math", "--expt-relaxed-constexpr", "-DNDEBUG")
# Engines pass float32 alone, and each other dtype would take as long again to compile.
_ONLY_FLOAT32 = (
    "#define FLOAT32_ONLY(dtype, type, ...) [&] { TVM_FFI_ICHECK(dtype == dl_float32); "
    "using type = float; return __VA_ARGS__(); }()\n#line 1\n"
)


def open_release(requirement: str) -> Source:
    """Open the release of FlashInfer that another engine depends on, given as NAME==VERSION."""
    release = pins.release(requirement)
    return Source(Origin(CachedWheel(release), str(release), release=release), [pins.shipped(release)])


class SamplingLibrary:
    def __init__(self, source: Source, units: Mapping[str, tuple[str, ...]]) -> None:
        """Load the functions in `units`, by the file of their launchers. Each is built on first use."""
        self.source = source
        self.generator: Any = None
        """The object that the functions get in place of torch's CUDA generator."""
        self._extensions = {unit: _extension(source, unit, names) for unit, names in units.items()}
        launchers = {name: getattr(self._extensions[unit], name) for unit in units for name in units[unit]}
        module = Given("the sampling module", **launchers)
        source.excerpt("flashinfer")
        source.excerpt("flashinfer.jit")
        source.excerpt("flashinfer.topk", "_get_row_states_buffer")
        source.stand_in(
            "flashinfer.jit.sampling",
            gen_sampling_module=lambda: Given("JitSpec", build_and_load=lambda: module),
        )
        source.stand_in("flashinfer.api_logging", flashinfer_api=_undecorated)
        source.stand_in(
            "flashinfer.trace.templates.sampling", **{f"{name}_trace": None for name in launchers}
        )
        # It serves SM 10.3 alone.
        source.stand_in(
            "flashinfer._top_p_renorm_specialized", top_p_renorm_probs_specialized=lambda *_: None
        )
        source.stand_in(
            "flashinfer.utils",
            register_custom_op=_undecorated,
            register_fake_op=_undecorated,
            get_default_generators=lambda device: self.generator,
            _get_cache_buf=_scratch,
            _get_stream_cache_buf=_scratch,
        )
        source.excerpt("flashinfer.sampling", *launchers)

    def require(self, function: str, *parameters: str) -> Any:
        return self.source.require("flashinfer.sampling", function, *parameters)

    def prebuild(self, unit: str) -> None:
        self._extensions[unit].prebuild()


def _extension(source: Source, name: str, functions: tuple[str, ...]) -> Extension:
    """Describe how to build these launchers. The file's others would take minutes to compile."""
    top = "flashinfer/data/" if source.has("flashinfer/data/csrc/sampling.cu") else ""
    unit, folders = f"{top}csrc/{name}", (f"{top}include",)
    files = with_includes(source, read_files(source, [unit]), folders)
    others = re.compile(rf"^void (?!(?:{'|'.join(functions)})\()\w+\([^;]*?\{{.*?^\}}", re.M | re.S)
    text = others.sub(lambda match: "\n" * match[0].count("\n"), files[unit].decode())
    text = text.replace("DISPATCH_DLPACK_DTYPE_TO_CTYPE_FP32_FP16(", "FLOAT32_ONLY(")
    files[unit] = f"{_ONLY_FLOAT32}{text}\n{exports((name, name) for name in functions)}".encode()
    recipe = BuildRecipe(f"FlashInfer's {name}", files, (unit,), folders, _FLAGS)
    return Extension(lambda: recipe, PinnedToolkit())


def _scratch(name: str, size: int, device: Any, zero_init: bool = False) -> Tensor:
    return torch.zeros(size, dtype=torch.uint8, device=device)


def _undecorated(function: Any = None, *_: Any, **__: Any) -> Callable[..., Any]:
    return function if callable(function) else lambda function: function
