"""Shrinks a failing scenario to the fewest requests, features and settings that still show the failure."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from draftaudit.cases.engine import LONGEST, NO_SPECULATOR
from draftaudit.cases.schema import Case
from draftaudit.checks.scenario.features import features_of, without
from draftaudit.checks.scenario.judging import GRAPHS_DIFFER, Judge
from draftaudit.checks.scenario.model import Scenario, Wrong
from draftaudit.drivers.variants import changed, with_engine
from draftaudit.errors import AuditError
from draftaudit.loop.messages import EngineRequest
from draftaudit.loop.traffic import LULL

SPECULATION = "speculation"
_SETTINGS: dict[str, Callable[[Case], Case]] = {
    "CUDA graphs": lambda case: with_engine(case, graphs=False),
    "async scheduling": lambda case: with_engine(case, scheduling="sync"),
    "the prefix cache": lambda case: with_engine(case, prefix_cache=False),
    "scarce memory": lambda case: with_engine(_not_awaiting(case, "preemption"), memory=None),
    "a small token budget": lambda case: with_engine(
        _not_awaiting(case, "chunked-prefill"), token_budget=None
    ),
    "few slots": lambda case: with_engine(case, slots=None, token_budget=None),
    "a short context": lambda case: with_engine(case, context=LONGEST, memory=None),
    "block verification": lambda case: changed(case, method="standard"),
}
"""What a failure may need, each with the change that takes it away."""
_TAKES_AWAY_TOO = {"few slots": "a small token budget", "a short context": "scarce memory"}
_COPIES = 32  # of a request, served together, so that a failure that takes luck comes in most runs
_MOST_REQUESTS = 256
_TRIES = 2  # seeds of the engine's global generators, for each candidate
_BUDGET, _AFTER_A_BREACH = 150, 10  # runs. A breach ends the engine, so the next run takes a boot


class Shrunk(NamedTuple):
    scenario: Scenario
    wrong: Wrong
    needs: tuple[str, ...] = ()
    """The settings without which the failure went away."""
    without_speculation: bool | None = None
    """Whether it shows with speculation off too, if that is known."""


class Shrinker:
    """Keeps the smallest scenario that has shown a failure, and tries smaller ones."""

    def __init__(
        self, judge: Judge, scenario: Scenario, wrong: Wrong, copies: int = _COPIES, runs: int = _BUDGET
    ) -> None:
        self._most_copies, self._runs = copies, runs
        self._judge, self._wrong = judge, wrong
        self._best = scenario._replace(has_twin=wrong.code.endswith(GRAPHS_DIFFER))
        self._copies, self._budget = 1, runs

    def shrink(self) -> Shrunk:
        if self._wrong.request is not None:
            self._isolate(self._wrong.request)
            self._budget = self._runs
        self._drop_requests()
        needs, without_speculation = self._simplify_settings()
        self._simplify_requests()
        if self._copies > 1:
            self._best, self._copies = (
                self._best._replace(requests=_copied(self._best.requests, self._copies)),
                1,
            )
            assert self._wrong.request is not None
            self._try_requests(only(self._best.requests, {self._wrong.request}), tries=self._most_copies)
        self._drop_requests()
        return Shrunk(self._best, self._wrong, needs, without_speculation)

    def _isolate(self, number: int) -> None:
        """Try the request that went wrong alone, and failing that, with those between the same two lulls.

        The plainest engine comes first, as it takes the fewest steps, and other cases have often booted it.
        """
        requests, case = self._best.requests, self._best.case
        spell = requests[number].arrives // LULL
        together = [place for place, request in enumerate(requests) if request.arrives // LULL == spell]
        plain = _plainest(case)
        for kept, copies in (([number], self._most_copies), ([number], 1), (together, 1)):
            self._copies = copies
            for simpler in (with_engine(plain, speculator=NO_SPECULATOR), plain, case):
                if self._shows(self._best._replace(case=simpler, requests=only(requests, kept)), tries=1):
                    return

    def _shows(self, scenario: Scenario, tries: int = _TRIES) -> bool | None:
        """Keep the scenario if it fails in the same way. Return None if the engine couldn't serve it."""
        for seed in range(scenario.seed, scenario.seed + tries):
            self._budget -= 1 if self._wrong.request is not None else _AFTER_A_BREACH
            served = scenario._replace(requests=_copied(scenario.requests, self._copies), seed=seed)
            try:
                wrongs = self._judge.play(served).wrongs
            except AuditError:
                return None
            if same := [wrong for wrong in wrongs if wrong.code == self._wrong.code]:
                self._best, self._wrong = scenario._replace(seed=seed), same[0]
                return True
        return False

    def _try_requests(self, requests: Sequence[EngineRequest], tries: int = _TRIES) -> bool:
        if not requests or requests == self._best.requests or self._budget <= 0:
            return False
        if _longest_text(requests) > self._judge.adapter.longest(self._best.case):
            return False
        return bool(self._shows(self._best._replace(requests=requests), tries))

    def _drop_requests(self) -> None:
        """Drop runs of requests, of half their number and then of ever fewer."""
        size = len(self._best.requests) // 2
        while size and self._budget > self._runs // 3:
            start = 0
            while start < len(self._best.requests) and self._budget > self._runs // 3:
                kept = {*range(len(self._best.requests))} - {*range(start, start + size)}
                if not self._try_requests(only(self._best.requests, kept)):
                    start += size
            size = min(size, len(self._best.requests)) // 2

    def _simplify_requests(self) -> None:
        """Make each change in all requests at once, and then, if they are few, in each alone."""
        for change in self._changes():
            requests = self._best.requests
            if not self._try_requests([change(request) for request in requests]) and 1 < len(requests) <= 4:
                for place in range(len(requests)):
                    self._try_requests(
                        [change(one) if at == place else one for at, one in enumerate(self._best.requests)]
                    )

    def _changes(self) -> Iterator[Callable[[EngineRequest], EngineRequest]]:
        reference = self._judge.reference
        for feature in dict.fromkeys(
            name for request in self._best.requests for name in features_of(request)
        ):
            # Twins need their seeds, and their greedy requests if the engine reads no seed.
            if not (self._best.has_twin and feature == "greedy"):
                yield partial(without, feature=feature)
        yield lambda request: request._replace(stop_strings=request.stop_strings[:1])
        yield lambda request: request._replace(logprobs=None)
        yield lambda request: request._replace(abort_after=None)
        yield lambda request: request._replace(arrives=0)
        short = reference.prompt(np.random.default_rng(0), (), 5)
        # A prompt of one token is a case of its own to an engine, so the usual prompt is longer.
        yield lambda request: request._replace(prompt=short, continues=None)

    def _simplify_settings(self) -> tuple[tuple[str, ...], bool | None]:
        """Return the settings that the failure needs, and whether it shows without speculation too."""
        needs: list[str] = []
        if not self._try_case(_plainest(self._best.case)):
            for name, simplify in _SETTINGS.items():
                if (
                    _TAKES_AWAY_TOO.get(name) not in needs
                    and self._try_case(simplify(self._best.case)) is False
                ):
                    needs.append(name)
        if self._best.engine.speculator == NO_SPECULATOR:
            return tuple(needs), True
        shows = self._shows_without_speculation()
        return (SPECULATION, *needs) if shows is False else tuple(needs), shows

    def _shows_without_speculation(self) -> bool | None:
        """Try the same requests, and then as many as give the same rows, since rows may choose a kernel."""
        case, copies = with_engine(self._best.case, speculator=NO_SPECULATOR), self._copies
        more = copies * (self._best.case.window.max + 1)
        if (shows := self._try_case(case)) is not False or more * len(self._best.requests) > _MOST_REQUESTS:
            return shows
        self._copies = more
        if self._wrong.request is not None and self._shows(self._best._replace(case=case), tries=1):
            return True
        self._copies = copies
        return False

    def _try_case(self, case: Case) -> bool | None:
        adapter = self._judge.adapter
        if adapter.boot_settings(case) == adapter.boot_settings(self._best.case):
            return True
        return self._shows(self._best._replace(case=case), tries=2 * _TRIES)


