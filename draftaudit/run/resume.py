"""Takes up saved counts: those of an interrupted run, or the shards of a run to merge."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from draftaudit.cases.parsing.mistakes import shown
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.dispatch import Dispatcher
from draftaudit.faults.baseline import KnownFailures
from draftaudit.plan.fallback import through_the_loop
from draftaudit.plan.fingerprints import former_fingerprint
from draftaudit.plan.model import PlannedCase
from draftaudit.plan.options import WHOLE
from draftaudit.report.model import Provenance, Report
from draftaudit.run import saved
from draftaudit.run.coverage import merged_coverage
from draftaudit.run.evidence import Evidence, changed_file
from draftaudit.run.folder import COUNTS, interrupted_runs, unfinished
from draftaudit.run.verdict import assemble, outcome_of
from draftaudit.sources.trees import Folder


def as_it_was_counted(planned: PlannedCase, out: Path, tolerance: float | None) -> PlannedCase:
    """Return the case's fallback if that is what its saved counts are from, and otherwise the case."""
    path, fallback = saved.file_of(out, planned.case.name), through_the_loop(planned, tolerance)
    with suppress(saved.Damaged):  # `resumed` says so
        earlier = saved.load(path)[1] if fallback and path.exists() else None
        if fallback and earlier and earlier.provenance.adapter == fallback.case.verifier.adapter:
            return fallback.model_copy(update={"omissions": earlier.settings.omissions})
    return planned


def resumed(fresh: Evidence, out: Path, dispatcher: Dispatcher, note: Callable[[str], None]) -> Evidence:
    """Return the saved evidence that has got furthest with this case, or else `fresh`, its empty evidence.

    Raise `InputError` if the last run's counts are of something else, rather than replace them.
    """
    name, latest = fresh.settings.name, saved.file_of(out, fresh.settings.name)
    found = {}
    for path in (latest, *(folder / latest.name for folder in interrupted_runs(out))):
        try:
            if path.exists() and (evidence := saved.load(path)[1]).chunks:
                found[path] = evidence
        except saved.Damaged as damage:
            note(f"{damage} Case {shown(name)} goes without them.")
    refusal = None
    # What the last run finished stands. A server has no hash, and may have changed since an older run.
    for path in sorted(
        found, key=lambda path: (path != latest or not found[path].finished, -found[path].chunks)
    ):
        earlier = found[path]
        try:
            difference = _difference_from_now(earlier, fresh, dispatcher)
        except AuditError as error:
            raise InputError(f"{path}: case {shown(name)} can't be resumed: {error}") from None
        if not difference:
            settings = fresh.settings.model_copy(update={"shares": earlier.settings.shares})
            return replace(earlier, settings=settings)
        if path == latest:
            refusal = InputError(
                f"{path}: the saved counts of case {shown(name)} are from {difference}. "
                "Run as before, or choose another --out, or leave out --resume to replace them.",
                code="input.other-counts",
            )
    if refusal:
        raise refusal
    return fresh


def _difference_from_now(earlier: Evidence, fresh: Evidence, dispatcher: Dispatcher) -> str | None:
    """Say what the `earlier` counts are from, unless this run would count the very same."""
    if earlier.shard != fresh.shard:
        return f"another shard, {earlier.shard}"
    saved_as = earlier.settings.fingerprint
    if saved_as != fresh.settings.fingerprint and saved_as == former_fingerprint(dispatcher.case):
        fresh = replace(fresh, settings=fresh.settings.model_copy(update={"fingerprint": saved_as}))
    if difference := mismatch(earlier, fresh):
        return difference
    provenance = dispatcher.prepared.provenance
    # The counts may come from files that are loaded only once the verifier is called.
    now = dispatcher.submit("digests", tuple(earlier.provenance.files), slow=True).result()
    file = changed_file(earlier.provenance.files, now)
    return _another_file(file) or _another_kernel(earlier.provenance, provenance)


def mismatch(one: Evidence, other: Evidence) -> str | None:
    """Say what `one` is from, if its counts can't be added to those of `other`."""
    if one.settings.seed != other.settings.seed:
        return f"another seed, {one.settings.seed}"
    if one.settings.backend != other.settings.backend:
        return f"another backend, {one.settings.backend}"
    if one.settings.fingerprint != other.settings.fingerprint:
        return "another version of the case, or another number of trials"
    return _another_kernel(one.provenance, other.provenance)


