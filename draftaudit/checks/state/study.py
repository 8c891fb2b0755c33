"""Serves generated traffic to a shrunk model, and shrinks each kind of reply whose rows are wrong."""

from collections.abc import Iterator

from draftaudit.cases.conditions import Condition
from draftaudit.cases.engine import NO_SPECULATOR, EngineSpec
from draftaudit.cases.schema import Case
from draftaudit.checks.events import lacking_events
from draftaudit.checks.finding import Counterexample, Finding
from draftaudit.checks.scenario.figures import Seen
from draftaudit.checks.scenario.generation import Generator
from draftaudit.checks.scenario.judging import Judge
from draftaudit.checks.scenario.model import Scenario
from draftaudit.checks.scenario.replay import counterexample, request_of
from draftaudit.checks.scenario.shrinking import Shrunk
from draftaudit.checks.state.judging import StateJudge
from draftaudit.checks.state.reference import ShrunkReference
from draftaudit.checks.state.shrinking import StateShrinker
from draftaudit.checks.state.traffic import with_hard_moments
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.shrunk_models import plain_disagreement
from draftaudit.errors import AuditError

_SIZE, _MOST_WORKLOADS = 28, 6
_DEEPEST = 3  # drafts. Longer runs of accepted ones occur too, but too seldom to be required
_REPLAYS, _EXPLAINED = 2, 2


def study(loaded: LoadedCase, seed: int, explains: bool) -> Finding:
    """Serve workloads until all that the case awaits has happened.

    It goes on after a failure, so that a fault which a baseline accepts doesn't hide one of another kind.
    """
    case, judge = loaded.case, StateJudge(loaded.engine.adapter, ShrunkReference(loaded.case))
    seen, failures = Seen(), dict[str, Shrunk]()  # the first of each kind
    for scenario in _scenarios(case, judge, seed):
        try:
            seen.add(scenario, outcome := judge.play(scenario))
        except AuditError:
            if failures:  # they stand, and may well be what stopped the engine
                break
            raise
        for wrong in outcome.wrongs:
            failures.setdefault(wrong.kind, Shrunk(scenario, wrong))
        if (failures and not explains) or not (_missing(case, seen) or scenario.engine.requests):
            break
    accepted = tuple(seen.accepted[length] for length in range(max(seen.accepted, default=-1) + 1))
    finding = Finding(status="pass", traffic=seen.figures().model_copy(update={"accepted": accepted}))
    if failures:
        return _failure(finding, judge, list(failures.values())[:_EXPLAINED], explains)
    return lacking_events(finding, missing) if (missing := _missing(case, seen)) else finding


def _scenarios(case: Case, judge: Judge, seed: int) -> Iterator[Scenario]:
    spec = case.engine or EngineSpec()
    if spec.requests:
        requests = [request_of(request, case) for request in spec.requests]
        yield from (Scenario(case, requests, spec.seed + turn) for turn in range(_REPLAYS))
        return
    # These have no twins: in 16 bits, a graph's padding may round otherwise, and so change a draw.
    longest = judge.adapter.longest(case)
    generator = Generator(case, judge.reference, (), longest, seed)
    for turn in range(_MOST_WORKLOADS):
        requests, own_seed = generator.workload(_SIZE, asking=1), (seed + turn) % 2**31
        if not turn:
            requests = with_hard_moments(requests, case, judge.reference, longest, own_seed)
        yield Scenario(case, requests, own_seed)


def _missing(case: Case, seen: Seen) -> list[str]:
    """Return the awaited events and acceptance lengths that haven't occurred."""
    spec = case.engine or EngineSpec()
    if spec.requests:
        return [] if seen.counts["compared"] else ["request for logprobs"]
    missing: list[str] = [event for event in spec.events if not seen.events[event]]
    if spec.speculator == NO_SPECULATOR or not spec.verifies:
        return missing
    deepest = min(getattr(case.proposal, "depth", case.window.max), _DEEPEST)
    lengths = (length for length in range(deepest + 1) if not seen.accepted[length])
    return [*missing, *(f"round that accepts {length} of its drafts" for length in lengths)]


def _failure(finding: Finding, judge: Judge, failures: list[Shrunk], explains: bool) -> Finding:
    first = failures[0].scenario
    if explains and not first.engine.requests:
        if disagreement := plain_disagreement(judge.adapter, first.case):
            reason = f"this model's speculation can't be judged: {disagreement}"
            return finding.turned("inconclusive", reason, "state.model-disagrees")
        failures = [StateShrinker(judge, one.scenario, one.wrong).shrink() for one in failures]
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
