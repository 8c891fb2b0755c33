"""Serves generated traffic to a shrunk model, and shrinks each kind of reply whose rows are wrong."""

from collections import Counter
from collections.abc import Iterator

from draftaudit.cases.conditions import Condition
from draftaudit.cases.engine import NO_SPECULATOR, EngineSpec
from draftaudit.cases.schema import Case
from draftaudit.checks.events import lacking_events
from draftaudit.checks.finding import Counterexample, Finding, TrafficFigures
from draftaudit.checks.scenario.generation import Generator
from draftaudit.checks.scenario.judging import Judge, Outcome
from draftaudit.checks.scenario.model import Scenario, Wrong
from draftaudit.checks.scenario.replay import counterexample, request_of
from draftaudit.checks.scenario.shrinking import Shrunk
from draftaudit.checks.state.judging import StateJudge
from draftaudit.checks.state.reference import ShrunkReference
from draftaudit.checks.state.shrinking import StateShrinker
from draftaudit.checks.state.traffic import with_hard_moments
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.shrunk_models import plain_disagreement

_SIZE, _MOST_WORKLOADS = 28, 6
_DEEPEST = 3  # drafts. Longer runs of accepted ones occur too, but too seldom to be required
_REPLAYS, _EXPLAINED = 2, 2


def study(loaded: LoadedCase, seed: int, explains: bool) -> Finding:
    """Serve workloads until one goes wrong, or all that the case awaits has happened."""
    case, judge = loaded.case, StateJudge(loaded.engine.adapter, ShrunkReference(loaded.case))
    seen = _Seen(case)
    for scenario in _scenarios(case, judge, seed):
        seen.add(scenario, outcome := judge.play(scenario))
        if outcome.wrongs:
            return _failure(seen.finding(), judge, scenario, outcome.wrongs, explains)
        if not (seen.missing() or scenario.engine.requests):
            break
    if missing := seen.missing():
        return lacking_events(seen.finding(), missing)
    return seen.finding()


def _scenarios(case: Case, judge: Judge, seed: int) -> Iterator[Scenario]:
    spec = case.engine or EngineSpec()
    if spec.requests:
        requests = [request_of(request, case) for request in spec.requests]
        yield from (Scenario(case, requests, spec.seed + turn) for turn in range(_REPLAYS))
        return
    longest = judge.adapter.longest(case)
    generator = Generator(case, judge.reference, (), longest, seed)
    for turn in range(_MOST_WORKLOADS):
        requests, own_seed = generator.workload(_SIZE, asking=1), (seed + turn) % 2**31
        if not turn:
            requests = with_hard_moments(requests, case, judge.reference, longest, own_seed)
        yield Scenario(case, requests, own_seed)


class _Seen:
    """Counts what a case's workloads have covered."""

    def __init__(self, case: Case) -> None:
        self._case, self._spec = case, case.engine or EngineSpec()
        self._counts: Counter[str] = Counter()
        self._events: Counter[str] = Counter()
        self._accepted: Counter[int] = Counter()

    def add(self, scenario: Scenario, outcome: Outcome) -> None:
        self._counts.update(requests=len(scenario.requests))
        self._events.update(event for _, events in outcome.events for event in events)
        for reply, _, compared in outcome.sound:
            self._counts.update(tokens=len(reply.tokens), compared=compared)
            # A wrong rollback shows in the round that follows, so a reply's last round doesn't count.
            rounds = zip(reply.drafts[:-1], reply.rounds, strict=False)
            self._accepted.update(committed - 1 for drafts, committed in rounds if drafts and committed)

    def missing(self) -> list[str]:
        """Return the awaited events and acceptance lengths that haven't occurred."""
        spec = self._spec
        if spec.requests:
            return [] if self._counts["compared"] else ["request for logprobs"]
        missing: list[str] = [event for event in spec.events if not self._events[event]]
        if spec.speculator == NO_SPECULATOR or not spec.verifies:
            return missing
        deepest = min(getattr(self._case.proposal, "depth", self._case.window.max), _DEEPEST)
        lengths = (length for length in range(deepest + 1) if not self._accepted[length])
        return [*missing, *(f"round that accepts {length} of its drafts" for length in lengths)]

    def finding(self) -> Finding:
        figures = TrafficFigures(
            requests=self._counts["requests"],
            tokens=self._counts["tokens"],
            compared=self._counts["compared"],
            twinned=0,  # in 16 bits, a graph's padding may round otherwise and so change a draw
            events=dict(sorted(self._events.items())),
            accepted=tuple(self._accepted[length] for length in range(max(self._accepted, default=-1) + 1)),
        )
        return Finding(status="pass", traffic=figures)


def _failure(
    finding: Finding, judge: Judge, scenario: Scenario, wrongs: list[Wrong], explains: bool
) -> Finding:
    is_shrunk = explains and not scenario.engine.requests
    if is_shrunk and (disagreement := plain_disagreement(judge.adapter, scenario.case)):
        reason = f"this model's speculation can't be judged: {disagreement}"
        return finding.turned("inconclusive", reason, "state.model-disagrees")
    first_of_each_kind = {wrong.code: wrong for wrong in reversed(wrongs)}.values()
    failures = [Shrunk(scenario, wrong) for wrong in first_of_each_kind][:_EXPLAINED]
    if is_shrunk:
        failures = [StateShrinker(judge, scenario, one.wrong).shrink() for one in failures]
    examples = tuple(_example(judge, failure) for failure in failures)
    finding = finding.model_copy(update={"counterexamples": examples})
    return finding.turned("fail", examples[0].reason, examples[0].code)


def _example(judge: Judge, shrunk: Shrunk) -> Counterexample:
    """Describe a failure. What it needs of the engine joins its conditions, which tell faults apart."""
    example = counterexample(shrunk, judge.adapter.boot_settings(shrunk.scenario.case).speculator)
    needed = [name for name in example.needs if name in (Condition.ASYNC, Condition.PREFIX_CACHE)]
    kept = set(example.conditions) - {Condition.GREEDY, "temperature"}  # raw logprobs don't depend on these
    changes: dict[str, object] = {"conditions": tuple(sorted((*kept, *needed)))}
    if example.without_speculation and example.code.startswith("state."):
        changes |= {
            "code": "state.without-speculation",
            "reason": f"even without speculation, {example.reason}",
        }
    return example.model_copy(update=changes)
