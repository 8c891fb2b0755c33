"""Tells whether a user's function loops over its requests in Python, and so needs small chunks.

It counts the lines that run, and not seconds, so every machine cuts the same chunks.
"""

import sys
from collections import Counter
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn

from draftaudit.drivers.base import playing_on
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.rounds import Requests

_FEW, _MORE = 5, 37  # requests


def is_per_request(loaded: LoadedCase) -> bool:
    """Whether some line runs once more for each further request."""
    few, more = (
        RoundLoop(loaded, Chunk(0, 0, size * loaded.case.group, size * loaded.case.group, 0))
        for size in (_FEW, _MORE)
    )
    before = _lines_of_a_round(few)
    if few.verifier.traits.slow:
        return True
    with playing_on(lambda: True):
        return max((_lines_of_a_round(more) - before).values(), default=0) >= _MORE - _FEW


class _RoundPlayed(Exception):
    pass


def _lines_of_a_round(loop: RoundLoop) -> Counter[tuple[str, int]]:
    """A breach of the contract is left for the first chunk to meet."""
    source = loop.loaded.engine.source
    lines: Counter[tuple[str, int]] = Counter()

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            lines[frame.f_code.co_filename, frame.f_lineno] += 1
        return trace if source.relative(frame.f_code.co_filename) else None

    def step(requests: Requests) -> NoReturn:
        outer = sys.gettrace()
        sys.settrace(trace)
        try:
            loop.step(requests)
        finally:
            sys.settrace(outer)
        raise _RoundPlayed

    with suppress(_RoundPlayed):
        loop.play(step)
    return lines
