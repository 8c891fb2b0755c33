"""Catches Triton's launches, and stands in for what its runtime gets from a GPU's driver."""

import functools
from collections import namedtuple
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import torch
import triton
from triton.backends.nvidia.driver import CudaDriver
from triton.compiler import CompiledKernel
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import JITFunction

from draftaudit.backends.autotuning import choosing
from draftaudit.backends.gpu_objects import DEVICE, H100, cannot_pretend
from draftaudit.backends.machine import replaced, timing
from draftaudit.backends.triton_api import TARGET, Kernel, gpu_backend

Launcher: TypeAlias = Callable[[Kernel, Any, tuple, dict[str, Any]], Any]
"""Takes a kernel, its grid, and its positional and keyword arguments."""

_run_on_gpu = JITFunction.run


@contextmanager
def intercepting(launch: Launcher, on_gpu: bool = False) -> Iterator[None]:
    """Hand every launch to `launch`. A launch returns a compiled kernel, and so does a warm-up."""

    def run(kernel: Kernel, /, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        if warmup and on_gpu:
            return _run_on_gpu(kernel, *args, grid=grid, warmup=True, **kwargs)
        compiled = None if warmup else launch(kernel, grid, args, kwargs)
        return compiled or PretendedKernel(kernel, args, kwargs)

    with replaced(JITFunction, "run", run), replaced(InterpretedFunction, "run", run), choosing():
        yield


def launch_on_gpu(kernel: Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
    return _run_on_gpu(kernel, *args, grid=grid, warmup=False, **kwargs)


@contextmanager
def timing_builds(record: Callable[[float], None]) -> Iterator[None]:
    """Tell `record` the seconds that each build for the GPU takes, its launcher's included."""
    timed = timing(record)
    with (
        replaced(JITFunction, "create_binder", timed(JITFunction.create_binder)),
        replaced(JITFunction, "_do_compile", timed(JITFunction._do_compile)),
        replaced(CompiledKernel, "_init_handles", timed(CompiledKernel._init_handles)),
    ):
        yield


class PretendedKernel(CompiledKernel):
    """Stands for a kernel that was compiled for a GPU. Launching it launches its source again.

    It claims a whole multiprocessor's registers and shared memory, so one program fits on each.
    """

    n_regs, n_spills, n_max_threads = 255, 0, H100.max_threads_per_block
    module = function = None

    def __init__(self, kernel: Kernel, args: tuple, kwargs: dict[str, Any]) -> None:
        self._kernel, self.name = kernel, kernel.__name__
        self._options = {name: value for name, value in kwargs.items() if name not in kernel.arg_names}
        self.hash = self.name

    @functools.cached_property
    def metadata(self) -> Any:
        options = vars(gpu_backend().parse_options({"enable_fp_fusion": True, **self._options}))
        fields = options | {"name": self.name, "hash": self.hash, "target": TARGET}
        fields |= {"shared": H100.shared_memory_per_block_optin, "triton_version": triton.__version__}
        fields |= {"tmem_size": 0, "global_scratch_size": 0, "global_scratch_align": 1}
        fields |= {"profile_scratch_size": 0, "profile_scratch_align": 1, "tensordesc_meta": []}
        return namedtuple("KernelMetadata", fields)(**fields)

    @property
    def packed_metadata(self) -> tuple:
        return gpu_backend().pack_metadata(self.metadata)

    @property
    def src(self) -> Any:
        return triton.compiler.ASTSource(self._kernel, {})

    @property
    def asm(self) -> Any:
        raise cannot_pretend(f"the machine code of {self.name}")

    kernel = metadata_group = asm

    def _init_handles(self) -> None: ...

    def launch_metadata(self, grid: Any, stream: Any, *args: Any) -> None: ...

    def run(self, x: int, y: int, z: int, *more: Any) -> None:
        """Launch it. The kernel's arguments follow a stream, a function, two records and two hooks."""
        self[x, y, z](*more[6:])

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        def launch(*args: Any, stream: Any = None) -> None:
            self._kernel.run(*args, grid=grid, warmup=False, **self._options)

        return launch


class _PretendedUtilities:
    def get_device_properties(self, device: int) -> dict[str, int]:
        return {
            "max_shared_mem": H100.shared_memory_per_block_optin,
            "max_num_regs": H100.regs_per_multiprocessor,
            "multiprocessor_count": H100.multi_processor_count,
            "warpSize": H100.warp_size,
            "sm_clock_rate": H100.clock_rate,
            "mem_clock_rate": H100.memory_clock_rate,
            "mem_bus_width": H100.memory_bus_width,
        }

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise cannot_pretend(f"the {name} of Triton's driver")


class _PretendedDriver(CudaDriver):
    """Stands for `triton.runtime.driver.active`."""

    def __init__(self) -> None:
        self.utils = _PretendedUtilities()
        self.get_device_capability = lambda device=None: (H100.major, H100.minor)
        self.get_current_stream = lambda device=None: 0
        self.get_current_device = lambda: 0
        self.set_current_device = lambda device: None

    def get_active_torch_device(self) -> torch.device:
        return DEVICE


def driver_replacements() -> list[tuple[object, dict[str, Any]]]:
    """Return the attributes to set, by their owners, so that Triton's runtime finds a GPU."""
    return [
        (triton.runtime.driver, dict.fromkeys(("_active", "_default"), _PretendedDriver())),
        (CudaDriver, {"is_active": staticmethod(lambda: True)}),
    ]
