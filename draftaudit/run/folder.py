"""The folder of a run. From the moment that the run starts, nothing in it may pass for its result."""

from pathlib import Path

from draftaudit.errors import InputError
from draftaudit.report.stale import set_aside

COUNTS = "counts"


def unfinished(out: Path) -> Path:
    """While this file is there, some of the counts may be those of an earlier run."""
    return out / COUNTS / "unfinished"


def claim(out: Path) -> None:
    """Counts are kept, since the run may go on from them, or never get to replace them."""
    set_aside(out)
    try:
        if (out / COUNTS).is_dir():
            unfinished(out).touch()
    except OSError as error:
        raise InputError(f"Can't write to {out}: {error.strerror}. Choose another --out.") from None
