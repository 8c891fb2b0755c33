"""Plays one request with its random draws logged, and plays its rounds again with some draws changed.

`TracedRequest` is all that the search for re-read keys knows of how an engine is driven.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

from draftaudit.backends.tracing import RandomWord
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Requests

Key = tuple[str, int]
"""A generator and the word that it returned. Its arguments won't do, as it may drop some of their bits."""


class TracedRound(NamedTuple):
    """Holds one round of a request, with every random word that it drew."""

    start: int
    seed: int
    drafts: tuple[int, ...]
    committed: tuple[int, ...]
    draws: dict[Key, RandomWord]


Attempt = Callable[[dict[Key, int]], TracedRound]
"""Plays one round with these keys' words replaced. It leaves no mark on the request."""


class TracedRequest(Protocol):
    """Plays one request, in the same way each time."""

    def watch(self) -> list[TracedRound]:
        """Play the request to its end, and return its rounds."""

    def replay(self, rounds: list[TracedRound], visit: Callable[[int, Attempt], None]) -> None:
        """Call `visit` for each of the watched `rounds` in turn, with its index and a way to attempt it."""


MakeRequest = Callable[[LoadedCase, Chunk, int], TracedRequest]
"""Takes a chunk of one trial, and the most words that one place in a kernel may log in a launch."""


class RoundLoopRequest:
    """Traces a request that is alone in a batch of the round loop."""

    def __init__(self, loaded: LoadedCase, chunk: Chunk, words: int) -> None:
        self._loaded, self._chunk, self._words = loaded, chunk, words

    def watch(self) -> list[TracedRound]:
        loop, rounds = RoundLoop(self._loaded, self._chunk), []

        def step(requests: Requests) -> Committed:
            committed, round = self._play(loop, requests, {})
            rounds.append(round)
            return committed

        loop.study(step)
        return rounds

    def replay(self, rounds: list[TracedRound], visit: Callable[[int, Attempt], None]) -> None:
        loop = RoundLoop(self._loaded, self._chunk)

        def attempt(requests: Requests, overrides: dict[Key, int]) -> TracedRound:
            with loop.rehearsal():
                return self._play(loop, requests, overrides)[1]

        def step(requests: Requests) -> Committed:
            now = int(requests.age)
            visit(now, partial(attempt, requests))
            committed = loop.step(requests)
            if _tokens(committed) != rounds[now].committed:
                message = "the same round, with the same seed, gave two different answers"
                raise ContractBreach(message, code="contract.unrepeatable")
            return committed

        loop.study(step)

    def _play(
        self, loop: RoundLoop, requests: Requests, overrides: dict[Key, int]
    ) -> tuple[Committed, TracedRound]:
        with self._loaded.backend.tracing(overrides, most=self._words) as draws:
            drafted = loop.draft(requests)
            committed = loop.settle(drafted)
        drafts = drafted.drafts.tokens[0, : int(drafted.round.window.depth)].tolist()
        start, seed = int(requests.start), int(requests.seed)
        return committed, TracedRound(start, seed, tuple(drafts), _tokens(committed), by_key(draws))


def by_key(draws: list[RandomWord]) -> dict[Key, RandomWord]:
    """Return the first draw of each key, in the order in which they were made."""
    first: dict[Key, RandomWord] = {}
    for draw in draws:
        first.setdefault((draw.generator, draw.word), draw)
    return first


def _tokens(committed: Committed) -> tuple[int, ...]:
    return tuple(committed.tokens[0, : int(committed.counts)].tolist())
