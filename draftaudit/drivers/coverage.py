"""Records what an engine runs. Kernels do so in every launch, and Python is traced for a few trials."""

import functools
from collections.abc import Callable
from typing import Any

from draftaudit.backends import triton_api, triton_launches
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.reach import ArcReader, Reach, combined
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.variants import shortened
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.lines import Lines, PythonTracer, tracing
from draftaudit.rounds import Requests
from draftaudit.sources.source import Source

_reader = functools.lru_cache(maxsize=64)(ArcReader)


def take_kernels_reach(loaded: LoadedCase) -> Reach:
    """Return what the engine's kernels have reached since the backend was last asked."""
    source = loaded.engine.source
    return _of_lines(Lines(loaded.backend.take_reached()), source, source.relative)


def in_the_loop(lines: Lines, adapter: EngineLoopAdapter, prefixes: tuple[str, ...]) -> Reach:
    """Return what an engine's own loop reached of the files whose paths have these prefixes."""

    def relative(file: str) -> str | None:
        path = file.removeprefix(f"{adapter.root}/")
        return path if path.startswith(prefixes) else None

    return _of_lines(lines, adapter.source, relative)


def trace_python(loaded: LoadedCase, chunk: Chunk) -> Reach:
    """Return the Python lines that run from a verifier's set-up to the chunk's end, leaving out imports."""
    loaded, source = loaded.with_case(shortened(loaded.case)), loaded.engine.source
    tracer = PythonTracer(source.relative)

    def launch(kernel: triton_api.Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        with tracing(None), loaded.backend.running():  # a trace would slow the compiler down
            kernel[grid](*args, **kwargs)

    def step(requests: Requests) -> Committed:
        with triton_launches.intercepting(launch):
            return loop.step(requests)

    with tracing(tracer.enter):
        loop = RoundLoop(loaded, chunk)
        loop.play(step)
    return _of_lines(Lines(python=(tracer.arcs,)), source, source.relative)


def _of_lines(lines: Lines, source: Source, relative: Callable[[str], str | None]) -> Reach:
    reaches: list[Reach] = [{path: (line,)} for file, line in lines.kernels if (path := relative(file))]
    for file, arcs in (entry for traced in lines.python for entry in traced.items()):
        if path := relative(file):
            reaches.append({path: _reader(source.as_patched(path).decode(errors="replace")).lines(arcs)})
    return combined(reaches)
