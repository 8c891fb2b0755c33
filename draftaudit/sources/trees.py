"""Reads an engine's files from a folder, a wheel or a shipment. None of them is ever written to."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from draftaudit.errors import InputError, SourceError

LARGEST_FILE = 32 * 2**20
CXX_SUFFIXES = (".cu", ".cuh", ".cc", ".cpp", ".h", ".hpp", ".inc", ".inl")
_NEEDED = (".py", *CXX_SUFFIXES, ".json", ".jinja", "/METADATA", "/RECORD", "/entry_points.txt")
_RELEASE = re.compile(r"([A-Za-z0-9][\w.-]*)\s*==\s*(\d[\w.+!-]*)", re.ASCII)


class Release(NamedTuple):
    name: str
    version: str

    @classmethod
    def parse(cls, text: str) -> "Release":
        match = _RELEASE.fullmatch(text.strip())
        if not match:
            raise InputError(f"The package {text!r} must be NAME==VERSION, such as vllm==0.32.0.")
        return cls(re.sub(r"[-_.]+", "-", match[1]).lower(), match[2])

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


class Tree(Protocol):
    """Gives access to a set of files. Paths are relative, with forward slashes, and pass `is_inside`."""

    def has(self, path: str) -> bool:
        """Return whether there is such a file or, if `path` ends in a slash, such a folder."""

    def read(self, path: str) -> bytes: ...

    def packages(self) -> set[str]:
        """Return the names of the folders at the top."""


def is_inside(path: str) -> bool:
    """Return whether a path from a wheel or a suite stays in its folder, on any system."""
    return not re.search(r"[\\:\0]", path) and not {"", ".", ".."} & set(path.split("/"))


def with_folders(files: Iterable[str]) -> set[str]:
    """Return these files, and every folder that holds one."""
    paths = set(files)
    for folder in {path.rpartition("/")[0] for path in paths}:
        while folder:
            paths.add(f"{folder}/")
            folder = folder.rpartition("/")[0]
    return paths


def top_folders(paths: Iterable[str]) -> set[str]:
    return {path.partition("/")[0] for path in paths if "/" in path}


def needed_members(wheel: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Return the members of a wheel that an audit may import, compile or read. Compiled libraries aren't."""
    return {
        member.filename: member
        for member in wheel.infolist()
        if member.filename.endswith(_NEEDED)
        and is_inside(member.filename)
        and member.file_size <= LARGEST_FILE
    }


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def has(self, path: str) -> bool:
        return (self.root / path).is_dir() if path.endswith("/") else (self.root / path).is_file()

    def read(self, path: str) -> bytes:
        try:
            return (self.root / path).read_bytes()
        except OSError as error:
            raise SourceError(f"Can't read {self.root / path}: {error.strerror}.") from error

    def packages(self) -> set[str]:
        return {folder.name for folder in self.root.glob("*/")}

    def python_files(self, package: str) -> list[str]:
        return [file.relative_to(self.root).as_posix() for file in (self.root / package).rglob("*.py")]


class Wheel:
    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            with zipfile.ZipFile(file) as wheel:
                self._paths = with_folders(needed_members(wheel))
        except (OSError, zipfile.BadZipFile) as error:
            raise SourceError(f"{file} is not a wheel that can be read: {error}.") from error

    def has(self, path: str) -> bool:
        return path in self._paths

    def read(self, path: str) -> bytes:
        try:
            with zipfile.ZipFile(self.file) as wheel:
                return wheel.read(path)
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            raise SourceError(f"Can't read {path} from {self.file}: {error}.") from error

    def packages(self) -> set[str]:
        return top_folders(self._paths)


class Bundle:
    """Holds the files that another machine shipped. `paths` may name more files than came along."""

    def __init__(self, files: Mapping[str, bytes], paths: Iterable[str] = ()) -> None:
        self.files = files
        self._paths = with_folders(files) | set(paths)

    def has(self, path: str) -> bool:
        return path in self._paths

    def read(self, path: str) -> bytes:
        if path not in self.files:
            raise SourceError(f"{path} is needed, but wasn't shipped to this machine. Run the case locally.")
        return self.files[path]

    def packages(self) -> set[str]:
        return top_folders(self._paths)


class Overlay:
    """Lays the Python files of a plug-in over those of an engine."""

    def __init__(self, engine: Tree, plugin: Tree, files: Iterable[str]) -> None:
        self._engine, self._plugin = engine, plugin
        self._paths = with_folders(files)

    def has(self, path: str) -> bool:
        return path in self._paths or self._engine.has(path)

    def read(self, path: str) -> bytes:
        return (self._plugin if path in self._paths else self._engine).read(path)

    def packages(self) -> set[str]:
        return self._engine.packages() | top_folders(self._paths)
