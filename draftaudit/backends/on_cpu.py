"""What both CPU backends put around the code that they run."""

from collections.abc import Iterator
from contextlib import contextmanager

from draftaudit.backends import triton_api
from draftaudit.backends.pretend_gpu import pretending_gpu
from draftaudit.backends.ptx.launches import KernelRunner, launching


@contextmanager
def in_place_of_a_gpu(launch: triton_api.Launcher, cuda: KernelRunner) -> Iterator[None]:
    """Triton's launches go to `launch` and CUDA's to `cuda`, and the code is told that it has a GPU."""
    with triton_api.intercepting(launch), triton_api.without_autotuning(), launching(cuda), pretending_gpu():
        yield
