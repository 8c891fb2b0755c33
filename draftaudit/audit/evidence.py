"""All that is known about one case: enough to judge it, to resume it, or to merge its shards."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from draftaudit.audit.options import WHOLE, Shard
from draftaudit.cases.schema import Case
from draftaudit.checks.finding import Finding, Record
from draftaudit.errors import SourceError
from draftaudit.report.model import Provenance
from draftaudit.simulate.chunks import Plan
from draftaudit.simulate.tally import Tally
from draftaudit.toy.law import Law


class Terms(Record):
    """What is asked of a case. It is all settled before the case runs."""

    name: str
    fingerprint: str
    seed: int
    backend: str
    alpha: float
    """The case's share."""
    tolerance: float
    expected_failures: tuple[str, ...]
    mode: str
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
    terms: Terms
    provenance: Provenance
    shard: Shard = WHOLE
    plan: Plan | None = None
    law: Law | None = None
    chunks: int = 0
    """How many of the shard's chunks are in the tally. They are added in their order."""
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0.0
    findings: dict[str, Finding] = field(default_factory=dict)
    """Those that don't come from the tally: of the studies, and of the checks that don't apply."""
    finished: bool = False
    error: str | None = None
    left_out: str | None = None

    def add_provenance(self, seen: Provenance) -> None:
        """Raises `SourceError` if this is another kernel than the one that has been counted."""
        if file := changed_file(self.provenance, seen):
            raise SourceError(f"{file} changed while the case ran. Run it again.")
        kernels = tuple(sorted({*self.provenance.kernels, *seen.kernels}))
        self.provenance = seen.model_copy(
            update={"files": self.provenance.files | seen.files, "kernels": kernels}
        )


def changed_file(one: Provenance, other: Provenance) -> str | None:
    """A worker loads some files only when they are needed, so only those that both know are compared."""
    return next((file for file, digest in one.files.items() if other.files.get(file, digest) != digest), None)


def fingerprint(case: Case) -> str:
    """A hash of all that decides a case's counts, but for the verifier's source, which has hashes of its own.

    Defaults are left out, so that a new key in a later release doesn't change it.
    """
    unrelated: dict[str, Any] = {"expect": True, "optional": True, "verifier": {"path", "sha256"}}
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
