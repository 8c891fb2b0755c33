"""Keeps torch's compiler away from audited code while that is imported."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def uncompiled() -> Iterator[None]:
    """Leave a function under `@torch.compile` as it is written. Only importing the compiler takes seconds."""
    torch: Any = sys.modules.get("torch")
    if torch is None:
        yield
        return
    originals = torch.compile, torch.compiler.allow_in_graph
    torch.compile = torch.compiler.allow_in_graph = _as_written
    try:
        yield
    finally:
        torch.compile, torch.compiler.allow_in_graph = originals


def _as_written(function: Any = None, **_: Any) -> Any:
    return function or _as_written
