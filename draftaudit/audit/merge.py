"""Adds the counts of a run's shards, and judges them as one run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from draftaudit.audit import saved
from draftaudit.audit.evidence import Evidence
from draftaudit.audit.options import WHOLE
from draftaudit.audit.resume import mismatch
from draftaudit.audit.run import assemble, left_out
from draftaudit.audit.verdict import conclude
from draftaudit.cases.parsing.mistakes import shown
from draftaudit.errors import InputError
from draftaudit.report.model import Report


def merge(folders: Sequence[Path]) -> Report:
    """Each folder is the `--out` of one shard. Raises `InputError` unless they make exactly one whole run."""
    headings = [_heading(folder) for folder in folders]
    for folder, heading in zip(folders, headings, strict=True):
        if (heading.cases, heading.alpha) != (headings[0].cases, headings[0].alpha):
            raise InputError(f"{folder} and {folders[0]} ran different cases. Give the shards of one run.")
    merged = [_merge_case(name, folders) for name in headings[0].cases]
    return assemble(headings[0], (left_out(evidence) or conclude(evidence) for evidence in merged))


def _heading(folder: Path) -> saved.RunHeader:
    """That of the latest run, if the folder has served several."""
    files = sorted((folder / saved.FOLDER).glob("*.npz"), key=lambda file: file.stat().st_mtime)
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
    if one.shard.of != other.shard.of:
        return f"a run in {one.shard.of} shards, not {other.shard.of}"
    if one.plan and other.plan and one.plan != other.plan:
        return "a GPU with another amount of memory, which cut the trials into other chunks"
    return "another build of the verifier" if one.left_out != other.left_out and not one.error else None
