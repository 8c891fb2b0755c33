"""Runs one case, from its first chunk to its result."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from draftaudit.cases.conditions import Condition
from draftaudit.checks.base import Check, Planner, Study, check_named
from draftaudit.checks.finding import Finding
from draftaudit.drivers.chunks import ChunkPlan, in_steps, seed_for
from draftaudit.errors import AuditError, Unsupported
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.execution.messages import Examined, PlannedWatcher
from draftaudit.report.model import CaseResult
from draftaudit.report.omissions import HIDDEN, PREPARATION_FAILED, UNPREPARED
from draftaudit.run.diagnosis import diagnose
from draftaudit.run.evidence import Evidence, Failure
from draftaudit.run.verdict import conclude, is_settled, judge, looks

_PAUSE = 0.2  # seconds between two saves, at least
_AT_ONCE, _SPARE = 32, 4  # traced trials: enough to fill a batch past 64 rows, and to reuse its slots


class CaseRun:
    """Gathers the evidence on one case."""

    def __init__(
        self, dispatcher: Dispatcher, evidence: Evidence, record: Callable[[Evidence], None]
    ) -> None:
        """Start from `evidence`, which may be an interrupted run's, and call `record` as it grows."""
        self.evidence = evidence
        self.dispatcher, self._record = dispatcher, record
        self._earlier_seconds = evidence.seconds
        self._next_record = 0.0

    def gather(
        self, until_failure: bool = False, is_covered: Callable[[Evidence], bool] = lambda _: False
    ) -> None:
        """Count the trials and run the studies. Whatever keeps the case from its end becomes its error.

        With `until_failure`, only the verdict matters: Python isn't traced, and failing counts end the case.
        `is_covered` tells, from the lines reached, whether earlier cases have been studied on the same path.
        """
        evidence, dispatcher = self.evidence, self.dispatcher
        if evidence.finished and not (evidence.error or evidence.left_out or _unsure(evidence.findings)):
            self._record(evidence)  # under this run's heading, which `merge` reads
            return
        evidence.finished, evidence.error, evidence.left_out = False, None, None
        try:
            prepared = dispatcher.prepared
            evidence.law = prepared.law
            evidence.add_provenance(prepared.provenance)
            evidence.findings = self._skipped()
            watchers, seed = self._watchers(), seed_for(evidence.settings.seed, evidence.settings.name)
            evidence.plan = evidence.plan or self._sized(dispatcher.plan(seed))
            self._count(evidence.plan, watchers)
            if evidence.shard.number == 1:
                explains = not (until_failure or evidence.settings.expected_failures)
                if "rounds" in prepared.shows and explains:
                    self._trace_python()
                if not (until_failure and self._has_failed()):
                    self._study(explains, is_covered(evidence))
        except AuditError as error:
            if isinstance(error, Unsupported) and (evidence.chunks or dispatcher.has_played):
                evidence.error = Failure.gave_up(str(error), error.traceback)
            elif isinstance(error, Unsupported) and dispatcher.case.optional:
                evidence.left_out = str(error)
            else:
                evidence.error = Failure.of(error)
        except BaseException:
            self._save()
            raise
        evidence.finished = True
        self._save()

    def result(self, with_causes: bool) -> CaseResult:
        result = conclude(self.evidence)
        return self.diagnosed(result) if with_causes else result

    def diagnosed(self, result: CaseResult) -> CaseResult:
        """Return the result with the causes of its failures, unless the baseline knows those."""
        new = set(result.failures) - set(result.known_failures)
        if result.error or not new:
            return result
        return result.model_copy(update={"causes": diagnose(self.dispatcher, self.evidence, new)})

    def _sized(self, plan: ChunkPlan) -> ChunkPlan:
        """Make the chunks smaller if a check can settle the case in fewer trials than one of them has."""
        case = self.dispatcher.case
        enough = [trials for check in self._active().values() if (trials := check.enough_trials(case))]
        return in_steps(plan, case, min(enough)) if enough and case.trials == "auto" else plan

    def _count(self, plan: ChunkPlan, watchers: list[PlannedWatcher]) -> None:
        evidence = self.evidence
        numbers = range(evidence.shard.number - 1, plan.chunks, evidence.shard.of)
        collectors = [check.collector for check in self._active().values() if check.collector]
        for look in looks(evidence):
            if look < evidence.chunks or evidence.tally.cut_short:
                continue
            for counted in self.dispatcher.count(
                map(plan.chunk, numbers[evidence.chunks : look]), collectors, watchers
            ):
                evidence.add_provenance(counted.provenance)
                evidence.add_reach(counted.reach)
                evidence.tally += counted.tally
                evidence.chunks += 1
                if evidence.tally.cut_short:
                    return
                if time.monotonic() > self._next_record:
                    self._save()
            if evidence.settings.stops_early and is_settled(evidence):
                return

    def _skipped(self) -> dict[str, Finding]:
        case, prepared, skipped = self.dispatcher.case, self.dispatcher.prepared, {}
        for name in self.evidence.settings.shares:
            check = check_named(name)
            if not prepared.law and check.studies_need != "traffic" and name != "contract":
                skipped[name] = Finding(status="skipped", reason="the case has no exact law")
            elif check.needs not in prepared.shows:
                hidden = f"this engine's {check.needs} can't be seen"
                skipped[name] = Finding(status="skipped", reason=hidden, code=HIDDEN)
            elif reason := check.reason_to_skip(case, prepared.traits):
                skipped[name] = Finding(status="skipped", reason=reason)
        return skipped

    def _active(self) -> dict[str, Check]:
        return {
            name: check_named(name)
            for name in self.evidence.settings.shares
            if name not in self.evidence.findings
        }

    def _has_failed(self) -> bool:
        return any(finding.status == "fail" for finding in judge(self.evidence).findings.values())

    def _watchers(self) -> list[PlannedWatcher]:
        """Run each check's preliminary study, and return the watchers that the checks need."""
        watchers = []
        for name, check in self._active().items():
            plan: object = check.preliminary_study(self._planner())
            code = None
            if isinstance(plan, Study):
                code = UNPREPARED
                try:
                    plan = self.dispatcher.study(plan).result().answer
                except AuditError as error:  # if that is the verifier's fault, the case will meet it too
                    plan, code = f"its preliminary study couldn't be run: {error}", PREPARATION_FAILED
            if isinstance(plan, str):
                self.evidence.findings[name] = Finding(status="skipped", reason=plan, code=code)
            elif check.watcher:
                watchers.append(PlannedWatcher(check.watcher, plan))
        return watchers

    def _planner(self) -> Planner:
        dispatcher, settings = self.dispatcher, self.evidence.settings

        def plan(label: str, backend: str) -> ChunkPlan:
            return dispatcher.plan(seed_for(settings.seed, settings.name, label), backend)

        prepared, tally = dispatcher.prepared, self.evidence.tally
        return Planner(dispatcher.case, settings.backend, plan, tally, prepared.shows, prepared.own_code)

    def _study(self, explains: bool, covered: bool) -> None:
        dispatcher, settings = self.dispatcher, self.evidence.settings
        failed = [name for name, found in judge(self.evidence).findings.items() if found.status == "fail"]
        planner = self._planner()._replace(
            biased="law" in failed,
            covered=covered and not failed,
            failed=bool(failed),
            alpha=settings.alpha,
            explains=explains,
        )
        running = {}
        for name, check in self._active().items():
            if check.studies_need not in planner.shows:
                continue
            studies = check.studies(planner, settings.alpha * settings.shares[name])
            if isinstance(studies, str):
                self.evidence.findings[name] = Finding(status="skipped", reason=studies)
            elif studies:
                running[name] = {label: dispatcher.study(study) for label, study in studies.items()}
        for name, futures in running.items():
            findings = {label: self._finding(future) for label, future in futures.items()}
            self.evidence.findings[name] = check_named(name).combine(findings)

    def _trace_python(self) -> None:
        """Trace a few trials for the coverage. If that fails, the lines just count as unreached."""
        is_wide = Condition.WIDE_VOCABULARY in self.evidence.settings.conditions
        chunk = self._planner().chunk("trace", batch=_SPARE if is_wide else _AT_ONCE)
        chunk = chunk._replace(trials=min(chunk.trials, chunk.batch + _SPARE * self.dispatcher.case.group))
        future = self.dispatcher.study(Study("draftaudit.drivers.coverage:trace_python", (chunk,)))
        with suppress(AuditError):
            self.evidence.add_reach(self._answer(future.result()))

    def _finding(self, future: Future) -> Finding:
        try:
            examined = future.result()
        except AuditError as error:
            return Finding(status="inconclusive", reason=f"it couldn't be checked: {error}", code=error.code)
        return self._answer(examined)

    def _answer(self, examined: Examined) -> Any:
        self.evidence.add_files(examined.files)
        self.evidence.add_reach(examined.reach)
        return examined.answer

    def _save(self) -> None:
        start = time.monotonic()
        self.evidence.seconds = self._earlier_seconds + self.dispatcher.seconds
        self._record(self.evidence)
        self._next_record = start + max(_PAUSE, 50 * (time.monotonic() - start))  # a large tally waits longer


def _unsure(findings: dict[str, Finding]) -> bool:
    """Return whether a study gave no answer, as when its worker was killed."""
    return any(found.status == "inconclusive" or _unsure(found.probes or {}) for found in findings.values())
