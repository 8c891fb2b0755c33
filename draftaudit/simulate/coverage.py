"""Finds the lines of an engine that its rounds really run.

Python's lines are traced. A kernel's are those that leave an op once Triton has compiled it for the launch,
so a branch that a constexpr rules out doesn't count, and neither does a value that nothing uses.
"""

import sys
from collections import defaultdict
from collections.abc import Hashable
from types import FrameType
from typing import Any

from draftaudit.backends import triton_api
from draftaudit.backends.native.ir import walk
from draftaudit.backends.native.parser import parse
from draftaudit.backends.tracing import Frame
from draftaudit.rounds import Requests
from draftaudit.simulate.batch import Committed
from draftaudit.simulate.chunks import Chunk
from draftaudit.simulate.loaded_case import LoadedCase
from draftaudit.simulate.loop import RoundLoop

_compiled: dict[Hashable, set[Frame]] = {}


def lines_run(loaded: LoadedCase, chunk: Chunk) -> dict[str, list[int]]:
    """By file of the engine's source. What runs only on import, or to set a verifier up, is left out."""
    loop, source = RoundLoop(loaded, chunk), loaded.engine.source
    frames: set[Frame] = set()

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            frames.add(Frame(frame.f_code.co_filename, frame.f_lineno))
        return trace if source.relative(frame.f_code.co_filename) else None

    def launch(kernel: triton_api.Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        sys.settrace(None)  # it would slow the compiler down
        frames.update(_frames_of(triton_api.Launch(kernel, args, kwargs)))
        with loaded.backend.running():
            kernel[grid](*args, **kwargs)
        sys.settrace(trace)

    def step(requests: Requests) -> Committed:
        outer = sys.gettrace()
        sys.settrace(trace)
        try:
            with triton_api.intercepting(launch):
                return loop.step(requests)
        finally:
            sys.settrace(outer)

    loop.study(step)
    lines = defaultdict(set)
    for file, line in frames:
        if path := source.relative(file):
            lines[path].add(line)
    return {path: sorted(found) for path, found in lines.items()}


def _frames_of(launch: triton_api.Launch) -> set[Frame]:
    if launch.key not in _compiled:
        kernel = parse(launch.lower(keep_philox=False).text)
        _compiled[launch.key] = {frame for op in walk(kernel) for frame in op.frames}
    return _compiled[launch.key]