def _plainest(case: Case) -> Case:
    """Return the case without any of the settings that a failure may need, but for speculation."""
    for simplify in _SETTINGS.values():
        case = simplify(case)
    return case


def _not_awaiting(case: Case, event: str) -> Case:
    """Return the case without an event for whose sake the engine is set up."""
    return (
        with_engine(case, events=tuple(one for one in case.engine.events if one != event))
        if case.engine
        else case
    )


def only(requests: Sequence[EngineRequest], kept: Collection[int]) -> list[EngineRequest]:
    """Return the `kept` requests, and the earlier ones that they continue."""
    numbers = set(kept)
    for number in reversed(range(len(requests))):
        if number in numbers and (earlier := requests[number].continues) is not None:
            numbers.add(earlier)
    places = {number: place for place, number in enumerate(sorted(numbers))}
    first = min((requests[number].arrives for number in numbers), default=0)
    spells = sorted({requests[number].arrives // LULL for number in numbers})

    def renumbered(request: EngineRequest) -> EngineRequest:
        spell, step = divmod(request.arrives, LULL)
        arrives = spells.index(spell) * LULL + step if spell > spells[0] else request.arrives - first
        return request._replace(arrives=arrives, continues=places.get(request.continues))  # type: ignore[arg-type]

    return [renumbered(requests[number]) for number in places]


def _longest_text(requests: Sequence[EngineRequest]) -> int:
    """Return the most tokens that a prompt and its reply can reach, with all that they continue."""
    totals: list[int] = []
    for request in requests:
        earlier = 0 if request.continues is None else totals[request.continues]
        totals.append(earlier + len(request.prompt) + request.length)
    return max(totals)


def _copied(requests: Sequence[EngineRequest], copies: int) -> list[EngineRequest]:
    """Return the requests several times over, each time with other seeds."""
    return [
        request._replace(
            seed=None if request.seed is None else request.seed + copy * request.n,
            continues=None if request.continues is None else request.continues + copy * len(requests),
        )
        for copy in range(copies)
        for request in requests
    ]
