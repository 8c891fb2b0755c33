"""Shows a report on GitHub Actions: a step summary, and annotations on the lines at fault."""

import linecache
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from draftaudit.report import text
from draftaudit.report.markdown import to_markdown
from draftaudit.report.model import CaseResult, Report


def publish(report: Report, out: Path = Path()) -> None:
    """Write the step summary and the annotations. Outside GitHub Actions, this does nothing."""
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("a", encoding="utf-8") as file:
                file.write(f"\n{to_markdown(report, out)}")
        except OSError as error:
            print(
                text.for_log(f"can't add to the step summary, {summary}: {error.strerror}"), file=sys.stderr
            )
    if os.environ.get("GITHUB_ACTIONS") == "true":
        workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
        for omission in report.omissions:
            if omission.cause == "failed" or omission.kind == "verifier":
                level = "error" if omission.cause == "failed" else "warning"
                said = _data(text.for_log(text.omission(omission)))
                print(f"::{level} title=draftaudit::{said}", flush=True)
        for case in text.worst_first(report):
            if not case.as_expected:
                print(_annotation(case, workspace), flush=True)


def _annotation(case: CaseResult, workspace: Path) -> str:
    properties = {}
    for path, line in _places(case):
        if path.is_relative_to(workspace):
            properties = {"file": path.relative_to(workspace).as_posix(), "line": str(line)}
            break
    properties["title"] = f"draftaudit {text.outcome(case).upper()} {case.name}"
    listed = ",".join(
        f"{key}={_data(text.for_log(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{'notice' if case.known else 'error'} {listed}::{_data(text.explained(case))}"


def _places(case: CaseResult) -> Iterator[tuple[Path, int]]:
    """Yield lines to annotate, the most telling first. A patched file's lines aren't the checkout's."""
    if case.verifier.root and text.outcome(case) == "fail":
        for finding in case.checks.values():
            frames = finding.witness.frames if finding.witness else ()
            for source in (finding.source, *frames):
                if source and finding.status == "fail" and source.file not in case.verifier.patched:
                    yield Path(case.verifier.root, source.file).resolve(), source.line
        if len(case.verifier.files) == 1 and not case.verifier.patched:
            path = Path(case.verifier.root, *case.verifier.files).resolve()
            yield path, _first_kernel(path, case.verifier.kernels)
    yield Path(case.suite_file).resolve(), case.suite_line


def _first_kernel(path: Path, kernels: Sequence[str]) -> int:
    """Return the line that defines the first of the kernels launched, or else the file's first."""
    starts = tuple(f"def {kernel}(" for kernel in kernels)
    lines = enumerate(linecache.getlines(str(path)), 1)
    return next((number for number, line in lines if line.lstrip().startswith(starts)), 1)


def _data(words: str) -> str:
    return words.replace("%", "%25").replace("\n", "%0A")
