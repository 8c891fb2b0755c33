"""Reads what the ledger covers from reports/ledger.yaml, and audits one of its rows."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from pydantic import ValidationError

from draftaudit import storage
from draftaudit.cases.fields import Part
from draftaudit.cases.parsing.document import Place, read_document
from draftaudit.cases.parsing.mistakes import explained
from draftaudit.cases.parts import VerifierSpec
from draftaudit.drivers.variants import changed
from draftaudit.execution.workers import Workers
from draftaudit.plan.fingerprints import fingerprint
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import select_cases
from draftaudit.plan.suites import battery, with_extra_cases
from draftaudit.registry import ADAPTERS
from draftaudit.report.model import Report
from draftaudit.run.audit import audit
from draftaudit.sources import pins
from draftaudit.sources.trees import Release
from draftaudit.verifiers.known_faults import KnownFault, Sighting
from draftaudit.verifiers.loading import adapter_class

OWN_LOOP, PROBES = "Own loop", "Probes"


class LedgerRow(NamedTuple):
    adapter: str
    release: Release

    @property
    def name(self) -> str:
        return pins.verifier_name(self.adapter, self.release)

    @property
    def verifier(self) -> VerifierSpec:
        return VerifierSpec(adapter=self.adapter, package=str(self.release))


class LedgerPlan(Part):
    engines: dict[str, str]
    """The heading of each adapter's table. Its rows are the releases that the adapter was verified on."""
    modes: dict[str, tuple[str, ...]]
    """The battery's cases in each group."""
    probed: tuple[str, ...]
    """The cases whose probes run too."""
    own_loop: tuple[str, ...] = ()
    """The cases for the engine's own loop, which run in the rows of its main adapter."""
    faults: tuple[KnownFault, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "LedgerPlan":
        document = read_document(path)
        with explained(document, Place(path, 1)):
            return cls.model_validate(document)

    def rows(self) -> Iterator[LedgerRow]:
        for adapter in self.engines:
            yield from (LedgerRow(adapter, Release.parse(text)) for text in adapter_class(adapter).verified)

    def cases(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(case for cases in (*self.modes.values(), self.probed) for case in cases))

    def groups(self) -> dict[str, tuple[str, ...]]:
        """Return the cases of each group that a row reports on."""
        return self.modes | ({OWN_LOOP: self.own_loop} if self.own_loop else {}) | {PROBES: self.probed}

    def belongs(self, case: str, group: str) -> bool:
        return self.is_of_loop(case) if group == OWN_LOOP else case in self.groups()[group]

    def is_of_loop(self, case: str) -> bool:
        """Return whether the case, named ADAPTER/CASE, is one of those for the engine's own loop."""
        adapter, _, name = case.rpartition("/")
        return adapter in ADAPTERS and name in self.own_loop

    def sighted(self, row: LedgerRow, case: str, check: str) -> list[str]:
        """Name the faults that the plan expects to show in this check."""

        def covers(seen: Sighting) -> bool:
            in_range = row.adapter == seen.adapter and row.release.version in SpecifierSet(seen.releases)
            return in_range and case in seen.cases and check in seen.checks

        return [fault.name for fault in self.faults if any(map(covers, fault.seen))]

    def explaining(self, row: LedgerRow, report: Report, case: str, check: str) -> list[str]:
        """Name the known faults that explain a failed check: none, if any part of the failure is unknown."""
        if (sighted := self.sighted(row, case, check)) or not self.is_of_loop(case):
            return sighted
        # The loop's traffic has nearly every feature, so only the signs that the run saw tell faults apart.
        found = [fault.recognised for fault in report.faults if case in fault.cases]
        return [fault.name for fault in found if fault] if all(found) else []


class RowAudit:
    """Audits one row. Its report is kept, so that a long run can go on from it."""

    def __init__(self, plan: LedgerPlan, row: LedgerRow, folder: Path, backend: str) -> None:
        whole = battery([row.verifier], probes=True)
        if plan.own_loop and not adapter_class(row.adapter).rank:
            whole = with_extra_cases(whole, row.verifier)
        names = (*plan.cases(), *(name for name in sorted(whole.extra) if plan.is_of_loop(name)))
        cases = (case if case.name in plan.probed else changed(case, probes=()) for case in whole.cases)
        command = ("check", str(row.release), "--adapter", row.adapter)
        self._suite = replace(whole, cases=tuple(cases), command=command)
        self._options = RunOptions(cases=names, backend=backend, diagnose=False)
        terms = [backend, *map(fingerprint, select_cases(self._suite, self._options))]
        self._file = folder / f"{row.name}-{hashlib.sha256(str(terms).encode()).hexdigest()[:8]}.json"

    def saved(self) -> Report | None:
        """Return the report of an earlier run of the same cases, unless one couldn't run."""
        try:
            report = Report.model_validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return None
        return None if any(case.error for case in report.cases) else report

    def run(self, workers: Workers) -> Report:
        report = audit(self._suite, self._options, workers)
        storage.write_atomically(self._file, report.model_dump_json())
        return report
