"""Watches the random keys that a verifier really draws, and replays rounds to see which of them mattered."""

import random
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from draftaudit.backends import Draw
from draftaudit.backends.native import NativeBackend
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Requests
from draftaudit.simulate.batch import Committed, random_seeds
from draftaudit.simulate.chunks import Chunk
from draftaudit.simulate.inspection import differing
from draftaudit.simulate.loop import Players
from draftaudit.simulate.stage import Stage
from draftaudit.simulate.variants import changed, narrowed, shortened, with_parameters

Key = tuple[str, int]
"""A generator and the word that it returned. Its arguments won't do, as it may drop some of their bits."""

_KEYS = 16  # replayed for one request
_REPLAYS = 1200  # for the whole case
_ENOUGH = 20  # requests with a re-read


class TracedRound(NamedTuple):
    start: int
    seed: int
    drafts: tuple[int, ...]
    committed: tuple[int, ...]
    draws: dict[Key, Draw]


class Reread(NamedTuple):
    """A key that decided two rounds of one request."""

    key: Key
    first: int
    second: int
    rounds: list[TracedRound]


@dataclass
class Trace:
    requests: int = 0
    second_rounds: int = 0
    draws: int = 0
    pairs: int = 0  # of words from different rounds of a request, any of which may be equal by chance
    replays: int = 0
    rereads: list[Reread] = field(default_factory=list)
    escaped: bool = False  # the seed had an effect that went through no traced generator

    @property
    def offenders(self) -> int:
        return len({reread.rounds[0].seed for reread in self.rereads})


def trace_keys(stage: Stage, seed: int, requests: int) -> Trace:
    """Play requests one at a time, so that it is plain whose key each draw is. Needs the native backend."""
    case = shortened(narrowed(stage.case))
    stages = [stage.restaged(with_parameters(case, kind)) for kind in case.mix if kind.temperature]
    trace, choice = Trace(), random.Random(seed)
    while trace.requests < requests and trace.replays < _REPLAYS and trace.offenders < _ENOUGH:
        kind = stages[trace.requests % len(stages)]
        chunk = Chunk(0, trace.requests, 1, case.group, seed + 2 * trace.requests)
        rounds = _Request(kind, chunk, trace).watch()
        seen = Counter(key for round in rounds for key in round.draws)
        trace.requests += 1
        trace.second_rounds += len(rounds) > 1
        trace.draws += seen.total()
        trace.pairs += (seen.total() ** 2 - sum(len(round.draws) ** 2 for round in rounds)) // 2
        if repeated := [key for key, count in seen.items() if count > 1]:
            _Request(kind, chunk, trace).replay(rounds, choice.sample(repeated, min(_KEYS, len(repeated))))
    if not trace.second_rounds and 1 < case.length <= case.window.max + 1:
        # The drafts are so good that one round ends a trial. No round can end one of this length.
        return trace_keys(stage.restaged(changed(case, length=case.window.max + 2)), seed, requests)
    trace.escaped = _escapes(stages[0], Chunk(0, 0, 64, 64, seed - 2))
    return trace


class _Request:
    """One trial, alone in its batch. Made from the same chunk, it plays out the same way."""

    def __init__(self, stage: Stage, chunk: Chunk, trace: Trace) -> None:
        self._players = Players(stage, chunk)
        self._backend = cast(NativeBackend, stage.backend)
        self._trace = trace

    def watch(self) -> list[TracedRound]:
        rounds = []

        def step(requests: Requests) -> Committed:
            with self._backend.tracing({}) as draws:
                drafted = self._players.draft(requests)
                committed = self._players.settle(drafted)
            drafts = drafted.drafts.tokens[0, : int(drafted.round.window.depth)].tolist()
            by_key = {(draw.generator, draw.word): draw for draw in reversed(draws)}
            start, seed = int(requests.start), int(requests.seed)
            rounds.append(TracedRound(start, seed, tuple(drafts), _tokens(committed), by_key))
            return committed

        self._players.study(step)
        return rounds

    def replay(self, rounds: list[TracedRound], keys: list[Key]) -> None:
        """Play the trial again, and before each round try it with each of `keys` changed in turn."""
        spent: dict[Key, int] = {}

        def step(requests: Requests) -> Committed:
            now = int(requests.age)
            for key in [key for key in keys if key in rounds[now].draws]:
                worth_trying = key in spent or any(key in round.draws for round in rounds[now + 1 :])
                if worth_trying and self._matters(key, requests, rounds[now]):
                    if key in spent:
                        self._trace.rereads.append(Reread(key, spent[key], now, rounds))
                        keys.remove(key)
                    spent[key] = now
            committed = self._players.step(requests)
            if _tokens(committed) != rounds[now].committed:
                raise ContractBreach("the same round, with the same seed, gave two different answers")
            return committed

        self._players.study(step)

    def _matters(self, key: Key, requests: Requests, round: TracedRound) -> bool:
        for end in round.draws[key].ends:
            self._trace.replays += 1
            with self._players.rehearsal(), self._backend.tracing({key: end}):
                if _tokens(self._players.step(requests)) != round.committed:
                    return True
        return False


def _escapes(stage: Stage, chunk: Chunk) -> bool:
    """With every traced draw fixed, a seed can matter only through a generator that isn't traced."""
    players, backend = Players(stage, chunk), cast(NativeBackend, stage.backend)
    changes = 0

    def step(requests: Requests) -> Committed:
        nonlocal changes
        reseeded = requests._replace(seed=random_seeds(len(requests.seed), players.noise))
        for end in (0, 1):
            answers = []
            for attempt in (requests, reseeded):
                with players.rehearsal(), backend.tracing({}, everything=end):
                    answers.append(players.step(attempt))
            changes += int(differing(*answers).sum())
        return players.step(requests)

    players.study(step)
    return changes > 0


def _tokens(committed: Committed) -> tuple[int, ...]:
    return tuple(committed.tokens[0, : int(committed.counts)].tolist())
