"""Makes a release, a wheel or a checkout into a folder that can be imported."""

import base64
import csv
import hashlib
import shutil
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import filelock
import remotezip
import yaml

from draftaudit import storage
from draftaudit.errors import SourceError
from draftaudit.sources.fetch import OpenWheel
from draftaudit.sources.source import Source
from draftaudit.sources.trees import CXX_SUFFIXES, LARGEST_FILE, Bundle, Release, Wheel, is_inside

PINS = storage.DATA / "kernels" / "wheels.yaml"
_CODE = (".py", *CXX_SUFFIXES)
_NEEDED = (*_CODE, ".json", ".jinja", "/METADATA", "/RECORD", "/entry_points.txt")
_GAP = 2**21  # bytes that are cheaper to read past than to skip with a new request


class EngineCode(NamedTuple):
    """Files that can be imported."""

    root: Path
    digests: Mapping[str, str]
    """The SHA-256 that each of these paths must have."""
    patched: Mapping[str, bytes]
    """What runs in place of these paths."""


def code_of(source: Source) -> EngineCode:
    """A checkout is used where it is. Patches stay in memory."""
    origin, patched = source.origin, {path: source.as_patched(path) for path in source.patched}
    if isinstance(origin.tree, Wheel):
        return unpack_file(origin.tree.file)._replace(patched=patched)
    if origin.release:
        return unpack_release(origin.release)._replace(patched=patched)
    if isinstance(origin.tree, Bundle) or not origin.root:
        raise SourceError(f"All of {origin.name} is needed, and can't be shipped. Run the case locally.")
    return EngineCode(origin.root, {}, patched)


def unpack_release(release: Release) -> EngineCode:
    """A wheel's RECORD has the hash of each of its files, so the pin is the hash of that."""

    def extract(folder: Path) -> None:
        wheel = OpenWheel(release)
        _extract(wheel.archive, wheel.read, folder)

    code = _unpacked(f"{release.name}-{release.version}", extract)
    found = hashlib.sha256(_record(code.root).read_bytes()).hexdigest()
    if found != (pinned := pin_of(release) or found):
        raise SourceError(
            f"The wheel of {release} in {code.root} differs from its pin, so it wasn't run: "
            f"the SHA-256 of its RECORD is {found}, and the pin says {pinned}."
        )
    return code


def unpack_file(file: Path) -> EngineCode:
    with zipfile.ZipFile(file) as wheel:
        listing = ascii([(member.filename, member.CRC) for member in wheel.infolist()])
        name = hashlib.sha256(listing.encode()).hexdigest()[:24]
        code = _unpacked(name, lambda folder: _extract(wheel, wheel.read, folder))
    return code._replace(digests={})  # the user's own, which may have been edited and zipped again


def pin_of(release: Release) -> str | None:
    return yaml.safe_load(PINS.read_text()).get(str(release))


def _unpacked(name: str, extract: Callable[[Path], None]) -> EngineCode:
    try:
        folder = storage.cache_folder("engines") / name
        with filelock.FileLock(folder.with_name(f"{name}.lock")):
            if not folder.is_dir():
                partial = folder.with_name(f"{name}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                extract(partial)
                partial.rename(folder)
        rows = csv.reader(_record(folder).read_text().splitlines())
    except OSError as error:
        raise SourceError(
            f"Can't unpack {name}: {error}. DRAFTAUDIT_CACHE can name another folder."
        ) from None
    digests = {
        path: base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "==").hex()
        for path, digest, _ in rows
        if path.endswith(_CODE)
    }
    return EngineCode(folder, digests, {})


def _record(folder: Path) -> Path:
    if not (records := sorted(folder.glob("*.dist-info/RECORD"))):
        raise SourceError(f"{folder} has no RECORD, so it isn't a whole wheel. Delete it, and try again.")
    return records[0]


def _extract(wheel: zipfile.ZipFile, read: Callable[[str], bytes], folder: Path) -> None:
    members = [
        member
        for member in sorted(wheel.infolist(), key=lambda member: member.header_offset)
        if member.filename.endswith(_NEEDED)
        and is_inside(member.filename)
        and member.file_size <= LARGEST_FILE
    ]
    if isinstance(wheel, remotezip.RemoteZip):
        wheel.fp.set_position_to_size(_runs(wheel, members))
    for member in members:
        file = folder / member.filename
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(read(member.filename))


def _runs(wheel: zipfile.ZipFile, members: list[zipfile.ZipInfo]) -> dict[int, int]:
    """From each member, the bytes to the end of its neighbours, so that thousands take a few requests."""
    starts = sorted(member.header_offset for member in wheel.infolist())
    ends = dict(zip(starts, [*starts[1:], wheel.start_dir], strict=True))
    sizes, following, end = {}, 2**63, 0
    for start in (member.header_offset for member in reversed(members)):
        end = ends[start] if following - ends[start] > _GAP else end
        sizes[start], following = end - start, start
    return sizes
