"""Loads the source of FILE.py:FUNCTION: one file of the user's, and whatever Python imports on its behalf.

Paths are relative to the file's folder, so those elsewhere in its repository begin with "../".
"""

import functools
import importlib
import importlib.util
import os
import tempfile
import traceback
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from draftaudit.cases.parts import Patch
from draftaudit.errors import AuditError, MissingPackage, SourceError
from draftaudit.sources.installed import installed_digests
from draftaudit.sources.layout import Layout, imported_names, layout_of
from draftaudit.sources.project import Project, is_shared
from draftaudit.sources.source import Origin, Source, digest_of
from draftaudit.sources.trees import LARGEST_FILE, Bundle


class OwnSource(Source):
    """Imports a user's own Python file, as Python would import it for the user."""

    def __init__(
        self, origin: Origin, pins: Sequence[Mapping[str, str]] = (), patches: Sequence[Patch] = ()
    ) -> None:
        super().__init__(origin, pins, patches)
        assert origin.root and origin.entry
        self._home = origin.root
        self.original(origin.entry)
        if isinstance(origin.tree, Bundle):  # Python imports from a disk, and `__file__` must be real
            self._unpacked = tempfile.TemporaryDirectory(prefix="draftaudit-")
            self._home = Path(self._unpacked.name, *origin.root.parts[1:])
            for path in filter(self.has, origin.tree.files):
                file = Path(self._absolute(path))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(origin.tree.read(path))
        self._layout = Layout(*origin.layout) if origin.layout else layout_of(self._home / origin.entry)
        first, last = ([self._absolute(one) for one in folders] for folders in self._layout[1:])
        entry = self._absolute(origin.entry)
        self._project = Project(self._layout.module, entry, first, last, self._code, self._opened)

    def running(self) -> AbstractContextManager[None]:
        return self._project.running()

    def module(self, name: str) -> ModuleType:
        """Import the user's file by its path, or any module by its dotted name."""
        dotted = self._project.name if name == self.entry else name
        if name == self.entry and is_shared(dotted):
            raise SourceError(f"{name} would be imported as {dotted}, which draftaudit runs on. Rename it.")
        try:
            with self.running():
                return importlib.import_module(dotted)
        except AuditError:
            raise
        except (Exception, SystemExit) as error:
            frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
            frames += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
            places = [f"{path}:{line}" for file, line in frames if (path := self.relative(file))]
            place = [name, *places][-1]
            missing = MissingPackage.behind(error, place)
            raise missing or SourceError(f"Can't import {place}: {type(error).__name__}: {error}") from error

    def relative(self, filename: str) -> str | None:
        return self.path_of(filename) if filename in self._project.lines else super().relative(filename)

    def identity(self) -> str:
        """Return a hash of all that the file's imports name, whether or not they have run yet."""
        own = {name: self.digest(path) for name, path in self._named.items()}
        names = {name for path in self._named.values() for name in imported_names(self.as_patched(path))}
        tops = {name.partition(".")[0] for name in names | self._project.modules_in_use()} - own.keys()
        with self.running():
            return digest_of(own | installed_digests(tops, self._project.locate))

    def _in_use(self) -> set[str]:
        return {*self.files, *self._named.values()}

    def _shipment(self) -> tuple[set[str], dict[str, Any]]:
        """Return the files to ship, and where each package lies, as no editable install is there."""
        tops = set()
        for name, path in self._named.items():
            levels = len(name.split(".")) + (1 if path.endswith("__init__.py") else 0)
            tops.add(os.path.normpath(Path(path, *[".."] * levels)))
        return self._in_use(), {"layout": self._layout._replace(last=[*self._layout.last, *sorted(tops)])}

    @functools.cached_property
    def _named(self) -> dict[str, str]:
        """Return the path of each module of the project that an import leads to, even if it never runs."""
        self.module(str(self.entry))  # it may add to the search path
        found: dict[str, str] = {}
        folders: dict[str, list[str]] = {}

        def visit(name: str) -> None:
            parent = name.rpartition(".")[0]
            if name in folders or is_shared(name):
                return
            if parent:
                visit(parent)
            file, folders[name] = self._find(name, folders.get(parent))
            if file and self.has(path := self.path_of(file)):
                found[name] = path
                package = name if folders[name] else parent
                for written in imported_names(self.as_patched(path)):
                    with suppress(ImportError):
                        waiting.append(importlib.util.resolve_name(written, package))

        waiting = [self._project.name]
        with self.running():
            while waiting:
                visit(waiting.pop())
        return found

    def _find(self, name: str, within: list[str] | None) -> tuple[str | None, list[str]]:
        """Return the module's file and its package's folders, if they are the project's. Nothing runs."""
        if within is None or name == self._project.name:
            spec = self._project.locate(name) if name else None
            file = spec.origin if spec and spec.has_location and str(spec.origin).endswith(".py") else None
            folders = list((spec and spec.submodule_search_locations) or ())
        else:
            stems = [str(Path(folder, name.rpartition(".")[2])) for folder in within]
            files = (f"{stem}{end}" for stem in stems for end in (f"{os.sep}__init__.py", ".py"))
            file, folders = next(filter(os.path.isfile, files), None), list(filter(os.path.isdir, stems))
        return file if file and self._project.owns(file) else None, list(filter(self._project.owns, folders))

    def _code(self, file: str) -> bytes:
        return self._load(self.path_of(file))

    def _opened(self, file: str) -> None:
        with suppress(ValueError):
            file = importlib.util.source_from_cache(file)
        path = self.path_of(file)
        near = any(Path(file).is_relative_to(self._absolute(folder)) for folder in self._layout.first)
        if not (near or file.endswith((".py", ".so"))) or not self._project.owns(file) or not self.has(path):
            return
        if path in self.patched and file not in self._project.lines:
            raise SourceError(f"The patch on {path} would change nothing, because that file isn't imported.")
        with suppress(FileNotFoundError):
            if Path(file).stat().st_size <= LARGEST_FILE:
                self._load(path)

    def _absolute(self, path: str) -> str:
        return os.path.normpath(self._home / path)

    def path_of(self, file: str) -> str:
        """Return a file's path in the source. Shipped code may still name a folder of its first machine."""
        unpacked = self._home != self.root and file.startswith(self._unpacked.name)
        return os.path.relpath(file, self._home if unpacked else self.root)
