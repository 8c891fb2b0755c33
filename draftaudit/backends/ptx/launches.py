"""Passes a launcher's request to start a kernel on to the backend that is running."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from torch import Tensor

from draftaudit.backends.ptx.parser import PtxKernel
from draftaudit.errors import BackendError


class KernelLaunch(NamedTuple):
    kernel: PtxKernel
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    """The dynamic shared memory of a block."""
    arguments: list[bytes]
    tensors: Sequence[Tensor]
    """Those that the launcher was given. The kernel may touch nothing else."""


class KernelRunner(Protocol):
    device: str
    capability: tuple[int, int]
    """That of the GPU to compile for."""
    most_shared: int
    """The bytes of shared memory that a block may ask for."""

    def launch(self, launch: KernelLaunch) -> None: ...

    def count_build(self, seconds: float) -> None: ...


_RUNNERS: list[KernelRunner] = []


@contextmanager
def launching(runner: KernelRunner) -> Iterator[None]:
    _RUNNERS.append(runner)
    try:
        yield
    finally:
        _RUNNERS.pop()


def launch_device() -> str | None:
    """Return the device that kernels run on, or None while no backend is running."""
    return _RUNNERS[-1].device if _RUNNERS else None


def current_runner() -> KernelRunner:
    if not _RUNNERS:
        raise BackendError(
            "CUDA C++ was called outside a round, or on a backend that can't run it.",
            code="backend.not-running",
        )
    return _RUNNERS[-1]
