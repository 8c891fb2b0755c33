"""Saves and loads evidence: one file a case, which `--resume` and `merge` read.

A file is a NumPy archive, whose checksums show damage. It holds a JSON `header`, the law and the tally.
"""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from pydantic import Field

from draftaudit.checks.finding import Finding, Record
from draftaudit.drivers.chunks import ChunkPlan
from draftaudit.drivers.reach import Reach
from draftaudit.drivers.tally import Breach, Exhibit, Tally
from draftaudit.errors import InputError
from draftaudit.omissions import Omission
from draftaudit.plan.options import Shard
from draftaudit.registry import CHECKS
from draftaudit.report.model import Provenance
from draftaudit.report.omissions import from_doubts
from draftaudit.run.evidence import CaseSettings, Evidence, Failure
from draftaudit.run.folder import COUNTS
from draftaudit.storage import write_atomically
from draftaudit.toy.law import Law

VERSION = 1


class Damaged(InputError):
    """Raised when a file of counts can't be read."""

    code = "input.damaged-counts"


class RunHeader(Record):
    """Identifies the run that a saved case belongs to."""

    suite: str
    alpha: float
    seed: int
    cases: tuple[str, ...] = ()
    """The names of the selected cases. They are saved for a shard only."""
    notes: tuple[str, ...]
    omissions: tuple[Omission, ...] = ()
    versions: dict[str, str]
    device: str
    plan: str | None = None
    """The SHA-256 of plan.json."""


class _CaseHeader(Record):
    version: int
    heading: RunHeader
    settings: CaseSettings = Field(alias="terms")
    provenance: Provenance
    shard: Shard
    plan: ChunkPlan | None
    first_context: int | None
    chunks: int
    totals: tuple[int, int, int, int]
    breach: Breach | None
    cut_short: bool
    exhibits: dict[str, Exhibit] = {}
    seconds: float
    findings: dict[str, Finding]
    finished: bool
    error: str | None
    error_code: str | None = None
    error_facts: dict[str, str | int] = {}
    traceback: str | None = None
    left_out: str | None
    reach: Reach = {}


_SHARED = _CaseHeader.model_fields.keys() & {field.name for field in fields(Evidence)} - {"settings", "error"}


def file_of(out: Path, case: str) -> Path:
    """Return the file of a case's counts. It is named by a hash, since a case's name may be anything."""
    return out / COUNTS / f"{hashlib.sha256(ascii(case).encode()).hexdigest()[:24]}.npz"


def save(path: Path, heading: RunHeader, evidence: Evidence) -> None:
    tally, law, error = evidence.tally, evidence.law, evidence.error
    header = _CaseHeader(
        version=VERSION,
        heading=heading,
        terms=evidence.settings,
        first_context=law.first if law else None,
        totals=(tally.trials, tally.rounds, tally.accepted, tally.scored_rounds),
        breach=tally.breach,
        cut_short=tally.cut_short,
        exhibits=tally.exhibits,
        error=error.message if error else None,
        error_code=error.code if error else None,
        error_facts=dict(error.facts) if error else {},
        traceback=error.traceback if error else None,
        **{name: getattr(evidence, name) for name in _SHARED},
    )
    arrays: dict = {f"tally.{name}": table for name, table in tally.tables.items()}
    if law:
        arrays |= {
            "probabilities": law.probabilities,
            "successor": law.successor,
            "ids": law.ids,
            "names": law.names,
        }
    content = io.BytesIO()
    np.savez(
        content,
        header=np.frombuffer(json.dumps(header.model_dump(by_alias=True)).encode(), np.uint8),
        **arrays,
    )
    write_atomically(path, content.getvalue())


def load(path: Path) -> tuple[RunHeader, Evidence]:
    later = f"{path}: a later release of draftaudit saved these counts. Upgrade to read them."
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
            if archive.zip.testzip():
                raise ValueError
            arrays = dict(archive)
        written = json.loads(arrays["header"].tobytes())
        if written["version"] > VERSION:
            raise InputError(later)
        written["heading"].setdefault("omissions", from_doubts(written["heading"].get("doubts", ())))
        header = _CaseHeader.model_validate(written)
        if not set(header.settings.shares) <= set(CHECKS):
            raise InputError(later)
        tables = {
            name.removeprefix("tally."): table for name, table in arrays.items() if name.startswith("tally.")
        }
        tally = Tally(*header.totals, tables, header.breach, header.cut_short, header.exhibits)
        evidence = Evidence(header.settings, tally=tally, **{name: getattr(header, name) for name in _SHARED})
        if header.error:
            evidence.error = Failure(header.error, header.error_code, header.error_facts, header.traceback)
        if (first := header.first_context) is not None:
            names = tuple(arrays["names"].tolist())
            evidence = replace(
                evidence, law=Law(arrays["probabilities"], arrays["successor"], first, arrays["ids"], names)
            )
    except (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise Damaged(f"{path}: these saved counts are damaged.") from None
    return header.heading, evidence
