"""Runs the cases of an engine's own loop on mutants of its scheduler, its runner and its speculators."""

import hashlib

from draftaudit.cases.schema import Case, Suite
from draftaudit.checks.base import Study
from draftaudit.drivers.reach import Reach
from draftaudit.errors import AuditError
from draftaudit.execution.workers import Workers
from draftaudit.report.model import CaseResult
from draftaudit.tools.mutate.runner import MutantRunner


class LoopMutantRunner(MutantRunner):
    """Judges a mutant by whole cases. A sample would save nothing, as a case's time goes into its boots."""

    def __init__(self, suite: Suite, seed: int, workers: Workers) -> None:
        super().__init__(suite, seed, workers)
        self._audits: dict[Case, tuple[CaseResult, Reach] | None] = {}

    def _audit(self, case: Case, until_failure: bool = False) -> tuple[CaseResult, Reach] | None:
        if case not in self._audits:
            audit = super()._audit(case, until_failure=True)
            if audit and not until_failure and not audit[0].error:
                audit = self._with_reach(case, audit[0])
            self._audits[case] = audit
        return self._audits[case]

    def _with_reach(self, case: Case, result: CaseResult) -> tuple[CaseResult, Reach]:
        study = Study("draftaudit.checks.scenario.reach:lines_reached", (self._seed,))
        examined = self._dispatcher(case).study(study).result()
        verifier = result.verifier.model_copy(update={"files": result.verifier.files | examined.files})
        return result.model_copy(update={"verifier": verifier}), examined.answer

    def _digest(self, case: Case) -> str:
        if not (audit := self._audit(case, until_failure=True)):
            raise AuditError("it became unsupported")
        result = audit[0]
        if result.checks["scenario"].status == "inconclusive" and not result.checks["scenario"].traffic:
            raise AuditError(str(result.checks["scenario"].reason))
        seen = result.verdict, result.marginals, result.mean_accepted, result.checks["scenario"].traffic
        return hashlib.sha256(repr(seen).encode()).hexdigest()
