"""Writes a report's files, and reads report.json back."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from pydantic import ValidationError

from draftaudit.errors import AuditError, InputError
from draftaudit.report import stale
from draftaudit.report.junit import to_junit
from draftaudit.report.markdown import to_markdown
from draftaudit.report.model import Report
from draftaudit.report.omissions import from_doubts, with_omissions
from draftaudit.report.page import to_html
from draftaudit.report.replays import write_replays
from draftaudit.storage import read_at_most, write_atomically

LARGEST_REPORT = 2**29  # bytes: over ten thousand cases
_FEW = 50  # cases, up to which report.json is indented, and repeats what cases have in common
_REPEATED = ("files", "omissions")
"""The bulky keys of a verifier, which are the same for most cases."""


def to_json(report: Report) -> str:
    """Render the report as strict JSON. A case has every key, and a finding only those that it uses."""
    data = report.model_dump()
    entries = (*data["cases"], *data["carried_over"])
    for case, entry in zip((*report.cases, *report.carried_over), entries, strict=True):
        entry["checks"] = {name: found.model_dump(exclude_none=True) for name, found in case.checks.items()}
    if len(entries) <= _FEW:
        return json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    _refer_to_repeats(entries)
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False) + "\n"


def _refer_to_repeats(cases: Sequence[dict]) -> None:
    """Empty each bulky key that an earlier case has alike, and give that case's index under `KEY_as`."""
    first: dict[str, int] = {}
    for (number, case), key in product(enumerate(cases), _REPEATED):
        verifier = case["verifier"]
        if verifier[key] and (earlier := first.setdefault(repr(verifier[key]), number)) != number:
            verifier |= {key: type(verifier[key])(), f"{key}_as": earlier}


def _follow_references(data: dict) -> None:
    """Undo `_refer_to_repeats`."""
    cases = [*data["cases"], *data.get("carried_over", ())]
    for case, key in product(cases, _REPEATED):
        if (earlier := case["verifier"].get(f"{key}_as")) is not None:
            case["verifier"][key] = cases[earlier]["verifier"][key]


def write_reports(report: Report, folder: Path) -> None:
    """Write the reports into `folder`. No file of an earlier run stays beside a new one."""
    stale.set_aside(folder)
    contents = to_json(report), to_junit(report), to_markdown(report, folder), to_html(report, folder)
    for name, content in zip(stale.FILES, contents, strict=True):
        try:
            write_atomically(folder / name, content.encode(errors="replace"))
            stale.aside(folder / name).unlink(missing_ok=True)
            if name == stale.REPORT:
                write_replays(report, folder)
        except OSError as error:
            raise AuditError(
                f"can't write {folder / name}: {error.strerror}. Make room, or choose another folder."
            ) from None


def read_report(path: str | os.PathLike[str]) -> Report:
    """Read the report in a report.json, or in the folder that holds one."""
    path = Path(path)
    try:
        if path.is_dir():
            path = path / stale.REPORT
        data = json.loads(read_at_most(path, LARGEST_REPORT, "Give the report.json of a run."))
    except OSError as error:
        raise InputError(f"{path}: can't read this file: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this isn't JSON ({error}). Give the report.json of a run.") from None
    if isinstance(data, dict) and data.get("version", 1) != 1:
        raise InputError(f"{path}: this draftaudit reads reports of version 1 only. Upgrade it.")
    with suppress(LookupError, TypeError, AttributeError):  # it is no report, and the next step says why
        _follow_references(data)
    try:
        report = Report.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the whole file"
        raise InputError(
            f"{path}: this isn't a draftaudit report ({where}: {first['msg']}). Give a run's report.json."
        ) from None
    if "omissions" in data:
        return report
    # An earlier release said the same under other keys.
    return with_omissions(report, from_doubts(report.doubts)).model_copy(update={"doubts": report.doubts})
