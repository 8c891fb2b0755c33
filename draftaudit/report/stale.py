"""Sets an earlier run's reports aside. That is a run's first step, so nothing slow is imported here."""

from contextlib import suppress
from pathlib import Path

from draftaudit.errors import InputError

REPORT = "report.json"
FILES = (REPORT, "junit.xml", "summary.md", "report.html")


def aside(file: Path) -> Path:
    """Return the name for an earlier report. No pattern that finds reports, such as **/*.xml, matches it."""
    return file.with_name(f"{file.name}.previous")


def set_aside(out: Path) -> None:
    for name in FILES:
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                (out / name).replace(aside(out / name))
        except OSError as error:
            raise InputError(f"Can't write to {out}: {error.strerror}. Choose another --out.") from None
