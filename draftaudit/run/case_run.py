"""One case, from its first chunk to its result."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from draftaudit.checks.base import Check, Planner, Study, check_named
from draftaudit.checks.finding import Finding
from draftaudit.drivers.chunks import ChunkPlan, seed_for
from draftaudit.errors import GAVE_UP, AuditError, Unsupported
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.execution.messages import Examined, PlannedWatcher
from draftaudit.report.model import CaseResult
from draftaudit.run.diagnosis import diagnose
from draftaudit.run.evidence import Evidence
from draftaudit.run.verdict import conclude, is_settled, judge, looks
from draftaudit.verifiers.detect import runs_own_loop

_PAUSE = 0.2  # seconds between two saves, at least
_TRACED, _AT_ONCE = 48, 32  # trials: enough to reuse slots, and to fill a batch past 64 rows


class CaseRun:
    def __init__(
        self, dispatcher: Dispatcher, evidence: Evidence, record: Callable[[Evidence], None]
    ) -> None:
        """`evidence` may be that of an interrupted run. `record` is told as it grows."""
        self.evidence = evidence
        self._dispatcher, self._record = dispatcher, record
        self._earlier_seconds = evidence.seconds
        self._next_record = 0.0

    def gather(self, until_failure: bool = False) -> None:
        """Whatever keeps the case from its end becomes its error.

        With `until_failure`, only whether it fails matters: Python isn't traced, and failing counts end it.
        """
        evidence, dispatcher = self.evidence, self._dispatcher
        if evidence.finished and not (evidence.error or evidence.left_out or _unsure(evidence.findings)):
            self._record(evidence)  # under this run's heading, which `merge` reads
            return
        evidence.finished, evidence.error, evidence.traceback, evidence.left_out = False, None, None, None
        try:
            prepared = dispatcher.prepared
            evidence.law = prepared.law
            evidence.add_provenance(prepared.provenance)
            evidence.findings = self._skipped()
            evidence.plan = evidence.plan or dispatcher.plan(
                seed_for(evidence.settings.seed, evidence.settings.name)
            )
            self._count(evidence.plan)
            if evidence.shard.number == 1 and "rounds" in prepared.shows:
                if not (until_failure and self._has_failed()):
                    self._study()
                if not (until_failure or evidence.settings.expected_failures):
                    self._trace_python()
        except AuditError as error:
            if isinstance(error, Unsupported) and (evidence.chunks or dispatcher.has_played):
                evidence.error, evidence.traceback = f"{GAVE_UP}: {error}", error.traceback
            elif isinstance(error, Unsupported) and dispatcher.case.optional:
                evidence.left_out = str(error)
            else:
                evidence.error, evidence.traceback = str(error), error.traceback
        except BaseException:
            self._save()
            raise
        evidence.finished = True
        self._save()

    def result(self, with_causes: bool) -> CaseResult:
        result = conclude(self.evidence)
        return self.diagnosed(result) if with_causes else result

    def diagnosed(self, result: CaseResult) -> CaseResult:
        """With the causes of a bias, or of any failure in an engine's own loop, that isn't known."""
        news = set() if result.error else set(result.failures) - set(result.known_failures)
        if not ("law" in news or (news and runs_own_loop(result.verifier.adapter))):
            return result
        return result.model_copy(update={"causes": diagnose(self._dispatcher, self.evidence)})

    def _count(self, plan: ChunkPlan) -> None:
        evidence = self.evidence
        numbers = range(evidence.shard.number - 1, plan.chunks, evidence.shard.of)
        watchers = self._watchers()
        collectors = [check.collector for check in self._active().values() if check.collector]
        for look in looks(evidence):
            if look < evidence.chunks or evidence.tally.cut_short:
                continue
            for counted in self._dispatcher.count(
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
        case, prepared, skipped = self._dispatcher.case, self._dispatcher.prepared, {}
        for name in self.evidence.settings.shares:
            check = check_named(name)
            hidden = check.needs not in prepared.shows and f"this engine's {check.needs} can't be seen"
            if reason := hidden or check.reason_to_skip(case, prepared.traits):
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
        """Flies the pilots. A check whose pilot gives a reason is skipped."""
        watchers = []
        for name, check in self._active().items():
            plan: object = check.pilot(self._planner())
            if isinstance(plan, Study):
                try:
                    plan = self._dispatcher.study(plan).result().answer
                except AuditError as error:  # if that is the verifier's fault, the case will meet it too
                    plan = f"its pilot couldn't be run: {error}"
            if isinstance(plan, str):
                self.evidence.findings[name] = Finding(status="skipped", reason=plan)
            elif check.watcher:
                watchers.append(PlannedWatcher(check.watcher, plan))
        return watchers

    def _planner(self) -> Planner:
        dispatcher, settings = self._dispatcher, self.evidence.settings

        def plan(label: str, backend: str) -> ChunkPlan:
            return dispatcher.plan(seed_for(settings.seed, settings.name, label), backend)

        return Planner(dispatcher.case, settings.backend, plan, self.evidence.tally)

    def _study(self) -> None:
        dispatcher, settings = self._dispatcher, self.evidence.settings
        biased = judge(self.evidence).findings["law"].status == "fail"
        planner, running = self._planner()._replace(biased=biased), {}
        for name, check in self._active().items():
            if studies := check.studies(planner, settings.alpha * settings.shares[name]):
                running[name] = {label: dispatcher.study(study) for label, study in studies.items()}
        for name, futures in running.items():
            findings = {label: self._finding(future) for label, future in futures.items()}
            self.evidence.findings[name] = check_named(name).combine(findings)

    def _trace_python(self) -> None:
        """It is no check. If it fails, the lines stay unreached."""
        chunk = self._planner().chunk("trace", trials=_TRACED * self._dispatcher.case.group, batch=_AT_ONCE)
        future = self._dispatcher.study(Study("draftaudit.drivers.coverage:trace_python", (chunk,)))
        with suppress(AuditError):
            self.evidence.add_reach(self._answer(future.result()))

    def _finding(self, future: Future) -> Finding:
        try:
            examined = future.result()
        except AuditError as error:
            return Finding(status="inconclusive", reason=f"it couldn't be checked: {error}")
        return self._answer(examined)

    def _answer(self, examined: Examined) -> Any:
        self.evidence.add_files(examined.files)
        self.evidence.add_reach(examined.reach)
        return examined.answer

    def _save(self) -> None:
        start = time.monotonic()
        self.evidence.seconds = self._earlier_seconds + self._dispatcher.seconds
        self._record(self.evidence)
        self._next_record = start + max(_PAUSE, 50 * (time.monotonic() - start))  # a large tally waits longer


def _unsure(findings: dict[str, Finding]) -> bool:
    """Whether a study gave no answer, as when its worker was killed."""
    return any(found.status == "inconclusive" or _unsure(found.probes or {}) for found in findings.values())
