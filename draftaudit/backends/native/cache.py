"""Files on disk that are named for what they were made from. Runs may share them, and damage is noticed."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from draftaudit.errors import BackendError
from draftaudit.storage import cache_folder, write_atomically

_SEAL = hashlib.sha256().digest_size


class Entry(NamedTuple):
    path: Path
    """The file has a checksum after the content, which a loader of libraries ignores."""
    content: bytes


def fetch(key: object, suffix: str, make: Callable[[], bytes]) -> Entry:
    """The entry for `key`, whose repr must say all that the content depends on. It is made if need be."""
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:40] + suffix
    with contextlib.suppress(OSError):
        path = cache_folder("native") / name
        found = path.read_bytes()
        if found[-_SEAL:] == _seal(name, found[:-_SEAL]):
            return Entry(path, found[:-_SEAL])
    content = make()
    try:
        path = cache_folder("native") / name
        write_atomically(path, content + _seal(name, content))
    except OSError as error:
        raise BackendError(
            f"Can't save a compiled kernel: {error}. Make room, or point DRAFTAUDIT_CACHE at another folder."
        ) from None
    return Entry(path, content)


def _seal(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()
