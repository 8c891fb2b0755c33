"""All that is known about one case: enough to judge it, to resume it, or to merge its shards."""

import hashlib
import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case, Suite
from draftaudit.checks.base import alpha_shares, check_named
from draftaudit.checks.finding import Finding, Record
from draftaudit.drivers.chunks import ChunkPlan, strata
from draftaudit.drivers.reach import Reach, combined
from draftaudit.drivers.tally import Tally
from draftaudit.errors import SourceError
from draftaudit.faults.conditions import conditions_of
from draftaudit.plan.options import WHOLE, RunOptions, Shard
from draftaudit.registry import CHECKS
from draftaudit.report.model import Provenance
from draftaudit.toy.law import Law

# Counts that were saved before they named their checks.
_VERSION_1_SHARES = {"law": 1 / 2, "contract": 0, "window": 0} | dict.fromkeys(
    ("keys", "acceptance", "drafts", "probes"), 1 / 8
)
_TOLD_ONCE = ("identity", "known_code")


class CaseSettings(Record):
    """What is asked of a case. It is all settled before the case runs."""

    name: str
    fingerprint: str
    seed: int
    backend: str
    alpha: float
    """The case's share."""
    shares: dict[str, float] = _VERSION_1_SHARES
    """The checks that these counts are for, and each one's part of `alpha`."""
    tolerance: float
    goals: dict[str, float] = {}
    """By check, a bound of its own that the case must reach."""
    expected_failures: tuple[str, ...]
    mode: str
    conditions: tuple[str, ...] = ()
    length: int
    strata: tuple[str, ...]
    """Which requests each holds, such as "at temperature 0.5"."""
    greedy: tuple[int, ...]
    """The strata at temperature 0."""
    stops_early: bool
    suite_file: str
    suite_line: int
    rerun: str


@dataclass
class Evidence:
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
    """Those that don't come from the tally: of the studies, and of the checks that don't apply."""
    finished: bool = False
    error: str | None = None
    traceback: str | None = None
    left_out: str | None = None
    reach: Reach = field(default_factory=dict)

    def add_reach(self, reach: Reach) -> None:
        self.reach = combined((self.reach, reach))

    def add_provenance(self, seen: Provenance) -> None:
        """Raises `SourceError` if this is another kernel than the one that has been counted."""
        self.add_files(seen.files)
        kernels = tuple(sorted({*self.provenance.kernels, *seen.kernels}))
        lasting = {key: getattr(self.provenance, key) or getattr(seen, key) for key in _TOLD_ONCE}
        self.provenance = seen.model_copy(
            update={"files": self.provenance.files, "kernels": kernels} | lasting
        )

    def add_files(self, files: dict[str, str]) -> None:
        if file := changed_file(self.provenance.files, files):
            raise SourceError(f"{file} changed while the case ran. Run it again.")
        self.provenance = self.provenance.model_copy(update={"files": self.provenance.files | files})


def changed_file(one: Mapping[str, str], other: Mapping[str, str | None]) -> str | None:
    """A worker loads some files only when they are needed, so only those that both know are compared."""
    return next((file for file, digest in one.items() if other.get(file, digest) != digest), None)


def fingerprint(case: Case) -> str:
    """A hash of all that decides a case's counts, but for the verifier's source, which has hashes of its own.

    Defaults are left out, so that a new key in a later release doesn't change it.
    """
    unrelated: dict[str, Any] = {"expect": True, "optional": True, "verifier": {"path", "plugin", "sha256"}}
    content = case.model_dump(exclude=unrelated, exclude_defaults=True)
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=_content).encode()).hexdigest()


def _content(value: object) -> object:
    """A checkpoint is known by what it holds, wherever it lies."""
    if not isinstance(value, Path):
        return repr(value)
    digests = {}
    for file in sorted(value.glob("*")) if value.is_dir() else [value]:
        if file.is_file():
            with file.open("rb") as content:
                digests[str(file.relative_to(value))] = hashlib.file_digest(content, "sha256").hexdigest()
    return digests


def settings_of(case: Case, suite: Suite, options: RunOptions, backend: str) -> CaseSettings:
    place, count = suite.places[case.name], strata(case)
    return CaseSettings(
        name=case.name,
        fingerprint=fingerprint(case),
        seed=options.seed,
        backend=backend,
        alpha=suite.alpha / len(suite.cases),
        shares=alpha_shares(),
        tolerance=case.tolerance,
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
        suite_file=str(place.file),
        suite_line=place.line,
        rerun=_rerun(case, suite, options),
    )


def _stratum_name(case: Case, stratum: int) -> str:
    """By what sets it apart from the others."""
    parameters = case.mix[stratum % len(case.mix)]
    varied = [
        name
        for name in Parameters._fields
        if any(value != getattr(parameters, name) for value in getattr(case, name))
    ]
    values = {name: getattr(parameters, name) for name in varied}
    in_use = {name: value for name, value in values.items() if value != Parameters._field_defaults[name]}
    settings = [f"{name} {_written(value)}" for name, value in (in_use or values).items()]
    names = [f"at {' and '.join(settings)}"] if varied else []
    if case.group > 1:
        names.append(f"for request {stratum % case.group + 1} of each group")
    return ", ".join(names)


def _written(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, default=to_jsonable_python)


def _rerun(case: Case, suite: Suite, options: RunOptions) -> str:
    words = list(options.command or ("draftaudit", str(suite.path)))
    words += [f"--case={case.name}"] if case.name.startswith("-") else ["--case", case.name]
    words += ["--seed", str(options.seed)]
    if options.trials is not None:
        words += ["--trials", str(options.trials)]
    if options.tolerance is not None:
        words += ["--tolerance", str(options.tolerance)]
    if options.backend != "auto":
        words += ["--backend", options.backend]
    return shlex.join(words)
