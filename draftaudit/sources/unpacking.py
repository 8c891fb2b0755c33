"""Makes a release, a wheel or a checkout into a folder from which a whole engine can be imported."""

import hashlib
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from draftaudit import storage
from draftaudit.errors import SourceError
from draftaudit.sources import pins
from draftaudit.sources.cache import CachedWheel, intact_content, unwritable
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Bundle, Release, Wheel, needed_members


class EngineCode(NamedTuple):
    """Says where a whole engine's files are, and how they are patched and checked when imported."""

    root: Path
    digests: Mapping[str, str]
    """The SHA-256 that each file must have. It is empty for the user's own code, which has no pin."""
    patched: Mapping[str, bytes]
    """The content that runs in place of each patched file."""


def code_of(source: Source) -> EngineCode:
    """Return the source as a folder. A checkout is used where it is, and patches stay in memory."""
    origin, patched = source.origin, {path: source.as_patched(path) for path in source.patched}
    if isinstance(origin.tree, Wheel):
        return EngineCode(unpack_file(origin.tree.file), {}, patched)
    if isinstance(origin.tree, CachedWheel):
        root = origin.tree.unpacked()
        if not source.record:
            raise SourceError(f"The wheel of {origin.name} has no RECORD, so its files can't be checked.")
        return EngineCode(root, source.recorded_digests, patched)
    if isinstance(origin.tree, Bundle) or not origin.root:
        raise SourceError(f"All of {origin.name} is needed, and can't be shipped. Run the case locally.")
    return EngineCode(origin.root, {}, patched)


def unpack_release(release: Release) -> EngineCode:
    """Return all of a published release, checked against the pin that comes with draftaudit."""
    origin = Origin(CachedWheel(release), f"{release.name} {release.version}", release=release)
    return code_of(Source(origin, [pins.shipped(release)]))


def unpack_file(file: Path) -> Path:
    """Return a folder of the cache that holds the files of a wheel on this machine."""
    try:
        with zipfile.ZipFile(file) as wheel:
            checksums = {path: member.CRC for path, member in needed_members(wheel).items()}
            folder = storage.cache_folder("engines") / hashlib.sha256(ascii(checksums).encode()).hexdigest()
            for path, checksum in checksums.items():
                if intact_content(folder / path, checksum) is None:
                    storage.write_atomically(folder / path, wheel.read(path))
    except OSError as error:
        raise unwritable(error) from None
    return folder
