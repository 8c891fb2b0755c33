"""Watches the random keys that a verifier really draws, and replays rounds to see which of them mattered."""

import random
import sys
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, cast

from draftaudit.backends import Draw
from draftaudit.backends.draws import Frame
from draftaudit.backends.native import NativeBackend
from draftaudit.cases.schema import Case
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
Place = tuple[Frame, ...]

_KEYS = 16  # replayed for one request
_REPLAYS = 1200  # for one trace
_ENOUGH = 20  # requests with a re-read
_SEEDINGS = 16  # replays in which a place only seeded other draws, after which it is taken to do no more
_LONGEST = 1100  # tokens
_FEW_WORDS = 64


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
class _Places:
    """What replays have shown of the places in a kernel that draw."""

    seedings: Counter[Place] = field(default_factory=Counter)
    deciding: set[Place] = field(default_factory=set)


class _Plan(NamedTuple):
    """How one variant of a case is traced."""

    least: int  # requests
    most: int  # requests, once one has re-read a key
    words: int = sys.maxsize  # logged by one place in a kernel, in one launch
    apart: int = 0  # a key is replayed only if it is drawn at positions this far apart


def trace_keys(stage: Stage, seed: int, requests: int) -> list[Trace]:
    """The trace of a short, narrow variant of the case, then a glance at its true length and vocabulary.

    It needs the native backend.
    """
    case = stage.case
    small = shortened(narrowed(case))
    # Only a whole log can show that a place merely seeds others, so the traces share what the first learns.
    trace = partial(_trace, stage, seed, _Places())
    main = trace(small, _Plan(requests, requests))
    if not main.second_rounds and 1 < small.length <= small.window.max + 1:
        # The drafts are so good that one round ends a trial. No round can end one of this length.
        return trace_keys(stage.restaged(changed(case, length=case.window.max + 2)), seed, requests)
    main.escaped = _escapes(_kinds(stage, small)[0], Chunk(0, 0, 64, 64, seed - 2))

    traces = [main]
    if small.length < case.length:  # keys may come round again, as when a counter wraps
        long = changed(narrowed(case), length=min(case.length, _LONGEST))
        traces.append(trace(long, _Plan(2, _ENOUGH, _FEW_WORDS, apart=small.length)))
    if small.vocabulary_size < case.vocabulary_size:  # a kernel may take another path over several tiles
        traces.append(trace(shortened(case), _Plan(8, requests, _FEW_WORDS)))
    return traces


def _kinds(stage: Stage, case: Case) -> list[Stage]:
    return [stage.restaged(with_parameters(case, kind)) for kind in case.mix if kind.temperature]


def _trace(stage: Stage, seed: int, places: _Places, case: Case, plan: _Plan) -> Trace:
    """Play requests one at a time, so that it is plain whose key each draw is."""
    stages, trace, choice = _kinds(stage, case), Trace(), random.Random(seed)
    for number in range(plan.most):
        if trace.replays >= _REPLAYS or trace.offenders >= _ENOUGH:
            break
        if number >= plan.least and not trace.offenders:
            break
        kind, chunk = stages[number % len(stages)], Chunk(0, number, 1, case.group, seed + 2 * number)
        rounds = _Request(kind, chunk, trace, places, plan.words).watch()
        starts = defaultdict(list)
        for round in rounds:
            for key in round.draws:
                starts[key].append(round.start)
        counts = [len(round.draws) for round in rounds]
        trace.second_rounds += len(rounds) > 1
        trace.draws += sum(counts)
        trace.pairs += (sum(counts) ** 2 - sum(count**2 for count in counts)) // 2
        if repeated := [key for key, at in starts.items() if at[-1] - at[0] > plan.apart]:
            keys = choice.sample(repeated, min(_KEYS, len(repeated)))
            _Request(kind, chunk, trace, places, plan.words).replay(rounds, keys)
    return trace


class _Request:
    """One trial, alone in its batch. Made from the same chunk, it plays out the same way."""

    def __init__(self, stage: Stage, chunk: Chunk, trace: Trace, places: _Places, words: int) -> None:
        self._players = Players(stage, chunk)
        self._tracing = partial(cast(NativeBackend, stage.backend).tracing, most=words)
        self._trace, self._places = trace, places

    def watch(self) -> list[TracedRound]:
        rounds = []

        def step(requests: Requests) -> Committed:
            with self._tracing({}) as draws:
                drafted = self._players.draft(requests)
                committed = self._players.settle(drafted)
            drafts = drafted.drafts.tokens[0, : int(drafted.round.window.depth)].tolist()
            start, seed = int(requests.start), int(requests.seed)
            rounds.append(TracedRound(start, seed, tuple(drafts), _tokens(committed), _by_key(draws)))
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
                if worth_trying and self._decides(key, requests, rounds[now]):
                    if key in spent:
                        self._trace.rereads.append(Reread(key, spent[key], now, rounds))
                        keys.remove(key)
                    spent[key] = now
            committed = self._players.step(requests)
            if _tokens(committed) != rounds[now].committed:
                raise ContractBreach("the same round, with the same seed, gave two different answers")
            return committed

        self._players.study(step)

    def _decides(self, key: Key, requests: Requests, round: TracedRound) -> bool:
        """Whether the word changes the round's tokens by itself, and not by seeding other draws.

        A request's own seed may be derived afresh in every round. So the draws that follow from a changed
        word are set back to the words that their places drew before, until none is new.
        """
        place, places = round.draws[key].frames, self._places
        if places.seedings[place] >= _SEEDINGS and place not in places.deciding:
            return False
        for end in round.draws[key].ends:
            overrides = {key: end}
            while True:
                self._trace.replays += 1
                with self._players.rehearsal(), self._tracing(overrides) as draws:
                    if _tokens(self._players.step(requests)) == round.committed:
                        break
                restored = _restoring(round.draws, _by_key(draws))
                if restored.keys() <= overrides.keys():
                    places.deciding.add(place)
                    return True
                overrides = restored | overrides
            places.seedings[place] += len(overrides) > 1
        return False


def _by_key(draws: list[Draw]) -> dict[Key, Draw]:
    """In the order of their first draws."""
    by_key: dict[Key, Draw] = {}
    for draw in draws:
        by_key.setdefault((draw.generator, draw.word), draw)
    return by_key


def _restoring(before: dict[Key, Draw], after: dict[Key, Draw]) -> dict[Key, int]:
    """For each new word that is the nth of its place in a kernel, the word that was the nth before."""
    words: dict[Place, deque[int]] = defaultdict(deque)
    for draw in before.values():
        words[draw.frames].append(draw.word)
    pairs = [(key, words[draw.frames].popleft()) for key, draw in after.items() if words[draw.frames]]
    return {key: word for key, word in pairs if key not in before}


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
