"""Plays one small round of a case, to learn what the planner must know before the case is counted."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn
from weakref import WeakSet

from draftaudit.backends import autotuning
from draftaudit.drivers.base import playing_on
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.rounds import Requests

_FEW, _MORE = 5, 37  # requests
_played: WeakSet[LoadedCase] = WeakSet()
"""The cases that have played a round for the planner, and so can no longer be declined."""


def is_per_request(loaded: LoadedCase) -> bool:
    """Return whether a user's function loops over its requests in Python, and so needs small chunks.

    It does if some line runs once more for each further request. No clock is read, so all machines agree.
    """
    few, more = _round_loop(loaded, _FEW), _round_loop(loaded, _MORE)
    with playing_on(lambda: loaded in _played):
        before = _lines_of_a_round(few)
    if few.verifier.traits.slow:
        return True
    with playing_on(lambda: True):
        return max((_lines_of_a_round(more) - before).values(), default=0) >= _MORE - _FEW


def autotuning_of(loaded: LoadedCase) -> tuple[bool, int]:
    """Return whether any kernel is autotuned, and the most configurations of one that this case launches."""
    loop = _round_loop(loaded, _FEW)
    _play_one_round(loop, loop.step)
    _played.add(loaded)
    return autotuning.is_used, autotuning.most_offered


def _round_loop(loaded: LoadedCase, requests: int) -> RoundLoop:
    trials = requests * loaded.case.group
    return RoundLoop(loaded, Chunk(0, 0, trials, trials, 0))


class _RoundPlayed(Exception):
    pass


def _play_one_round(loop: RoundLoop, step: Callable[[Requests], object]) -> None:
    """Play the first round. A breach of the contract is ignored, as the first chunk will meet it too."""

    def step_and_stop(requests: Requests) -> NoReturn:
        step(requests)
        raise _RoundPlayed

    with suppress(_RoundPlayed):
        loop.play(step_and_stop)


def _lines_of_a_round(loop: RoundLoop) -> Counter[tuple[str, int]]:
    """Return how often each line of the user's code runs in the first round."""
    source = loop.loaded.engine.source
    lines: Counter[tuple[str, int]] = Counter()

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            lines[frame.f_code.co_filename, frame.f_lineno] += 1
        return trace if source.relative(frame.f_code.co_filename) else None

    def traced_step(requests: Requests) -> None:
        outer = sys.gettrace()
        sys.settrace(trace)
        try:
            loop.step(requests)
        finally:
            sys.settrace(outer)

    _play_one_round(loop, traced_step)
    return lines
