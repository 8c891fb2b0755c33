"""Says where draftaudit keeps files, and writes them so that a kill or damage can't go unnoticed."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

import platformdirs

from draftaudit.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# The wheel carries the data folders inside the package; a checkout has them beside it.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def cache_folder(name: str) -> Path:
    """Return a folder of the user's cache, which `DRAFTAUDIT_CACHE` can move. Runs may share it."""
    root = os.environ.get("DRAFTAUDIT_CACHE") or platformdirs.user_cache_path("draftaudit")
    folder = Path(root).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached_folder(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """Return the cache's folder `kind/key`. If it isn't there, have `fill` write into an empty one first.

    Only one process fills it, and it appears whole or not at all.
    """
    import filelock  # slow to import, and `--help` imports this file

    folder = cache_folder(kind) / key
    with filelock.FileLock(folder.with_name(f"{key}.lock")):
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=folder.parent, prefix="partial-") as staging:
                (partial := Path(staging, "folder")).mkdir()
                fill(partial)
                partial.rename(folder)
    return folder


def read_at_most(path: Path, limit: int, advice: str) -> bytes:
    """Return a file's content. If it has more than `limit` bytes, raise `InputError` with the advice."""
    with path.open("rb") as file:
        # A pipe has no size to ask for.
        content = None if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
    if content is None or len(content) > limit:
        message = f"{path}: this file is over the limit of {limit // 2**20:,} MiB. {advice}"
        raise InputError(message, code="input.too-large", limit=limit)
    return content


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_checked(path: Path, content: bytes) -> None:
    """Write an entry of the cache together with its checksum, for `read_checked`."""
    write_atomically(path, hashlib.sha256(content).digest() + content)


def read_checked(path: Path) -> bytes | None:
    """Return what `write_checked` wrote, or None if the entry is missing or damaged."""
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum, content = entry[:32], entry[32:]
    return content if hashlib.sha256(content).digest() == checksum else None
