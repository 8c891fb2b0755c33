"""Takes up saved counts: those of an interrupted run, or the shards of a run to merge."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from draftaudit.audit import saved
from draftaudit.audit.evidence import Evidence, changed_file
from draftaudit.cases.parsing.mistakes import shown
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.dispatch import Dispatcher


def resumed(fresh: Evidence, out: Path, dispatcher: Dispatcher, note: Callable[[str], None]) -> Evidence:
    """`fresh` is the case as it would start. Raises `InputError` rather than mix counts that differ."""
    path = saved.file_of(out, fresh.settings.name)
    if not path.exists():
        return fresh
    try:
        _, earlier = saved.load(path)
    except saved.Damaged as damage:
        note(f"{damage} Case {shown(fresh.settings.name)} starts again.")
        return fresh
    if not earlier.chunks:
        return fresh
    difference = mismatch(earlier, fresh)
    if earlier.shard != fresh.shard:
        difference = f"another shard, {earlier.shard}"
    if not difference:
        try:
            provenance = dispatcher.prepared.provenance
        except AuditError as error:
            raise InputError(f"{path}: case {shown(fresh.settings.name)} can't be resumed: {error}") from None
        difference = mismatch(earlier, replace(fresh, provenance=provenance))
    if difference:
        raise InputError(
            f"{path}: the saved counts of case {shown(fresh.settings.name)} are from {difference}. "
            "Run as before, or choose another --out, or leave out --resume to replace them."
        )
    return replace(earlier, settings=fresh.settings)


def mismatch(one: Evidence, other: Evidence) -> str | None:
    """What `one` is from, if its counts can't be added to those of `other`."""
    if one.settings.seed != other.settings.seed:
        return f"another seed, {one.settings.seed}"
    if one.settings.backend != other.settings.backend:
        return f"another backend, {one.settings.backend}"
    if one.settings.fingerprint != other.settings.fingerprint:
        return "another version of the case, or another number of trials"
    if file := changed_file(one.provenance, other.provenance):
        return f"another kernel: {file} differs"
    return None
