"""Manages the folder of a run. From the moment that a run starts, nothing in it may pass for its result."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from draftaudit.errors import InputError
from draftaudit.report.stale import set_aside

COUNTS = "counts"
_KEPT_RUNS = 5


def unfinished(out: Path) -> Path:
    """Return the file that marks a run as unfinished. With it, some counts may be an earlier run's."""
    return out / COUNTS / "unfinished"


def interrupted_runs(out: Path) -> list[Path]:
    """Return the folders that keep the counts of unfinished runs, the oldest first."""
    folders = (folder for folder in (out / COUNTS).glob("interrupted-*") if _number(folder))
    return sorted(folders, key=_number)


def _number(folder: Path) -> int:
    digits = folder.name.rpartition("-")[2]
    return int(digits) if digits.isdecimal() else 0


@contextmanager
def claimed(out: Path, resume: bool = False) -> Iterator[bool]:
    """Lock the folder for one run, and set the last run's reports aside.

    If that run didn't finish and this one doesn't `resume` it, its counts move to where `--resume` can still
    find them. The value says whether any did.
    """
    with locked(out):
        set_aside(out)
        with _writing(out):
            kept = unfinished(out).exists() and not resume and _keep_counts(out)
            if (out / COUNTS).is_dir():
                unfinished(out).touch()
        yield kept


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keep other runs out of the folder. If it had to be made and stays empty, it is removed again."""
    with _writing(out):
        made = [folder for folder in (out, *out.parents) if not folder.exists()]
        out.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            made = []
            raise InputError(
                f"Another run is using {out}. Wait for it to end, or choose another --out.",
                code="input.folder-in-use",
            ) from None
        except OSError:  # some network file systems can't lock a folder
            pass
        yield
    finally:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
        os.close(descriptor)


def make_folder(out: Path, inside: str = "") -> None:
    """Make `out`, or the folder `inside` it, and raise `InputError` unless it can be written to."""
    with _writing(out):
        (out / inside).mkdir(parents=True, exist_ok=True)
        if not os.access(out / inside, os.W_OK):
            raise PermissionError(0, "Permission denied")


def _keep_counts(out: Path) -> bool:
    """Move the counts into a folder of their own, and return whether there were any."""
    files, earlier = list((out / COUNTS).glob("*.npz")), interrupted_runs(out)
    if not files:
        return False
    folder = out / COUNTS / f"interrupted-{_number(earlier[-1]) + 1 if earlier else 1}"
    folder.mkdir()
    for file in files:
        file.rename(folder / file.name)
    for oldest in [*earlier, folder][:-_KEPT_RUNS]:
        shutil.rmtree(oldest)
    return True


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Can't write to {out}: {error.strerror}. Choose another --out."
        raise InputError(message, code="input.unwritable") from None
