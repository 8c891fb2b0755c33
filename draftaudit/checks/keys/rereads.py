"""Finds the random keys that decided two rounds of a request, by replaying rounds with a word changed."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from draftaudit.backends.tracing import Frame, RandomWord
from draftaudit.checks.keys.requests import Attempt, Key, TracedRequest, TracedRound

DrawSite = tuple[Frame, ...]

_SEEDINGS = 16  # replays in which a place only seeded other draws, after which it is taken to do no more
_WORD_BITS = 32


class Reread(NamedTuple):
    """Holds a key that decided two rounds of one request."""

    key: Key
    first: int
    second: int
    same_token: bool  # in both, the first token that it decided had the same position
    rounds: list[TracedRound]


@dataclass
class KeyTrace:
    """Counts the draws, replays and re-read keys of the traced requests."""

    second_rounds: int = 0
    draws: int = 0
    pairs: int = 0  # of words from different rounds of a request, any of which may be equal by chance
    replays: int = 0
    rereads: list[Reread] = field(default_factory=list)
    split_words: int = 0  # words that decided two rounds, each by bits of its own
    escaped: bool = False  # the seed had an effect that went through no traced generator

    @property
    def offenders(self) -> int:
        """The number of requests that re-read a key."""
        return len({reread.rounds[0].seed for reread in self.rereads})


@dataclass
class DrawSites:
    """Records which places in a kernel draw seeds, and which decide rounds."""

    seedings: Counter[DrawSite] = field(default_factory=Counter)
    deciding: set[DrawSite] = field(default_factory=set)
    sharing_bits: set[tuple[DrawSite, DrawSite]] = field(default_factory=set)
    """The pairs of places at which two rounds have been seen to read the same bits of a word."""


class _Decision(NamedTuple):
    """Proof that a word decided a round."""

    round: int
    position: int  # of the first token that changed
    other_word: int  # which changed it


class RereadSearch:
    """Adds the re-reads of one watched request to a trace."""

    def __init__(
        self, request: TracedRequest, rounds: list[TracedRound], trace: KeyTrace, sites: DrawSites
    ) -> None:
        self._request, self._rounds, self._trace, self._sites = request, rounds, trace, sites

    def among(self, keys: list[Key]) -> None:
        """Record each of `keys` that decided two rounds by the same bits of its word."""
        rounds = self._rounds
        decisions: dict[Key, list[_Decision]] = {key: [] for key in keys}

        def visit(now: int, attempt: Attempt) -> None:
            for key, found in decisions.items():
                if key not in rounds[now].draws or len(found) > 1:
                    continue
                worth_trying = found or any(key in round.draws for round in rounds[now + 1 :])
                if worth_trying and (decision := self._decision(key, now, attempt)):
                    found.append(decision)

        self._request.replay(rounds, visit)
        for key, found in decisions.items():
            if len(found) < 2:
                continue
            first, second = found
            if self._share_bits(key, first, second):
                same_token = first.position == second.position
                self._trace.rereads.append(Reread(key, first.round, second.round, same_token, rounds))
            else:
                self._trace.split_words += 1

    def _decision(self, key: Key, now: int, attempt: Attempt) -> _Decision | None:
        """Return proof that the word changes a token of the round by itself, if it does."""
        round, sites = self._rounds[now], self._sites
        place = round.draws[key].frames
        if sites.seedings[place] >= _SEEDINGS and place not in sites.deciding:
            return None
        for end in round.draws[key].ends:
            tokens, replays = _tokens_with(round, attempt, key, end)
            self._trace.replays += replays
            if tokens != round.committed:
                sites.deciding.add(place)
                pairs = enumerate(zip_longest(tokens, round.committed), round.start + 1)
                return _Decision(now, next(position for position, (a, b) in pairs if a != b), end)
            if replays > 1:
                sites.seedings[place] += 1
        return None

    def _share_bits(self, key: Key, first: _Decision, second: _Decision) -> bool:
        """Return whether some bit of the word matters to both rounds. Different bits are independent.

        That takes about 200 replays, so a pair of places that has shared bits once isn't asked again.
        """
        places = self._rounds[first.round].draws[key].frames, self._rounds[second.round].draws[key].frames
        if places in self._sites.sharing_bits:
            return True
        other_words = {first.round: first.other_word, second.round: second.other_word}
        bits = list(range(max(_WORD_BITS, *(word.bit_length() for word in (key[1], *other_words.values())))))

        def visit(now: int, attempt: Attempt) -> None:
            def is_same(word: int) -> bool:
                return _tokens_with(self._rounds[now], attempt, key, word)[0] == self._rounds[now].committed

            if now in other_words:
                bits[:] = bits_that_matter(is_same, key[1], other_words[now], bits)

        self._request.replay(self._rounds, visit)
        if bits:
            self._sites.sharing_bits.add(places)
        return bool(bits)


def bits_that_matter(
    is_same: Callable[[int], bool], same: int, other: int, among: Iterable[int]
) -> list[int]:
    """Return the bits of a word on which it depends whether a round comes out as it did.

    `is_same` replays the round with a word, and holds for `same` but not for `other`. A low bit matters only
    close to a threshold, so bisection first finds two neighbouring words on either side of one.
    """
    is_same = cache(is_same)
    while abs(same - other) > 1:
        middle = (same + other) // 2
        same, other = (middle, other) if is_same(middle) else (same, middle)
    return [bit for bit in among if not is_same(same ^ 1 << bit) or is_same(other ^ 1 << bit)]


def _tokens_with(round: TracedRound, attempt: Attempt, key: Key, word: int) -> tuple[tuple[int, ...], int]:
    """Return the round's tokens with only this key's word changed, and how many replays that took.

    A word may seed other draws, as when a request's seed is derived afresh in every round. So the draws that
    follow from the changed word are set back to the words that their places drew before, until none is new.
    """
    overrides, replays = {key: word}, 0
    while True:
        again, replays = attempt(overrides), replays + 1
        if again.committed == round.committed:
            return again.committed, replays
        restored = _restoring(round.draws, again.draws)
        if restored.keys() <= overrides.keys():
            return again.committed, replays
        overrides = restored | overrides


def _restoring(before: dict[Key, RandomWord], after: dict[Key, RandomWord]) -> dict[Key, int]:
    """Map each new word that is the nth of its place in a kernel to the word that was the nth before."""
    words: dict[DrawSite, deque[int]] = defaultdict(deque)
    for draw in before.values():
        words[draw.frames].append(draw.word)
    pairs = [(key, words[draw.frames].popleft()) for key, draw in after.items() if words[draw.frames]]
    return {key: word for key, word in pairs if key not in before}
