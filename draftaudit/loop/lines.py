"""Records which lines of an engine run, in Python and in its kernels."""

import functools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

RETURNED = 0
"""Where an arc leads when its function returns."""

Arcs = Mapping[str, Set[tuple[int, int]]]
"""By file, the pairs of lines that ran one after the other."""


class Lines(NamedTuple):
    """Holds what an engine's own loop ran. Files have their full paths."""

    kernels: Set[tuple[str, int]] = frozenset()
    python: tuple[Arcs, ...] = ()


class PythonTracer:
    """Collects the arcs of the files that it `covers`, leaving out imports. Give `enter` to `tracing`."""

    def __init__(self, covers: Callable[[str], object]) -> None:
        self.arcs: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self._covers = functools.cache(covers)  # it is asked at every call
        self._imports = 0

    def enter(self, frame: FrameType, event: str, _: Any) -> Any:
        code = frame.f_code
        if code.co_name == "<module>":
            self._imports += 1
            return self._in_import
        # A lambda or a comprehension is part of the statement that holds it.
        if not self._covers(code.co_filename) or self._imports or code.co_name.startswith("<"):
            return None
        return self._follower(self.arcs[code.co_filename])

    @staticmethod
    def _follower(arcs: set[tuple[int, int]]) -> Any:
        last = RETURNED

        def follow(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            line = frame.f_lineno if event == "line" else RETURNED
            if event != "exception":
                arcs.add((last, line))
            last = line
            return follow

        return follow

    def _in_import(self, frame: FrameType, event: str, _: Any) -> Any:
        self._imports -= event == "return"
        return self._in_import


@contextmanager
def tracing(function: Any) -> Iterator[None]:
    outer = sys.gettrace()
    sys.settrace(function)
    try:
        yield
    finally:
        sys.settrace(outer)


@contextmanager
def recording_arcs(prefixes: tuple[str, ...]) -> Iterator[Arcs]:
    """Give the arcs that the block runs in the files whose paths have these prefixes. None costs nothing."""
    if not prefixes:
        yield {}
        return
    tracer = PythonTracer(lambda file: file.startswith(prefixes))
    with tracing(tracer.enter):
        yield tracer.arcs
