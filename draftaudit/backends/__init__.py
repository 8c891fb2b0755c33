"""The ways to run `@triton.jit` launches. Importing this package loads neither torch nor Triton."""

import pkgutil
from contextlib import AbstractContextManager
from typing import Protocol

from draftaudit.backends.machine import find_compiler
from draftaudit.backends.tracing import Tracer
from draftaudit.errors import BackendError
from draftaudit.registry import BACKENDS

NAMES = tuple(BACKENDS)


class Backend(Tracer, Protocol):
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
    if name not in BACKENDS:
        raise BackendError(f"There is no backend {name!r}. Choose from: {', '.join(NAMES)}.")
    return pkgutil.resolve_name(BACKENDS[name])()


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
