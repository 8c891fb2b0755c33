"""Downloads a whole wheel of a tool, and opens it only if its SHA-256 is pinned."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from draftaudit.errors import SourceError
from draftaudit.sources.trees import Release


@contextmanager
def pinned_wheel(
    release: str, pins: Sequence[str], scratch: Path, for_this_python: bool = False
) -> Iterator[zipfile.ZipFile]:
    """Open a release's wheel: the one for Linux on x86-64, or else the one that this Python can import."""
    from draftaudit.sources.fetch import download

    with tempfile.TemporaryFile(dir=scratch) as file:
        with _progress(release) as progressed:
            download(Release.parse(release), file, progressed, for_this_python)
        file.seek(0)
        if (found := hashlib.file_digest(file, "sha256").hexdigest()) not in pins:
            raise SourceError(
                f"The wheel of {release} differs from its pin, so it wasn't run: "
                f"its SHA-256 is {found}, and the pin says {' or '.join(pins)}."
            )
        with zipfile.ZipFile(file) as wheel:
            yield wheel


@contextmanager
def _progress(release: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a download's progress on the parent process's terminal, as a worker's output goes to a log."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    links = (Path(f"/proc/{process}/fd/2") for process in (os.getpid(), os.getppid()))
    outputs = (str(link.readlink()) for link in links if os.access(link, os.W_OK))  # another user's is closed
    usable = (name for name in outputs if name.startswith(("/dev/pts/", "/dev/tty")))
    with (
        os.fdopen(os.open(next(usable, os.devnull), os.O_WRONLY | os.O_NOCTTY), "w") as terminal,
        Progress("{task.description}", BarColumn(), DownloadColumn(), console=Console(file=terminal)) as bar,
    ):
        task = bar.add_task(f"Fetching {release}", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
