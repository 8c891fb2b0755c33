"""Logs the random words of one request in an engine's loop, round by round.

It watches the toys, and so names nothing of an engine. A round is the drafting and the verification of one
window. The next begins when a toy is next called after the target has given its logits.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from draftaudit.backends import Backend
from draftaudit.backends.tracing import RandomWord
from draftaudit.loop import toy
from draftaudit.loop.messages import Trace


@contextmanager
def tracing_rounds(backend: Backend, trace: Trace | None) -> Iterator[list[list[RandomWord]]]:
    """Give a list that gains the words of each round that the block plays, if there is a `trace`."""
    rounds: list[list[RandomWord]] = []
    round_has_ended = True

    def notice(call: toy.Call) -> None:
        nonlocal round_has_ended
        if trace and round_has_ended and call != "target logits":
            current.close()
            overrides = trace.overrides.get(len(rounds), {})
            rounds.append(current.enter_context(backend.tracing(overrides, trace.everything)))
        round_has_ended = call == "target logits"

    with ExitStack() as current:
        toy.listeners.append(notice)
        try:
            yield rounds
        finally:
            toy.listeners.remove(notice)
