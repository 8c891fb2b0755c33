"""A published wheel's source files, kept in the user's cache and fetched when they aren't there."""

import json
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from draftaudit import storage
from draftaudit.errors import SourceError
from draftaudit.sources.trees import Release, code_members, top_folders, with_folders

if TYPE_CHECKING:
    from draftaudit.sources.fetch import OpenWheel


class CachedWheel:
    """A `Tree`. The wheel's own checksums show when an entry is damaged; pins are the caller's to check.

    Every write is atomic, so reading takes no lock. `wanted` files come along with any other that has to be
    fetched, so that one run with a network is enough for all later ones.
    """

    def __init__(self, release: Release, wanted: Iterable[str] = ()) -> None:
        self._release = release
        self._wanted = tuple(wanted)
        self._wheel: OpenWheel | None = None
        try:
            self._folder = storage.cache_folder("sources") / f"{release.name}-{release.version}"
        except OSError as error:
            raise _unwritable(error) from error
        self._checksums = self._listing()
        if not self._checksums:
            self._fetch()
        self._paths = with_folders(self._checksums)

    def has(self, path: str) -> bool:
        return path in self._paths

    def read(self, path: str) -> bytes:
        if (content := self._cached(path)) is None:
            self._fetch(path)
            content = self._cached(path)
        if content is None:
            raise SourceError(f"The wheel of {self._release} no longer has {path}.")
        return content

    def packages(self) -> set[str]:
        return top_folders(self._paths)

    def _listing(self) -> dict[str, int]:
        try:
            checksum, _, listing = (self._folder / "members").read_bytes().partition(b"\n")
        except OSError:
            return {}
        return json.loads(listing) if checksum == b"%d" % zlib.crc32(listing) else {}

    def _cached(self, path: str) -> bytes | None:
        try:
            content = (self._folder / "files" / path).read_bytes()
        except OSError:
            return None
        return content if zlib.crc32(content) == self._checksums.get(path) else None

    def _fetch(self, *paths: str) -> None:
        import filelock

        try:
            self._folder.mkdir(exist_ok=True)
            with filelock.FileLock(self._folder / "lock"):
                self._checksums = self._listing()
                # Another run may have done the work while this one waited.
                if not self._checksums or any(self._cached(path) is None for path in paths):
                    self._download(paths)
        except OSError as error:
            raise _unwritable(error) from error

    def _download(self, paths: tuple[str, ...]) -> None:
        from draftaudit.sources.fetch import OpenWheel

        wheel = self._wheel or OpenWheel(self._release)
        members = code_members(wheel.archive)
        if not members:
            raise SourceError(f"The wheel of {self._release} holds no Python files.")
        self._checksums = {path: member.CRC for path, member in members.items()}
        # A wheel that had to be downloaded whole should never be downloaded again.
        for path in members if wheel.downloaded else (*paths, *self._wanted):
            if path in members and self._cached(path) is None:
                storage.write_atomically(self._folder / "files" / path, wheel.read(path))
        listing = json.dumps(self._checksums).encode()
        storage.write_atomically(self._folder / "members", b"%d\n%s" % (zlib.crc32(listing), listing))
        self._wheel = None if wheel.downloaded else wheel


def _unwritable(error: OSError) -> SourceError:
    return SourceError(f"Can't write to the cache: {error}. DRAFTAUDIT_CACHE can name another folder.")
