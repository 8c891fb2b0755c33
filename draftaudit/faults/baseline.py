"""Tells the failures that an earlier report had from those that are new."""

import re
from pathlib import Path

from draftaudit.report import stale
from draftaudit.report.files import read_report
from draftaudit.report.model import CaseResult


class KnownFailures:
    """The cases of a baseline. Without one, nothing is known."""

    def __init__(self, path: Path | None = None, out: Path | None = None) -> None:
        """`out` is the folder of this run, where `path` may name the report that it has set aside."""
        self.name = str(path) if path else None
        self.cases: dict[str, CaseResult] = {}
        self._inherited = False
        if path is None:
            return
        file = path / stale.REPORT if path.is_dir() else path
        replaced = out is not None and file.resolve() == (out / stale.REPORT).resolve()
        report = read_report(stale.aside(file) if replaced and stale.aside(file).exists() else file)
        self.cases = {case.name: case for case in report.cases}
        # Otherwise a new failure would become a known one by running the same command twice.
        self._inherited = replaced and report.baseline is not None

    def marked(self, result: CaseResult) -> CaseResult:
        """A failure can leave other checks with no answer. That is known too, if the baseline had it."""
        was = self.cases.get(result.name)
        if not was or result.expected_failures:
            return result
        earlier = was.known_failures if self._inherited else was.failures
        if not (known := tuple(name for name in result.failures if name in earlier)):
            return result
        nothing_new = (
            len(known) == len(result.failures)
            and _blemishes(result) <= _blemishes(was)
            and (not result.error or _gist(result.error) == _gist(was.error))
            and (was.known or not self._inherited or (_blemishes(result) == set(known) and not result.error))
        )
        return result.model_copy(update={"known": nothing_new, "known_failures": known})


def _blemishes(case: CaseResult) -> set[str]:
    return {name for name, finding in case.findings.items() if finding.status in ("fail", "inconclusive")}


def _gist(error: str | None) -> str:
    """Lines move when a file is edited."""
    return re.sub(r"\d+", "", error or "")
