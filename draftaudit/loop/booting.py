"""Says when a worker waits for an engine to boot, which isn't the time of any case."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

listeners: list[Callable[[bool], None]] = []
"""Each is told True when a boot begins, and False when it has ended."""


@contextmanager
def announced() -> Iterator[None]:
    for listener in listeners:
        listener(True)
    try:
        yield
    finally:
        for listener in listeners:
            listener(False)
