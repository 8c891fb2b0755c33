"""Keeps a published wheel's files in the user's cache, and fetches those that are missing or damaged."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from draftaudit import storage
from draftaudit.errors import SourceError
from draftaudit.sources.trees import Release, needed_members, top_folders, with_folders

if TYPE_CHECKING:
    from draftaudit.sources.fetch import OpenWheel


class CachedWheel:
    """Reads a release's files from the cache, and fetches those that it lacks.

    The wheel's own checksums show damage, and the caller checks the pins.

    Every write is atomic, so reading takes no lock. `wanted` files come along with any other that has to be
    fetched, so that one run with a network is enough for all later ones.
    """

    def __init__(self, release: Release, wanted: Iterable[str] = ()) -> None:
        self._release = release
        self._wanted = tuple(wanted)
        self._wheel: OpenWheel | None = None
        try:
            self._folder = storage.cache_folder("engines") / f"{release.name}-{release.version}"
        except OSError as error:
            raise unwritable(error) from error
        self._listing = Path(f"{self._folder}.members")
        self._checksums = self._read_listing()
        if not self._checksums:
            self._fetch([])
        self._paths = with_folders(self._checksums)

    def has(self, path: str) -> bool:
        return path in self._paths

    def read(self, path: str) -> bytes:
        if (content := self._cached(path)) is None:
            self._fetch([path])
            content = self._cached(path)
        if content is None:
            raise SourceError(f"The wheel of {self._release} no longer has {path}.")
        return content

    def packages(self) -> set[str]:
        return top_folders(self._paths)

    def unpacked(self) -> Path:
        """Return a folder in which every file of the wheel is present and intact, so it can be imported."""
        if missing := self._missing(self._checksums):
            self._fetch(missing)
        return self._folder

    def _read_listing(self) -> dict[str, int]:
        return json.loads(storage.read_checked(self._listing) or "{}")

    def _cached(self, path: str) -> bytes | None:
        return intact_content(self._folder / path, self._checksums.get(path))

    def _missing(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if self._cached(path) is None]

    def _fetch(self, paths: list[str]) -> None:
        import filelock

        try:
            with filelock.FileLock(f"{self._folder}.lock"):
                self._checksums = self._read_listing()
                # Another run may have done the work while this one waited.
                if not self._checksums or self._missing(paths):
                    self._download(paths)
        except OSError as error:
            raise unwritable(error) from error

    def _download(self, paths: list[str]) -> None:
        from draftaudit.sources.fetch import OpenWheel

        wheel = self._wheel or OpenWheel(self._release)
        members: dict[str, zipfile.ZipInfo] = needed_members(wheel.archive)
        if not members:
            raise SourceError(f"The wheel of {self._release} holds no Python files.")
        self._checksums = {path: member.CRC for path, member in members.items()}
        # A wheel that had to be downloaded whole should never be downloaded again.
        wanted = members if wheel.downloaded else members.keys() & {*paths, *self._wanted}
        for path, content in wheel.read_all(self._missing(wanted)):
            storage.write_atomically(self._folder / path, content)
        storage.write_checked(self._listing, json.dumps(self._checksums).encode())
        self._wheel = None if wheel.downloaded else wheel


def intact_content(file: Path, checksum: int | None) -> bytes | None:
    """Return a cached file's content, or None if it is missing or differs from the wheel's CRC for it."""
    try:
        content = file.read_bytes()
    except OSError:
        return None
    return content if zlib.crc32(content) == checksum else None


def unwritable(error: OSError) -> SourceError:
    return SourceError(f"Can't write to the cache: {error}. DRAFTAUDIT_CACHE can name another folder.")
