"""One case, from its first chunk to its result."""

import time
from collections.abc import Callable

from draftaudit.audit.diagnosis import diagnose
from draftaudit.audit.evidence import Evidence
from draftaudit.audit.studies import inapplicable, study
from draftaudit.audit.verdict import conclude, is_settled, looks
from draftaudit.errors import AuditError, Unsupported
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.report.model import CaseResult
from draftaudit.simulate.chunks import ChunkPlan, seed_for

_PAUSE = 0.2  # seconds between two saves, at least


class CaseRun:
    def __init__(
        self, dispatcher: Dispatcher, evidence: Evidence, record: Callable[[Evidence], None]
    ) -> None:
        """`evidence` may be that of an interrupted run. `record` is told as it grows."""
        self.evidence = evidence
        self._dispatcher, self._record = dispatcher, record
        self._earlier_seconds = evidence.seconds
        self._next_record = 0.0

    def gather(self) -> None:
        """Whatever keeps the case from its end becomes its error."""
        evidence, dispatcher = self.evidence, self._dispatcher
        if evidence.finished and not evidence.error:
            return
        evidence.finished, evidence.error = False, None
        try:
            prepared = dispatcher.prepared
            evidence.law = prepared.law
            evidence.add_provenance(prepared.provenance)
            evidence.findings = inapplicable(dispatcher.case, prepared)
            evidence.plan = evidence.plan or dispatcher.plan(
                seed_for(evidence.settings.seed, evidence.settings.name)
            )
            self._count(evidence.plan)
            if evidence.shard.number == 1:
                evidence.findings |= study(dispatcher, evidence.settings, evidence.findings)
        except AuditError as error:
            if isinstance(error, Unsupported) and dispatcher.case.optional:
                evidence.left_out = str(error)
            else:
                evidence.error = str(error)
        except BaseException:
            self._save()
            raise
        evidence.finished = True
        self._save()

    def result(self, with_causes: bool) -> CaseResult:
        result = conclude(self.evidence)
        if with_causes and result.checks["law"].status == "fail" and not result.error:
            return result.model_copy(update={"causes": diagnose(self._dispatcher, self.evidence)})
        return result

    def _count(self, plan: ChunkPlan) -> None:
        evidence = self.evidence
        numbers = range(evidence.shard.number - 1, plan.chunks, evidence.shard.of)
        for look in looks(evidence):
            if look < evidence.chunks or evidence.tally.cut_short:
                continue
            for counted in self._dispatcher.count(map(plan.chunk, numbers[evidence.chunks : look])):
                evidence.add_provenance(counted.provenance)
                evidence.tally += counted.tally
                evidence.chunks += 1
                if evidence.tally.cut_short:
                    return
                if time.monotonic() > self._next_record:
                    self._save()
            if evidence.settings.stops_early and is_settled(evidence):
                return

    def _save(self) -> None:
        start = time.monotonic()
        self.evidence.seconds = self._earlier_seconds + self._dispatcher.seconds
        self._record(self.evidence)
        self._next_record = start + max(_PAUSE, 50 * (time.monotonic() - start))  # a large tally waits longer
