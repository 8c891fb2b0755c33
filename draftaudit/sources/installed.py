"""Hashes the installed packages that a user's code imports, so that counts of another build aren't reused."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from importlib.machinery import ModuleSpec
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from draftaudit.sources.layout import imported_names
from draftaudit.sources.project import is_installed, is_shared
from draftaudit.sources.source import digest_of


def installed_digests(names: Iterable[str], locate: Callable[[str], ModuleSpec | None]) -> dict[str, str]:
    """Return a hash of each installed package among these top-level names, and of each that those need.

    A named package is hashed by its files, which a user may have edited. Those that it requires are hashed by
    what pip recorded of theirs, as they can be very large. If pip doesn't know a package, its imports stand
    for its requirements. Python itself, torch, Triton and NumPy are left out: a report gives their versions.
    """
    digests: dict[str, str] = {}
    waiting = set(names)
    seen = {"", *sys.stdlib_module_names}
    owners = functools.cache(metadata.packages_distributions)
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        if is_shared(name) or not (files := dict(_files(locate(name)))):
            continue
        digests[f"installed {name}"] = digest_of({path: _digest(file) for path, file in files.items()})
        if name in owners():
            _add_requirements(owners()[name], digests)
            continue
        for file in (file for file in files.values() if file.suffix == ".py"):
            with suppress(OSError):
                waiting |= {module.partition(".")[0] for module in imported_names(file.read_bytes())}
    return digests


def _files(spec: ModuleSpec | None) -> Iterator[tuple[str, Path]]:
    """Yield each file of an installed module or package, with its path inside that."""
    if spec is None:
        return
    if spec.submodule_search_locations is None:
        if spec.has_location and spec.origin and is_installed(spec.origin):
            yield "", Path(spec.origin)
        return
    for top in filter(is_installed, spec.submodule_search_locations):
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if name != "__pycache__"]
            yield from ((os.path.relpath(Path(folder, name), top), Path(folder, name)) for name in names)


def _digest(file: Path) -> str:
    try:
        status = file.stat()
        return _content_digest(file, status.st_size, status.st_ctime_ns)
    except OSError:
        return "unreadable"


@functools.cache
def _content_digest(file: Path, *status: int) -> str:
    """Hash a file. `status` is there only to make the cache miss once the file has changed."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _add_requirements(distributions: Iterable[str], digests: dict[str, str]) -> None:
    """Add the recorded hashes of these distributions, and of all that they require."""
    for name in map(canonicalize_name, distributions):
        if f"distribution {name}" in digests or is_shared(name):
            continue
        with suppress(metadata.PackageNotFoundError):
            distribution = metadata.distribution(name)
            # Scripts, bytecode and the installer's own notes differ from one machine to the next.
            lines = (distribution.read_text("RECORD") or "").splitlines()
            own = [line for line in lines if not line.startswith("..") and ".dist-info/" not in line]
            recorded = {line: "" for line in own if "__pycache__" not in line}
            digests[f"distribution {name}"] = digest_of(recorded | {"version": distribution.version})
            _add_requirements(_required(distribution), digests)


def _required(distribution: metadata.Distribution) -> Iterator[str]:
    for text in distribution.requires or ():
        with suppress(InvalidRequirement):
            requirement = Requirement(text)
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                yield requirement.name
