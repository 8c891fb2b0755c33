"""Writes a report's files, and reads report.json back."""

import json
import os
from pathlib import Path

import jinja2
from pydantic import ValidationError

from draftaudit.errors import AuditError, InputError
from draftaudit.report import charts, coverage, stale, text
from draftaudit.report.answers import answer
from draftaudit.report.junit import to_junit
from draftaudit.report.markdown import to_markdown
from draftaudit.report.model import Report
from draftaudit.report.omissions import from_doubts, with_omissions
from draftaudit.storage import read_at_most, write_atomically

LARGEST_REPORT = 2**29  # bytes: over ten thousand cases
_PLOTTED = 200  # cases, whose plots take some 40 kB each


def to_html(report: Report) -> str:
    """Render the report as one HTML file, which loads nothing and runs no script."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("draftaudit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(text=text, charts=charts, coverage=coverage)
    return environment.get_template("report.html").render(
        report=report, answer=answer(report), plotted=_PLOTTED
    )


def _printable(value: object) -> object:
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return "\n".join(map(text.printable, value.split("\n")))
    return value


def to_json(report: Report) -> str:
    """Render the report as strict JSON. A case has every key, and a finding only those that it uses."""
    data = report.model_dump()
    entries = (*data["cases"], *data["carried_over"])
    for case, entry in zip((*report.cases, *report.carried_over), entries, strict=True):
        entry["checks"] = {name: found.model_dump(exclude_none=True) for name, found in case.checks.items()}
    return json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


RENDERERS = dict(zip(stale.FILES, (to_json, to_junit, to_markdown, to_html), strict=True))


def write_reports(report: Report, folder: Path) -> None:
    """Write each of `RENDERERS` into `folder`. No file of an earlier run stays beside a new one."""
    stale.set_aside(folder)
    for name, render in RENDERERS.items():
        content = render(report).encode(errors="replace")
        try:
            write_atomically(folder / name, content)
            stale.aside(folder / name).unlink(missing_ok=True)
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
