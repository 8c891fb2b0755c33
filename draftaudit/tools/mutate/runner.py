"""Runs the battery on a verifier as it is, and then on each mutant until a case catches it."""

import functools
import hashlib
import random
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any, NamedTuple

from draftaudit.cases.schema import Case, Suite
from draftaudit.checks.base import check_named
from draftaudit.drivers.chunks import Chunk, seed_for
from draftaudit.drivers.reach import Reach, combined
from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import make_plan
from draftaudit.registry import CHECKS
from draftaudit.report import text
from draftaudit.report.model import CaseResult
from draftaudit.run.case_run import CaseRun
from draftaudit.run.evidence import Evidence
from draftaudit.tools.mutate.edits import Mutant
from draftaudit.tools.mutate.results import Baseline, Fate, MutantResult, PassingCase

_SAMPLED = 16  # a sample is this fraction of a chunk
_LEAST = 64  # trials


class _Sample(NamedTuple):
    """Holds the few trials that show whether a mutant does anything to a case."""

    chunk: Chunk
    collectors: tuple[str, ...]


class _Broken(Exception):
    """Raised when a mutant doesn't run. Its arguments are the case and the reason."""


class MutantRunner:
    """Runs a suite whose cases all have the same source, on that source and on its mutants."""

    def __init__(self, suite: Suite, seed: int, workers: Workers) -> None:
        self._seed = seed
        self._sample = functools.cache(self._plan_sample)
        machine = workers.describe("native").result()
        self.executors = Executors(workers, None, machine, random.SystemRandom().getrandbits(64))
        plan = make_plan(suite, RunOptions(seed=seed), self.executors)
        self._planned = {planned.case.name: planned for planned in plan.cases}
        self._cases = {name: planned.case for name, planned in self._planned.items()}
        self.verifier = plan.cases[0].case.verifier

    def baseline(self, threads: Executor) -> Baseline:
        """Run the suite on the original. Raise `AuditError` if that passes no case."""
        guards, unusable = [], {}
        audits = [audit for audit in threads.map(self._audit, self._cases.values()) if audit]
        for result, reach in audits:
            probes = result.checks["probes"].probes or {}
            others = (finding for check, finding in result.checks.items() if check != "probes")
            if result.error or any(finding.status in ("fail", "inconclusive") for finding in others):
                unusable[result.name] = text.summary(result)
                continue
            for probe, finding in probes.items():
                if finding.status in ("fail", "inconclusive"):
                    unusable[f"{result.name}, probe {probe}"] = finding.reason or finding.status
            passed = tuple(probe for probe, finding in probes.items() if finding.status == "pass")
            guards.append(threads.submit(self._guard, self._cases[result.name], passed, reach))
        if not guards:
            reason = next(iter(unusable.values()), "it supports none")
            raise AuditError(f"The verifier passes no case as it is, so none can catch a mutant: {reason}")
        return Baseline(
            label=audits[0][0].verifier.label,
            files={file: digest for result, _ in audits for file, digest in result.verifier.files.items()},
            guards=tuple(sorted((guard.result() for guard in guards), key=self._cost)),
            unusable=unusable,
            reach=combined(reach for _, reach in audits),
        )

    def judge(self, mutant: Mutant, baseline: Baseline) -> MutantResult:
        def ending(fate: Fate, case: str | None, check: str | None, reason: str | None) -> MutantResult:
            facts: dict[str, Any] = mutant._asdict() | {"name": mutant.name, "file": mutant.patch.file}
            return MutantResult(**facts, fate=fate, case=case, check=check, reason=reason)

        def reaches(reach: Reach) -> bool:
            return mutant.statement in reach.get(mutant.patch.file, ())

        guards = [guard for guard in baseline.guards if reaches(guard.lines)]
        if not guards:
            reason = "only cases that the original doesn't pass reach it" if reaches(baseline.reach) else None
            return ending("unreached", None, None, reason)
        altered, doubts = [], []
        try:
            for case, is_altered in self._worth_running(mutant, guards):
                if is_altered:
                    altered.append(case.name)
                result, _ = self._audit(case, until_failure=True) or (None, None)
                if not result or result.error:
                    raise _Broken(case.name, result.error if result else "it became unsupported")
                for check, finding in result.checks.items():
                    if finding.status == "fail":
                        return ending("caught", case.name, check, finding.reason)
                    if finding.status == "inconclusive":
                        doubts.append((case.name, check, finding.reason))
        except _Broken as broken:
            return ending("broken", broken.args[0], None, broken.args[1])
        if doubts:
            return ending("survived", *doubts[0])
        return ending("survived" if altered else "unchanged", next(iter(altered), None), None, None)

    def _worth_running(self, mutant: Mutant, guards: list[PassingCase]) -> Iterator[tuple[Case, bool]]:
        """Yield the cases whose first trials the mutant changes, and then the other cases with probes."""
        probing = []
        for guard in guards:
            case = self._cases[guard.case]
            verifier = case.verifier.model_copy(update={"patches": (*case.verifier.patches, mutant.patch)})
            case = changed(case, verifier=verifier, probes=guard.probes)
            try:
                digest = self._digest(case)
            except AuditError as error:
                raise _Broken(case.name, str(error)) from None
            if digest != guard.digest:
                yield case, True
            elif case.probes:
                probing.append((case, False))
        yield from probing

    def _audit(self, case: Case, until_failure: bool = False) -> tuple[CaseResult, Reach] | None:
        """Run the case with its planned seeds and alpha. Return None if it is left out."""
        planned = self._planned[case.name].model_copy(update={"case": case})
        run = CaseRun(self._dispatcher(case), Evidence.none_yet(planned), lambda evidence: None)
        run.gather(until_failure)
        return None if run.evidence.left_out else (run.result(with_causes=False), run.evidence.reach)

    def _guard(self, case: Case, probes: tuple[str, ...], reach: Reach) -> PassingCase:
        return PassingCase(case=case.name, probes=probes, digest=self._digest(case), lines=reach)

    def _cost(self, guard: PassingCase) -> tuple[bool, int, int]:
        """Put the quick plan's cases first. Then go by the size of a trial, and by the code that it runs."""
        case, lines = self._cases[guard.case], sum(map(len, guard.lines.values()))
        return not case.quick, case.vocabulary_size * case.length // 1000, lines // 100

    def _digest(self, case: Case) -> str:
        tally = self._dispatcher(case).submit("count", *self._sample(case.name)).result().tally
        tables = [table.tobytes() for _, table in sorted(tally.tables.items())]
        return hashlib.sha256(repr((tally.rounds, tally.accepted, tally.breach, tables)).encode()).hexdigest()

    def _plan_sample(self, name: str) -> _Sample:
        dispatcher = self._dispatcher(self._cases[name])
        plan = dispatcher.plan(seed_for(self._seed, name, "sample"))
        trials = max(_LEAST, min(plan.size, plan.trials) // _SAMPLED)
        # The statistical checks can't fail while the tokens stay the same, but an exact one can.
        collectors = tuple(
            check.collector
            for check in map(check_named, CHECKS)
            if check.collector and not check.weight
            if not check.reason_to_skip(dispatcher.case, dispatcher.prepared.traits)
        )
        # Chunk 1 isn't scored, which saves half the time.
        return _Sample(
            Chunk(0 if collectors else 1, 0, trials, min(plan.batch, trials), plan.seed), collectors
        )

    def _dispatcher(self, case: Case) -> Dispatcher:
        return Dispatcher(case, self.executors, 0)
