"""Builds a library of launchers on first use, and calls them through TVM FFI, as SGLang and FlashInfer do."""

import ctypes
import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import tvm_ffi
from torch import Tensor

from draftaudit.backends.gpu_objects import H100
from draftaudit.backends.machine import timing
from draftaudit.backends.ptx import nvcc
from draftaudit.backends.ptx.launches import KernelLaunch, current_runner
from draftaudit.backends.ptx.parser import kernels_of
from draftaudit.errors import BackendError

_FAILED = 719  # cudaErrorLaunchFailure
_MAJOR, _MINOR, _MOST_SHARED = 75, 76, 97
_ATTRIBUTES = {
    1: H100.max_threads_per_block,
    8: H100.shared_memory_per_block,
    10: H100.warp_size,
    16: H100.multi_processor_count,
    39: H100.max_threads_per_multi_processor,
    81: H100.shared_memory_per_multiprocessor,
}
"""An H100's answers, by the numbers of `cudaDeviceAttr`."""
_DEVICE_TYPE_OFFSET, _ON_CUDA = 8, 2  # in a DLTensor

_CAPSULE = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_SHAPE = ctypes.POINTER(ctypes.c_uint32)
_HOOKS = {
    "launch": (ctypes.c_char_p, _SHAPE, _SHAPE, ctypes.c_size_t, ctypes.POINTER(ctypes.c_void_p)),
    "attribute": (ctypes.c_int, ctypes.POINTER(ctypes.c_int)),
    "shared_bytes": (ctypes.c_char_p, ctypes.POINTER(ctypes.c_size_t)),
    "refuse": (ctypes.c_char_p,),
}


class Extension:
    """Stands for a library of launchers. Its attributes are the library's functions."""

    def __init__(self, recipe: Callable[[], nvcc.BuildRecipe], toolkit: nvcc.CudaToolkit) -> None:
        self._recipe, self._toolkit = recipe, toolkit
        self._built: dict[tuple[int, int], Launchers] = {}

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(self._call, name)

    def prebuild(self) -> "Launchers":
        """Build and load the library. It is best called early, as a round has less time than a start."""
        runner = current_runner()
        if runner.capability not in self._built:
            with timing(runner.count_build):
                path = nvcc.build(self._recipe(), self._toolkit, runner.capability)
            self._built[runner.capability] = self._open(path)
        return self._built[runner.capability]

    def _open(self, path: Path) -> "Launchers":
        return _open(path)

    def _call(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        return self.prebuild().call(name, *arguments, **options)


class Launchers:
    """Calls a loaded library, and answers its stand-in for CUDA's runtime. There is one for each file."""

    def __init__(self, path: Path, module: Any) -> None:
        self._module = module
        self._tensors: list[Tensor] = []
        self._failure: BaseException | None = None
        library = ctypes.CDLL(str(path))
        self._kernels, self._hooks = {}, []
        with suppress(ValueError):  # a library without CUDA has none of these symbols
            text = ctypes.string_at(
                ctypes.addressof(ctypes.c_char.in_dll(library, "draftaudit_ptx"))
            ).decode()
            self._kernels = {
                name: kernel for ptx in text.split("\f") for name, kernel in kernels_of(ptx).items()
            }
            for name, types in _HOOKS.items():
                hook = ctypes.CFUNCTYPE(ctypes.c_int, *types)(self._guarded(getattr(self, f"_{name}")))
                ctypes.c_void_p.in_dll(library, f"draftaudit_{name}").value = ctypes.cast(
                    hook, ctypes.c_void_p
                ).value
                self._hooks.append(hook)

    def call(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        try:
            return self._invoke(getattr(self._module, name), arguments, options)
        finally:
            failure, self._failure, self._tensors = self._failure, None, []
            if failure:  # the launcher only knows that something failed, if it looked at all
                raise failure

    def _invoke(self, launcher: Callable[..., Any], arguments: tuple, options: dict[str, Any]) -> Any:
        """Call the launcher, and list in `_tensors` what its kernels may touch."""
        self._tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
        return launcher(*(map(_as_on_a_gpu, arguments) if self._kernels else arguments), **options)

    def _guarded(self, hook: Callable[..., None]) -> Callable[..., int]:
        def guarded(*arguments: Any) -> int:
            try:
                if not self._failure:
                    hook(*arguments)
            except BaseException as error:
                self._failure = error
            return _FAILED if self._failure else 0

        return guarded

    def _launch(self, symbol: bytes, grid: Any, block: Any, shared_bytes: int, pointers: Any) -> None:
        kernel = self._kernels[symbol.decode()]
        arguments = [
            ctypes.string_at(pointers[place], each.size) for place, each in enumerate(kernel.parameters)
        ]
        launch = KernelLaunch(
            kernel, tuple(grid[:3]), tuple(block[:3]), shared_bytes, arguments, self._tensors
        )
        current_runner().launch(launch)

    def _attribute(self, attribute: int, value: Any) -> None:
        runner = current_runner()
        major, minor = runner.capability
        known = _ATTRIBUTES | {_MAJOR: major, _MINOR: minor, _MOST_SHARED: runner.most_shared}
        if attribute not in known:
            self._refuse(b"the device attribute %d" % attribute)
        value[0] = known[attribute]

    def _shared_bytes(self, symbol: bytes, value: Any) -> None:
        value[0] = self._kernels[symbol.decode()].shared_bytes

    def _refuse(self, what: bytes) -> None:
        raise BackendError(
            f"A launcher uses {what.decode()}, which draftaudit's CUDA runtime doesn't have.",
            code="backend.needs-gpu",
            what=what.decode(),
        )


@functools.cache
def _open(path: Path) -> Launchers:
    return Launchers(path, tvm_ffi.load_module(str(path)))


def _as_on_a_gpu(argument: Any) -> Any:
    """Return a tensor that says it is on a GPU, since launchers check that."""
    if not isinstance(argument, Tensor):
        return argument
    capsule = torch.utils.dlpack.to_dlpack(argument)
    ctypes.c_int32.from_address(_CAPSULE(capsule, b"dltensor") + _DEVICE_TYPE_OFFSET).value = _ON_CUDA
    return tvm_ffi.from_dlpack(capsule)