def _another_kernel(one: Provenance, other: Provenance) -> str | None:
    if difference := _another_file(changed_file(one.files, other.files)):
        return difference
    strangers = one.files and other.files and one.files.keys().isdisjoint(other.files)
    if strangers or (one.identity and other.identity and one.identity != other.identity):
        imports = ", with other imports" if one.label == other.label else ""
        return f"another kernel: {one.label}{imports}"
    return None


def _another_file(file: str | None) -> str | None:
    return file and f"another kernel: {file} differs"


def merge(folders: Sequence[Path], baseline: KnownFailures | None = None) -> Report:
    """Judge the shards in these folders as one run. Raise `InputError` unless they make exactly one."""
    headings = [_heading(folder) for folder in folders]
    for folder, heading in zip(folders, headings, strict=True):
        if (heading.cases, heading.alpha) != (headings[0].cases, headings[0].alpha):
            raise InputError(f"{folder} and {folders[0]} ran different cases. Give the shards of one run.")
    merged = [_merge_case(name, folders) for name in headings[0].cases]
    for evidence in merged:
        if file := _edited(evidence.provenance):
            raise InputError(
                f"The shards of case {shown(evidence.settings.name)} are from {_another_file(file)} "
                f"in {evidence.provenance.root} now. Run them again."
            )
    baseline = baseline or KnownFailures()
    outcomes = (outcome_of(evidence, baseline) for evidence in merged)
    unselected = baseline.cases.keys() - headings[0].cases
    return assemble(headings[0], outcomes, baseline, merged_coverage(folders), unselected=unselected)


def _edited(counted: Provenance) -> str | None:
    """Return a file that has changed since it was counted, if this machine has the source."""
    if not counted.root:
        return None
    folder = Folder(Path(counted.root))
    now = {file: hashlib.sha256(folder.read(file)).hexdigest() for file in counted.files if folder.has(file)}
    return changed_file(counted.files, dict.fromkeys(counted.files) | now) if now else None


def _heading(folder: Path) -> saved.RunHeader:
    """Return the header of the folder's latest run."""
    if unfinished(folder).exists():
        raise InputError(f"{folder} hasn't finished its last run. Run that shard with --resume.")
    files = sorted((folder / COUNTS).glob("*.npz"), key=lambda file: file.stat().st_mtime)
    heading = saved.load(files[-1])[0] if files else None
    if not heading or not heading.cases:
        raise InputError(f"{folder} holds no shard. Give the --out folders of runs with --shard.")
    return heading


def _merge_case(name: str, folders: Sequence[Path]) -> Evidence:
    shards: dict[int, tuple[Path, Evidence]] = {}
    for folder in folders:
        path = saved.file_of(folder, name)
        evidence = saved.load(path)[1] if path.exists() else None
        if not evidence or not evidence.finished:
            raise InputError(f"{folder} hasn't finished case {shown(name)}. Run that shard with --resume.")
        for other_folder, other in shards.values():
            if difference := _difference(evidence, other):
                raise InputError(
                    f"{folder} doesn't go with {other_folder}: its case {shown(name)} is from {difference}."
                )
        if evidence.shard.number in shards:
            raise InputError(
                f"{folder} and {shards[evidence.shard.number][0]} overlap: both hold shard {evidence.shard}. "
                "Give each shard once."
            )
        shards[evidence.shard.number] = folder, evidence
    parts = [evidence for _, (_, evidence) in sorted(shards.items())]
    count = parts[0].shard.of
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if number not in shards]:
        raise InputError(f"There is a gap: no folder holds shard {', '.join(missing)}. Give all {count}.")
    whole = replace(parts[0], shard=WHOLE)
    for part in parts[1:]:
        whole.tally += part.tally
        whole.seconds += part.seconds
        whole.error = whole.error or part.error
        whole.add_provenance(part.provenance)
    return whole


def _difference(one: Evidence, other: Evidence) -> str | None:
    if difference := mismatch(one, other):
        return difference
    if one.settings.shares != other.settings.shares:
        return "a release of draftaudit that has other checks"
    if one.shard.of != other.shard.of:
        return f"a run in {one.shard.of} shards, not {other.shard.of}"
    if one.plan and other.plan and one.plan != other.plan:
        return "a GPU with another amount of memory, which cut the trials into other chunks"
    return "another build of the verifier" if one.left_out != other.left_out and not one.error else None
