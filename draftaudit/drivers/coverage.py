"""Records what an engine runs. Kernels do so in every launch, and Python is traced for a few trials."""

import functools
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from draftaudit.backends import triton_api, triton_launches
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.reach import RETURNED, ArcReader, Reach, combined
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.variants import shortened
from draftaudit.rounds import Requests
from draftaudit.sources.source import Source

_reader = functools.lru_cache(maxsize=64)(ArcReader)


def take_kernels_reach(loaded: LoadedCase) -> Reach:
    """Return what the engine's kernels have reached since the backend was last asked."""
    frames, relative = loaded.backend.take_reached(), loaded.engine.source.relative
    return combined({path: (line,)} for file, line in frames if (path := relative(file)))


def trace_python(loaded: LoadedCase, chunk: Chunk) -> Reach:
    """Return the Python lines that run from a verifier's set-up to the chunk's end, leaving out imports."""
    loaded, tracer = loaded.with_case(shortened(loaded.case)), _PythonTracer(loaded.engine.source)

    def launch(kernel: triton_api.Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        with _tracing(None), loaded.backend.running():  # a trace would slow the compiler down
            kernel[grid](*args, **kwargs)

    def step(requests: Requests) -> Committed:
        with triton_launches.intercepting(launch):
            return loop.step(requests)

    with _tracing(tracer.enter):
        loop = RoundLoop(loaded, chunk)
        loop.play(step)
    return tracer.reach()


class _PythonTracer:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._arcs: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self._imports = 0

    def enter(self, frame: FrameType, event: str, _: Any) -> Any:
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if name == "<module>":
            self._imports += 1
            return self._in_import
        # A lambda or a comprehension is part of the statement that holds it.
        if self._imports or name.startswith("<") or not self._source.relative(file):
            return None
        arcs, last = self._arcs[file], RETURNED

        def follow(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            line = frame.f_lineno if event == "line" else RETURNED
            if event != "exception":
                arcs.add((last, line))
            last = line
            return follow

        return follow

    def reach(self) -> Reach:
        paths = {file: path for file in self._arcs if (path := self._source.relative(file))}
        read = self._source.read
        return combined({path: _reader(read(path)).lines(self._arcs[file])} for file, path in paths.items())

    def _in_import(self, frame: FrameType, event: str, _: Any) -> Any:
        self._imports -= event == "return"
        return self._in_import


@contextmanager
def _tracing(function: Any) -> Iterator[None]:
    outer = sys.gettrace()
    sys.settrace(function)
    try:
        yield
    finally:
        sys.settrace(outer)
