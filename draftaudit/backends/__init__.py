"""The ways to run `@triton.jit` launches. Importing this package loads neither torch nor Triton."""

from contextlib import AbstractContextManager
from typing import Protocol

from draftaudit.backends.machine import find_compiler
from draftaudit.backends.tracing import Frame, RandomWord
from draftaudit.errors import BackendError

__all__ = ["NAMES", "Backend", "Frame", "RandomWord", "environment", "fastest", "open_backend"]

NAMES = ("native", "interpreter", "cuda")


class Backend(Protocol):
    name: str
    device: str
    """Where a kernel's tensors must be: "cpu" or "cuda"."""
    launched: set[str]
    """The names of the kernels launched. The caller may clear it."""
    build_seconds: float
    """A running total of the time spent translating and compiling kernels."""

    def running(self) -> AbstractContextManager[None]:
        """Inside it, every `@triton.jit` launch runs on this backend."""

    def describe(self) -> str:
        """The hardware and tools that produce the results, for a report."""


def open_backend(name: str) -> Backend:
    """The backend of that name, or a `BackendError` that says what this machine lacks."""
    match name:
        case "native":
            from draftaudit.backends.native import NativeBackend

            return NativeBackend()
        case "interpreter":
            from draftaudit.backends.interpreter import InterpreterBackend

            return InterpreterBackend()
        case "cuda":
            from draftaudit.backends.cuda import CudaBackend

            return CudaBackend()
    raise BackendError(f"There is no backend {name!r}. Choose from: {', '.join(NAMES)}.")


def fastest() -> str:
    """The name of the fastest backend here. It is never the interpreter, on which a run takes hours."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    find_compiler()
    return "native"


def environment(name: str) -> dict[str, str]:
    """The variables that a worker process must start with, whatever the user's shell has set."""
    return {"TRITON_INTERPRET": "1" if name == "interpreter" else "0", "TRITON_DISABLE_LINE_INFO": "0"}
