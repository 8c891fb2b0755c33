"""Takes up the saved counts of an interrupted run, if they are of the same case, kernel, seed and backend."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from draftaudit.audit import saved
from draftaudit.audit.dispatch import Dispatcher
from draftaudit.audit.evidence import Evidence, changed_file
from draftaudit.cases.mistakes import shown
from draftaudit.errors import AuditError, InputError


def resumed(fresh: Evidence, out: Path, dispatcher: Dispatcher, note: Callable[[str], None]) -> Evidence:
    """`fresh` is the case as it would start. Raises `InputError` rather than mix counts that differ."""
    path = saved.file_of(out, fresh.terms.name)
    if not path.exists():
        return fresh
    try:
        _, earlier = saved.load(path)
    except saved.Damaged as damage:
        note(f"{damage} Case {shown(fresh.terms.name)} starts again.")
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
            raise InputError(f"{path}: case {shown(fresh.terms.name)} can't be resumed: {error}") from None
        difference = mismatch(earlier, replace(fresh, provenance=provenance))
    if difference:
        raise InputError(
            f"{path}: the saved counts of case {shown(fresh.terms.name)} are from {difference}. "
            "Run as before, or choose another --out, or leave out --resume to replace them."
        )
    return replace(earlier, terms=fresh.terms)


def mismatch(one: Evidence, other: Evidence) -> str | None:
    """What `one` is from, if its counts can't be added to those of `other`."""
    if one.terms.seed != other.terms.seed:
        return f"another seed, {one.terms.seed}"
    if one.terms.backend != other.terms.backend:
        return f"another backend, {one.terms.backend}"
    if one.terms.fingerprint != other.terms.fingerprint:
        return "another version of the case, or another number of trials"
    if file := changed_file(one.provenance, other.provenance):
        return f"another kernel: {file} differs"
    return None
