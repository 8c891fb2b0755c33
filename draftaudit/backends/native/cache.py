"""Keeps files that are named for what they were made from. Runs may share them, and damage is noticed."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import filelock

from draftaudit.errors import BackendError
from draftaudit.storage import cache_folder, write_atomically

_SEAL = hashlib.sha256().digest_size


class Entry(NamedTuple):
    path: Path
    """The file has a checksum after the content, which a loader of libraries ignores."""
    content: bytes


def fetch(key: object, suffix: str, make: Callable[[], bytes]) -> Entry:
    """Return the entry for `key`, and make it if need be. The key's repr must say all that it depends on."""
    if found := find(key, suffix):
        return found
    with contextlib.ExitStack() as stack:
        # Workers often need a kernel at the same moment. One makes it, and the others wait for that.
        with contextlib.suppress(OSError):  # `store` says what is wrong with the folder
            stack.enter_context(filelock.FileLock(cache_folder("locks") / _name(key, suffix)))
        return find(key, suffix) or store(key, suffix, make())


def find(key: object, suffix: str) -> Entry | None:
    """Return the entry for `key`, unless it is missing or damaged."""
    name = _name(key, suffix)
    with contextlib.suppress(OSError):
        path = cache_folder("native") / name
        found = path.read_bytes()
        if found[-_SEAL:] == _seal(name, found[:-_SEAL]):
            return Entry(path, found[:-_SEAL])
    return None


def store(key: object, suffix: str, content: bytes) -> Entry:
    name = _name(key, suffix)
    try:
        path = cache_folder("native") / name
        write_atomically(path, content + _seal(name, content))
    except OSError as error:
        raise BackendError(
            f"Can't save a compiled kernel: {error}. Make room, or point DRAFTAUDIT_CACHE at another folder.",
            code="backend.cache",
        ) from None
    return Entry(path, content)


def _name(key: object, suffix: str) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:40] + suffix


def _seal(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()
