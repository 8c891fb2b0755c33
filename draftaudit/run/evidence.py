"""Holds all that is known about one case: enough to judge it, to resume it, or to merge its shards."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic_core import to_jsonable_python

from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.checks.base import alpha_shares, check_named
from draftaudit.checks.finding import Finding, Record
from draftaudit.drivers.chunks import ChunkPlan, strata
from draftaudit.drivers.conditions import conditions_of
from draftaudit.drivers.reach import Reach, combined
from draftaudit.drivers.tally import Tally
from draftaudit.errors import GAVE_UP, AuditError, SourceError
from draftaudit.omissions import Omission
from draftaudit.plan.model import PlannedCase
from draftaudit.plan.options import WHOLE, Shard
from draftaudit.registry import CHECKS
from draftaudit.report.model import Provenance
from draftaudit.toy.law import Law

# Counts that were saved before they named their checks.
_VERSION_1_SHARES = {"law": 1 / 2, "contract": 0, "window": 0} | dict.fromkeys(
    ("keys", "acceptance", "drafts", "probes"), 1 / 8
)
_TOLD_ONCE = ("identity", "known_code")


class CaseSettings(Record):
    """Records what is asked of a case.

    It is saved with the counts, which can then be judged without the suite.
    """

    name: str
    fingerprint: str
    seed: int
    backend: str
    alpha: float
    """The case's share of the run's chance of a false alarm."""
    shares: dict[str, float] = _VERSION_1_SHARES
    """The checks that these counts are for, and each one's part of `alpha`."""
    tolerance: float
    paired_tolerance: float | None = None
    goals: dict[str, float] = {}
    """By check, a bound of its own that the case must reach."""
    expected_failures: tuple[str, ...]
    mode: str
    conditions: tuple[str, ...] = ()
    length: int
    strata: tuple[str, ...]
    """The name of each stratum of requests, such as "with temperature 0.5"."""
    greedy: tuple[int, ...]
    """The strata at temperature 0."""
    stops_early: bool
    suite_file: str
    suite_line: int
    rerun: str
    omissions: tuple[Omission, ...] = ()


class Failure(NamedTuple):
    """Holds an error that kept a case from its end, as plain data."""

    message: str
    code: str | None
    """None in counts that were saved before errors had codes."""
    facts: Mapping[str, str | int] = {}
    traceback: str | None = None

    @classmethod
    def of(cls, error: AuditError) -> "Failure":
        return cls(str(error), error.code, error.facts, error.traceback)

    @classmethod
    def gave_up(cls, reason: str, traceback: str | None = None) -> "Failure":
        """Return the failure of a verifier that declined a case after it had played some of it."""
        return cls(f"{GAVE_UP}: {reason}", "error.gave-up", traceback=traceback)


@dataclass
class Evidence:
    """Records what a case has shown so far."""

    settings: CaseSettings
    provenance: Provenance
    shard: Shard = WHOLE
    plan: ChunkPlan | None = None
    law: Law | None = None
    chunks: int = 0
    """How many of the shard's chunks are in the tally. They are added in their order."""
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0.0
    findings: dict[str, Finding] = field(default_factory=dict)
    """The findings that don't come from the tally: those of studies, and of skipped checks."""
    finished: bool = False
    error: Failure | None = None
    left_out: str | None = None
    """Why the verifier doesn't support the case, if the case is optional."""
    reach: Reach = field(default_factory=dict)
    judged: tuple[Tally, dict[str, Finding | None]] | None = field(default=None, init=False, compare=False)
    """The tally that was last judged, and what each check made of it. A case is judged several times."""

    @classmethod
    def none_yet(cls, planned: PlannedCase, shard: Shard = WHOLE) -> "Evidence":
        """Return the evidence on a case whose verifier hasn't even been loaded."""
        spec = planned.case.verifier
        unloaded = Provenance(label=spec.package or str(spec.path or spec.adapter), adapter=spec.adapter)
        return cls(settings_of(planned), unloaded, shard)

    def add_reach(self, reach: Reach) -> None:
        self.reach = combined((self.reach, reach))

    def add_provenance(self, seen: Provenance) -> None:
        """Add what a worker has loaded. Raise `SourceError` if it differs from what has been counted."""
        self.add_files(seen.files)
        kernels = tuple(sorted({*self.provenance.kernels, *seen.kernels}))
        lasting = {key: getattr(self.provenance, key) or getattr(seen, key) for key in _TOLD_ONCE}
        omissions = tuple(dict.fromkeys((*self.provenance.omissions, *seen.omissions)))
        self.provenance = seen.model_copy(
            update={"files": self.provenance.files, "kernels": kernels, "omissions": omissions} | lasting
        )

    def add_files(self, files: dict[str, str]) -> None:
        if file := changed_file(self.provenance.files, files):
            raise SourceError(
                f"{file} changed while the case ran. Run it again.", code="source.changed", file=file
            )
        self.provenance = self.provenance.model_copy(update={"files": self.provenance.files | files})


def changed_file(one: Mapping[str, str], other: Mapping[str, str | None]) -> str | None:
    """Return a file whose hashes differ. Files load lazily, so only those that both know are compared."""
    return next((file for file, digest in one.items() if other.get(file, digest) != digest), None)


def settings_of(planned: PlannedCase) -> CaseSettings:
    case, count = planned.case, strata(planned.case)
    return CaseSettings(
        name=case.name,
        fingerprint=planned.fingerprint,
        seed=planned.seed,
        backend=planned.device,
        alpha=planned.alpha,
        shares=alpha_shares(),
        tolerance=case.tolerance,
        paired_tolerance=case.paired_tolerance if case.trials == "auto" else None,
        goals={name: goal for name in CHECKS if (goal := check_named(name).goal(case))},
        expected_failures=() if case.expect == "pass" else case.expect.fail,
        mode=case.mode,
        conditions=conditions_of(case),
        length=case.length,
        strata=tuple(_stratum_name(case, stratum) for stratum in range(count)),
        greedy=tuple(
            stratum for stratum in range(count) if not case.mix[stratum % len(case.mix)].temperature
        ),
        stops_early=case.trials == "auto",
        suite_file=str(planned.place.file),
        suite_line=planned.place.line,
        rerun=planned.rerun,
        omissions=planned.omissions,
    )


def _stratum_name(case: Case, stratum: int) -> str:
    """Name a stratum by what sets it apart from the others."""
    parameters = case.mix[stratum % len(case.mix)]
    varied = [
        name
        for name in Parameters._fields
        if any(value != getattr(parameters, name) for value in getattr(case, name))
    ]
    values = {name: getattr(parameters, name) for name in varied}
    in_use = {name: value for name, value in values.items() if value != Parameters._field_defaults[name]}
    settings = [f"{name} {_written(value)}" for name, value in (in_use or values).items()]
    names = [f"with {' and '.join(settings)}"] if varied else []
    if case.group > 1:
        names.append(f"for request {stratum % case.group + 1} of each group")
    return ", ".join(names)


def _written(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, default=to_jsonable_python)
