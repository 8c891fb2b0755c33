"""Watches the random keys that one request draws, and replays its rounds to see which of them mattered."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from draftaudit.backends.tracing import Frame, RandomWord
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Requests

Key = tuple[str, int]
"""A generator and the word that it returned. Its arguments won't do, as it may drop some of their bits."""
DrawSite = tuple[Frame, ...]

_SEEDINGS = 16  # replays in which a place only seeded other draws, after which it is taken to do no more


class TracedRound(NamedTuple):
    start: int
    seed: int
    drafts: tuple[int, ...]
    committed: tuple[int, ...]
    draws: dict[Key, RandomWord]


class Reread(NamedTuple):
    """A key that decided two rounds of one request."""

    key: Key
    first: int
    second: int
    same_token: bool  # in both, the first token that it decided had the same position
    rounds: list[TracedRound]


@dataclass
class KeyTrace:
    second_rounds: int = 0
    draws: int = 0
    pairs: int = 0  # of words from different rounds of a request, any of which may be equal by chance
    replays: int = 0
    rereads: list[Reread] = field(default_factory=list)
    escaped: bool = False  # the seed had an effect that went through no traced generator

    @property
    def offenders(self) -> int:
        return len({reread.rounds[0].seed for reread in self.rereads})


@dataclass
class DrawSites:
    """What replays have shown of the places in a kernel that draw."""

    seedings: Counter[DrawSite] = field(default_factory=Counter)
    deciding: set[DrawSite] = field(default_factory=set)


class TracedRequest:
    """One trial, alone in its batch. Made from the same chunk, it plays out the same way."""

    def __init__(
        self, loaded: LoadedCase, chunk: Chunk, trace: KeyTrace, sites: DrawSites, words: int
    ) -> None:
        self._loop = RoundLoop(loaded, chunk)
        self._tracing = partial(loaded.backend.tracing, most=words)
        self._trace, self._sites = trace, sites

    def watch(self) -> list[TracedRound]:
        rounds = []

        def step(requests: Requests) -> Committed:
            with self._tracing({}) as draws:
                drafted = self._loop.draft(requests)
                committed = self._loop.settle(drafted)
            drafts = drafted.drafts.tokens[0, : int(drafted.round.window.depth)].tolist()
            start, seed = int(requests.start), int(requests.seed)
            rounds.append(TracedRound(start, seed, tuple(drafts), _tokens(committed), _by_key(draws)))
            return committed

        self._loop.study(step)
        return rounds

    def replay(self, rounds: list[TracedRound], keys: list[Key]) -> None:
        """Play the trial again, and before each round try it with each of `keys` changed in turn."""
        spent: dict[Key, tuple[int, int]] = {}  # the round that it decided, and the position

        def step(requests: Requests) -> Committed:
            now = int(requests.age)
            for key in [key for key in keys if key in rounds[now].draws]:
                worth_trying = key in spent or any(key in round.draws for round in rounds[now + 1 :])
                if worth_trying and (position := self._decided(key, requests, rounds[now])):
                    if key in spent:
                        self._trace.rereads.append(
                            Reread(key, spent[key][0], now, spent[key][1] == position, rounds)
                        )
                        keys.remove(key)
                    spent[key] = now, position
            committed = self._loop.step(requests)
            if _tokens(committed) != rounds[now].committed:
                raise ContractBreach(
                    "the same round, with the same seed, gave two different answers",
                    code="contract.unrepeatable",
                )
            return committed

        self._loop.study(step)

    def _decided(self, key: Key, requests: Requests, round: TracedRound) -> int | None:
        """The first position whose token the word changes by itself, and not by seeding other draws.

        A request's own seed may be derived afresh in every round. So the draws that follow from a changed
        word are set back to the words that their places drew before, until none is new.
        """
        place, sites = round.draws[key].frames, self._sites
        if sites.seedings[place] >= _SEEDINGS and place not in sites.deciding:
            return None
        for end in round.draws[key].ends:
            overrides = {key: end}
            while True:
                self._trace.replays += 1
                with self._loop.rehearsal(), self._tracing(overrides) as draws:
                    if (tokens := _tokens(self._loop.step(requests))) == round.committed:
                        break
                restored = _restoring(round.draws, _by_key(draws))
                if restored.keys() <= overrides.keys():
                    sites.deciding.add(place)
                    pairs = enumerate(zip_longest(tokens, round.committed), round.start + 1)
                    return next(position for position, (one, other) in pairs if one != other)
                overrides = restored | overrides
            sites.seedings[place] += len(overrides) > 1
        return None


def _by_key(draws: list[RandomWord]) -> dict[Key, RandomWord]:
    """In the order of their first draws."""
    by_key: dict[Key, RandomWord] = {}
    for draw in draws:
        by_key.setdefault((draw.generator, draw.word), draw)
    return by_key


def _restoring(before: dict[Key, RandomWord], after: dict[Key, RandomWord]) -> dict[Key, int]:
    """For each new word that is the nth of its place in a kernel, the word that was the nth before."""
    words: dict[DrawSite, deque[int]] = defaultdict(deque)
    for draw in before.values():
        words[draw.frames].append(draw.word)
    pairs = [(key, words[draw.frames].popleft()) for key, draw in after.items() if words[draw.frames]]
    return {key: word for key, word in pairs if key not in before}


def _tokens(committed: Committed) -> tuple[int, ...]:
    return tuple(committed.tokens[0, : int(committed.counts)].tolist())
