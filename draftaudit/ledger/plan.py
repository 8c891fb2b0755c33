"""What the ledger covers, read from reports/ledger.yaml."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from pydantic import field_validator

from draftaudit.cases.document import Place, read_document
from draftaudit.cases.fields import Part
from draftaudit.cases.mistakes import explained
from draftaudit.cases.schema import Check, Probe
from draftaudit.cases.verifiers import VerifierSpec
from draftaudit.verifiers import pins
from draftaudit.verifiers.registry import adapter_class
from draftaudit.verifiers.trees import Release


class Row(NamedTuple):
    adapter: str
    release: Release

    @property
    def name(self) -> str:
        return pins.verifier_name(self.adapter, self.release)

    @property
    def verifier(self) -> VerifierSpec:
        return VerifierSpec(adapter=self.adapter, package=str(self.release))


class Sighting(Part):
    """Where a fault shows. This names a failure that a run found; it never changes a verdict."""

    adapter: str
    releases: str = ""
    """Such as ">=0.25,<0.33". By default, all."""
    cases: tuple[str, ...]
    checks: tuple[Check | Probe, ...]

    @field_validator("releases")
    @classmethod
    def _parses(cls, text: str) -> str:
        return str(SpecifierSet(text))

    def covers(self, row: Row, case: str, check: str) -> bool:
        in_range = row.adapter == self.adapter and row.release.version in SpecifierSet(self.releases)
        return in_range and case in self.cases and check in self.checks


class Fault(Part):
    """A failure that has been traced to the engine."""

    name: str
    what: str
    line: str
    """The release, file and line upstream."""
    confirmed: str
    """How our adapter and the native backend were ruled out."""
    suite: str
    """The file in audits/findings that reproduces it."""
    seen: tuple[Sighting, ...] = ()


class Plan(Part):
    engines: dict[str, str]
    """The heading of each adapter's table. Its rows are the releases that the adapter was verified on."""
    modes: dict[str, tuple[str, ...]]
    """Each column's cases of the battery."""
    probed: tuple[str, ...]
    """The cases whose probes run too."""
    faults: tuple[Fault, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "Plan":
        document = read_document(path)
        with explained(document, Place(path, 1)):
            return cls.model_validate(document)

    def rows(self) -> Iterator[Row]:
        for adapter in self.engines:
            yield from (Row(adapter, Release.parse(text)) for text in adapter_class(adapter).verified)

    def cases(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(case for cases in (*self.modes.values(), self.probed) for case in cases))

    def explaining(self, row: Row, case: str, check: str) -> list[Fault]:
        return [fault for fault in self.faults if any(seen.covers(row, case, check) for seen in fault.seen)]
