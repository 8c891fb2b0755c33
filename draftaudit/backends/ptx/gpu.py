"""Gives a kernel's PTX to NVIDIA's driver, and launches it on torch's stream."""

import ctypes
import functools
from collections.abc import Callable

import torch

from draftaudit.backends.machine import timing
from draftaudit.backends.ptx.launches import KernelLaunch
from draftaudit.backends.ptx.parser import PtxKernel
from draftaudit.errors import BackendError

_MOST_DYNAMIC_SHARED = 8  # CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES


class GpuRunner:
    device = "cuda"

    def __init__(self, launched: Callable[[str], None], count_build: Callable[[float], None]) -> None:
        self.capability = torch.cuda.get_device_capability()
        properties = torch.cuda.get_device_properties(torch.cuda.current_device())
        self.most_shared = getattr(properties, "shared_memory_per_block_optin", 48 << 10)
        self._launched, self._count_build = launched, count_build

    def launch(self, launch: KernelLaunch) -> None:
        self._launched(launch.kernel.name)
        with timing(self.count_build):
            function = _function(launch.kernel)
        _call("cuFuncSetAttribute", function, _MOST_DYNAMIC_SHARED, launch.shared_bytes)
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        arguments = (ctypes.c_char_p * len(launch.arguments))(*launch.arguments)
        _call(
            "cuLaunchKernel",
            function,
            *launch.grid,
            *launch.block,
            launch.shared_bytes,
            stream,
            arguments,
            None,
        )

    def count_build(self, seconds: float) -> None:
        self._count_build(seconds)


@functools.cache
def _function(kernel: PtxKernel) -> ctypes.c_void_p:
    function = ctypes.c_void_p()
    _call("cuModuleGetFunction", ctypes.byref(function), _module(kernel.module), kernel.symbol.encode())
    return function


@functools.cache
def _module(ptx: str) -> ctypes.c_void_p:
    torch.cuda.synchronize()  # which gives this thread torch's context
    module = ctypes.c_void_p()
    _call("cuModuleLoadData", ctypes.byref(module), ptx.encode())
    return module


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_driver(), name)(*arguments):
        reason = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.byref(reason))
        raise BackendError(
            f"NVIDIA's driver refused {name}: {(reason.value or b'error %d' % status).decode()}. "
            "CUDA C++ needs a driver for CUDA 13. `--backend native` needs none."
        )
