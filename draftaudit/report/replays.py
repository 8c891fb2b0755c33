"""Writes the suites that replay a run's counterexamples, into the folder `replays` beside its reports."""

import hashlib
import re
from pathlib import Path

from draftaudit.checks.finding import Counterexample
from draftaudit.report.model import Report
from draftaudit.storage import write_atomically

_FOLDER = "replays"
_NAME = re.compile(r"[\w-]+-[0-9a-f]{8}\.yaml")


def replay_file(out: Path, example: Counterexample) -> Path:
    """Return where the suite of a counterexample lies, for reports in the folder `out`."""
    digest = hashlib.sha256(example.suite.encode(errors="replace")).hexdigest()[:8]
    kind = re.sub(r"[^\w-]", "-", example.code.rpartition(".")[2], flags=re.ASCII)
    return out / _FOLDER / f"{kind}-{digest}.yaml"


def write_replays(report: Report, out: Path) -> None:
    """Write a suite for each counterexample, and remove those that an earlier run wrote."""
    for path in (out / _FOLDER).glob("*.yaml"):
        if _NAME.fullmatch(path.name):
            path.unlink()
    for case in report.cases:
        for example in case.counterexamples:
            if example.suite:
                write_atomically(replay_file(out, example), example.suite)
