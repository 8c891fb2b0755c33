"""Audits one row of the ledger, and keeps its report so that a long run can go on from it."""

import hashlib
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from draftaudit import storage
from draftaudit.audit.evidence import fingerprint
from draftaudit.audit.options import RunOptions
from draftaudit.audit.run import audit
from draftaudit.audit.suites import battery, select_cases
from draftaudit.execution.workers import Workers
from draftaudit.ledger.plan import LedgerPlan, LedgerRow
from draftaudit.report.model import Report
from draftaudit.simulate.variants import changed


class RowAudit:
    def __init__(self, plan: LedgerPlan, row: LedgerRow, folder: Path, backend: str) -> None:
        whole = battery([row.verifier], probes=True)
        cases = (case if case.name in plan.probed else changed(case, probes=()) for case in whole.cases)
        self._suite = replace(whole, cases=tuple(cases))
        command = ("draftaudit", "check", str(row.release), "--adapter", row.adapter)
        self._options = RunOptions(cases=plan.cases(), backend=backend, diagnose=False, command=command)
        terms = [backend, *map(fingerprint, select_cases(self._suite, self._options))]
        self._file = folder / f"{row.name}-{hashlib.sha256(str(terms).encode()).hexdigest()[:8]}.json"

    def saved(self) -> Report | None:
        """The report of an earlier run of the same cases, unless one of them couldn't run."""
        try:
            report = Report.model_validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return None
        return None if any(case.error for case in report.cases) else report

    def run(self, workers: Workers) -> Report:
        report = audit(self._suite, self._options, workers)
        storage.write_atomically(self._file, report.model_dump_json())
        return report
