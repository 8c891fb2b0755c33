"""Sets up what both CPU backends put around the code that they run."""

from collections.abc import Iterator
from contextlib import contextmanager

from draftaudit.backends.pretend_gpu import pretending_gpu
from draftaudit.backends.ptx.launches import KernelRunner, launching
from draftaudit.backends.triton_launches import Launcher, intercepting


@contextmanager
def in_place_of_a_gpu(launch: Launcher, cuda: KernelRunner) -> Iterator[None]:
    """Send Triton's launches to `launch` and CUDA's to `cuda`, and tell the code that it has a GPU."""
    with intercepting(launch), launching(cuda), pretending_gpu():
        yield
