"""Measures a run's coverage, by comparing what its cases reached with the code of each source."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from draftaudit.cases.parts import VerifierSpec
from draftaudit.coverage.model import Coverage
from draftaudit.coverage.scope import measure
from draftaudit.drivers.reach import Reach, combined
from draftaudit.errors import AuditError, SourceError
from draftaudit.report.model import Provenance
from draftaudit.run.evidence import Evidence
from draftaudit.run.folder import COUNTS
from draftaudit.sources.source import Source
from draftaudit.storage import write_atomically
from draftaudit.verifiers import loading

_SAVED = TypeAdapter(tuple[Coverage, ...])


class CaseReach(NamedTuple):
    verifier: VerifierSpec
    provenance: Provenance
    reach: Reach
    in_the_loop: Reach = {}
    """An engine's own loop gives this in place of `reach`, as only a part of its code is watched."""

    @classmethod
    def of(cls, verifier: VerifierSpec, evidence: Evidence) -> "CaseReach":
        if evidence.reach and loading.adapter_class(verifier.adapter).driver.encloses_verifier:
            return cls(verifier, evidence.provenance, {}, evidence.reach)
        return cls(verifier, evidence.provenance, evidence.reach)


def coverage_of(cases: Iterable[CaseReach], note: Callable[[str], None]) -> tuple[Coverage, ...]:
    """Return the coverage of each source, even an empty one, in the order of the cases."""
    sources: dict[object, list[CaseReach]] = defaultdict(list)
    for case in cases:
        spec = case.verifier
        sources[spec.package or spec.path or spec.adapter, spec.plugin, spec.patches].append(case)
    return tuple(_measured(alike, note) for alike in sources.values())


def _measured(cases: list[CaseReach], note: Callable[[str], None]) -> Coverage:
    first = next((case for case in cases if case.reach), cases[0])
    label, reach = first.provenance.label, combined(case.reach for case in cases)
    in_the_loop = combined(case.in_the_loop for case in cases)
    files = {file: digest for case in cases if case.reach for file, digest in case.provenance.files.items()}
    try:
        return measure(label, python_texts(first.verifier, files) if reach else {}, reach, in_the_loop)
    except AuditError as error:
        note(f"The coverage of {label} wasn't measured: {error}")
        return Coverage(label=label, functions=())


def readable(verifier: VerifierSpec) -> Source:
    """Open the verifier's source only to read it. This process doesn't import torch, so it can't run it."""
    return Source(loading.locate(verifier, loading.adapter_class(verifier.adapter)), patches=verifier.patches)


def python_texts(verifier: VerifierSpec, files: Mapping[str, str]) -> dict[str, str]:
    """Return the patched text of each file of sampling code. `files` has their hashes from the run."""
    source, support = readable(verifier), loading.adapter_class(verifier.adapter).support_code
    sampling = (file for file in files if not any(part in file for part in support))
    texts = {file: source.read(file) for file in sampling if file.endswith(".py")}
    if changed := [file for file in texts if source.files[file] != files[file]]:
        raise SourceError(f"{changed[0]} has changed since it ran.")
    return texts


def save_coverage(shard: Path, coverage: tuple[Coverage, ...]) -> None:
    """Save a shard's coverage, so that the machine that merges the shards needn't have the source."""
    write_atomically(_file(shard), _SAVED.dump_json(coverage))


def merged_coverage(shards: Sequence[Path]) -> tuple[Coverage, ...]:
    """Add the shards' coverage. It is empty if a shard saved none, as those of the first release didn't."""
    try:
        saved = [_SAVED.validate_json(_file(shard).read_bytes()) for shard in shards]
    except (OSError, ValidationError):
        return ()
    return tuple(sum(parts[1:], parts[0]) for parts in zip(*saved, strict=False))


def _file(shard: Path) -> Path:
    return shard / COUNTS / "coverage.json"
