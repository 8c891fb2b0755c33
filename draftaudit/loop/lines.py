"""Records which lines of an engine run while it serves a workload, in Python and in its kernels."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from draftaudit.backends import Backend


@contextmanager
def recording_lines(backend: Backend, prefixes: tuple[str, ...]) -> Iterator[set[tuple[str, int]]]:
    """Give a set that gains the lines that the block runs, in the files whose paths have these prefixes."""
    reached: set[tuple[str, int]] = set()
    if not prefixes:
        yield reached
        return

    def follow(frame: FrameType, event: str, _: Any) -> Any:
        if not frame.f_code.co_filename.startswith(prefixes):
            return None
        if event == "line":
            reached.add((frame.f_code.co_filename, frame.f_lineno))
        return follow

    backend.take_reached()
    sys.settrace(follow)
    try:
        yield reached
    finally:
        sys.settrace(None)
        reached.update((file, line) for file, line in backend.take_reached() if file.startswith(prefixes))
