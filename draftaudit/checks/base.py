"""Defines what a check is: when it applies, its weight of alpha, what it collects, and how it is judged."""

import importlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from draftaudit.cases.schema import Case
from draftaudit.checks.finding import WORST_FIRST, Finding
from draftaudit.drivers.chunks import Chunk, ChunkPlan
from draftaudit.drivers.tally import Tally, TallyLayout, View
from draftaudit.registry import CHECKS
from draftaudit.toy.law import Law
from draftaudit.verifiers.traits import Traits


class Bound(NamedTuple):
    value: float
    scope: str


class Counts(NamedTuple):
    """Holds all that a check may judge: the tally, and the exact law to compare it with."""

    tally: Tally
    law: Law
    layout: TallyLayout
    strata: tuple[str, ...]
    """The name of each stratum, such as "with temperature 0.5". The name is empty if there is only one."""
    greedy: tuple[int, ...]
    """The strata at temperature 0."""
    bound: Bound
    tolerance: float
    goals: Mapping[str, float] = {}
    """The bound that the case asks of each check, by the check's name."""
    paired_tolerance: float | None = None


class Study(NamedTuple):
    """Describes a small extra run, in which a check may replay rounds or change their inputs."""

    function: str
    """The `module:name` that a worker calls with the `LoadedCase` and the arguments, for a `Finding`."""
    arguments: tuple
    backend: str = "native"


class Planner(NamedTuple):
    """Tells a check what it needs to plan its studies, and cuts their chunks."""

    case: Case
    backend: str
    """The backend that counts the trials."""
    plan: Callable[[str, str], ChunkPlan]
    """Plans chunks for a label, which decides their seed, and for a backend."""
    tally: Tally = Tally()
    """What has been counted. Studies come after the trials."""
    shows: frozenset[View] = frozenset()
    """What the case's driver lets a study see."""
    own_code: bool = False
    """Whether the verifier is a function of the user's."""
    biased: bool = False
    """Whether those counts fail `law`."""
    covered: bool = False
    """Whether they pass, and earlier cases have passed their studies on all the code that this one runs."""
    failed: bool = False
    """Whether they fail any check."""
    alpha: float = 1.0
    """The case's whole share, which is the chance that a bound may be too low."""
    explains: bool = True
    """Whether a failure is worth explaining. It isn't in a control, or if only the verdict matters."""

    def chunk(
        self, label: str, backend: str = "native", trials: int | None = None, batch: int | None = None
    ) -> Chunk:
        plan = self.plan(label, backend)
        batch = min(plan.batch, batch * self.case.group) if batch else plan.batch
        return Chunk(0, 0, min(plan.size, trials or plan.size), batch, plan.seed)


ALL_GREEDY = "every request is greedy, so nothing is left to chance"
COVERED = "earlier cases ran the same code, and were studied for this"
WHOLE_CALL = "calls.whole-call"


def unmodelled_settings(traits: Traits) -> str | None:
    """Return a reason to skip a check that assumes q and the rule, if a setting in use may change those."""
    if not traits.unmodelled:
        return None
    return f"it assumes q and the rule of acceptance, which {' and '.join(traits.unmodelled)} may change"


def linked_requests(findings: Mapping[str, Finding]) -> str | None:
    """Return a reason to withdraw a bound that takes trials to be independent, if `calls` has given one."""
    calls = findings["calls"]
    if calls.status == "fail" or calls.code == WHOLE_CALL:
        return "its bound takes trials to be independent, and the `calls` check speaks against that"
    return None


class Check:
    """Asks one question of a case. A subclass overrides `judge`, or `studies`, or both."""

    weight = 0.0
    """Its weight when the checks divide a case's alpha. An exact check needs none."""
    needs: View = "rounds"
    """What it must see of the engine. With a driver that doesn't show this, the check is skipped."""
    studies_need: View = "rounds"
    """With a driver that doesn't show this, the check runs without its studies."""
    collector: str | None = None
    """The `module:name` of a `scoring.Collector`, whose sums reach `judge` as tables of the tally."""
    watcher: str | None = None
    """The `module:name` of a `watchers.Watch` for each chunk. The preliminary study gives its `plan`."""
    cuts_short = True
    """Whether its failure ends `trials: auto` before the other checks have had their usual trials."""
    premises: tuple[str, ...] = ()
    """The checks that its `bound` rests on. That is withdrawn if one fails, or its studies can't tell."""

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        return None

    def goal(self, case: Case) -> float | None:
        """Return a bound that the case asks of this check. With one, a skipped check is inconclusive."""
        return None

    def preliminary_study(self, planner: Planner) -> Study | str | None:
        """Return a study to run before any trial is counted. Its answer must be the same on every machine.

        A sentence, from here or as the study's answer, is a reason to skip the check.
        """
        return None

    def enough_trials(self, case: Case) -> int | None:
        """Return the trials with which this check alone can settle a sound case. They make a chunk."""
        return None

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study] | str:
        """Return the studies by their labels, or a reason to skip the check."""
        return {}

    def combine(self, findings: Mapping[str, Finding]) -> Finding:
        """Return one finding for all the `studies`. By default that is the worst."""
        return min(findings.values(), key=lambda finding: WORST_FIRST.index(finding.status))

    def judge(self, counts: Counts, alpha: float) -> Finding | None:
        """Judge the counts so far.

        This is a pure function, and a pass stands only if the studies pass too.
        """
        return None

    def contradiction(self, finding: Finding, findings: Mapping[str, Finding]) -> str | None:
        """Return why the bound of `finding` must be withdrawn in view of the other checks, if it must."""
        return None

    def wants_more(self, counts: Counts, alpha: float) -> bool:
        """Return whether `trials: auto` should go on, though the bias bound is within the tolerance."""
        return False


def check_named(name: str) -> Check:
    return importlib.import_module(f"draftaudit.checks.{name}").CHECK


def alpha_shares() -> dict[str, float]:
    """Return each check's part of a case's alpha.

    No driver shows both rounds and traffic, so the checks that need one can reuse the others' parts.
    """
    checks = {name: check_named(name) for name in CHECKS}
    of_rounds = sum(check.weight for check in checks.values() if check.studies_need != "traffic")
    of_traffic = sum(check.weight for check in checks.values() if check.needs != "rounds")
    return {name: check.weight / max(of_rounds, of_traffic) for name, check in checks.items()}
