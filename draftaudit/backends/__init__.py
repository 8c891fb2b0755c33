"""Defines the backends, which run an engine's kernels. Importing this loads neither torch nor Triton."""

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
        """Return a context inside which every launch of a kernel runs on this backend."""

    def describe(self) -> str:
        """Name the hardware and the tools that produce the results, for a report."""


def open_backend(name: str) -> Backend:
    """Return the backend of that name, or raise a `BackendError` that says what this machine lacks."""
    if name not in BACKENDS:
        raise BackendError(
            f"There is no backend {name!r}. Choose from: {', '.join(NAMES)}.", code="backend.unknown"
        )
    return pkgutil.resolve_name(BACKENDS[name])()


def fastest() -> str:
    """Return the name of the fastest backend here. It is never the interpreter, which takes hours."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    find_compiler()
    return "native"


def environment(name: str) -> dict[str, str]:
    """Return the variables that a worker must start with, whatever the user's shell has set."""
    return {"TRITON_INTERPRET": "1" if name == "interpreter" else "0", "TRITON_DISABLE_LINE_INFO": "0"}
