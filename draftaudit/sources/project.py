"""Runs a user's own files through Python's import system, and keeps them apart from all other runs.

A worker serves many verifiers, among them patched copies of one file. So a project's modules and its search
path are in place only while its code runs, and its files are read through its source, never from a .pyc.
"""

import functools
import importlib
import importlib.util
import linecache
import os
import pkgutil
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from draftaudit.sources.uncompiled import uncompiled

_SHARED = {"__main__", "draftaudit", "numpy", "torch", "triton", "tvm_ffi", *sys.builtin_module_names}
"""The packages of which a process can have only one copy."""
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_running = threading.local()


@functools.cache
def is_installed(file: str) -> bool:
    """Return whether the file belongs to Python, or to a package that was installed as a copy."""
    return file.startswith((_STANDARD, "<")) or not {"site-packages", "dist-packages"}.isdisjoint(
        Path(file).parts
    )


class Project:
    """Imports a user's own modules. While their code runs, it is a finder on `sys.meta_path`."""

    def __init__(
        self,
        name: str,
        file: str,
        first: Sequence[str],
        last: Sequence[str],
        read: Callable[[str], bytes],
        opened: Callable[[str], None],
    ) -> None:
        """Make `file` the module `name`. `read` gives a module's code, and `opened` hears of other files."""
        self.name, self._file, self._read, self._opened = name, file, read, opened
        self.lines: dict[str, Any] = {}
        """Each file's patched lines, for linecache, through which Triton and tracebacks read code."""
        self._top = file.rsplit(os.sep, name.count(".") + (1 if file.endswith("__init__.py") else 0))[0]
        self._path = [*first, *sys.path, *last]
        self._modules: dict[str, ModuleType] = {}
        own = pkgutil.iter_modules([folder for folder in first if not is_installed(folder)])
        self._shadowed = {name.partition(".")[0], *(found.name for found in own)}
        self._rivals: list[str] = []
        self._process_modules = 0
        importlib.invalidate_caches()
        _watch_files()

    @contextmanager
    def running(self) -> Iterator[None]:
        if getattr(_running, "project", None) is self:
            yield
            return
        if len(sys.modules) != self._process_modules:
            self._rivals = [
                name for name, module in list(sys.modules.items()) if self._is_rival(name, module)
            ]
        hidden = {name: sys.modules.pop(name) for name in self._rivals if name in sys.modules}
        sys.modules.update(self._modules)
        linecache.cache.update(self.lines)
        outer, sys.path = sys.path, self._path
        sys.meta_path.insert(0, self)
        _running.project, count = self, len(sys.modules)
        try:
            yield
        finally:
            _running.project = None
            sys.meta_path.remove(self)
            self._path, sys.path = sys.path, outer
            names = list(self._modules)
            if len(sys.modules) != count:
                names = [name for name, module in list(sys.modules.items()) if self._is_rival(name, module)]
            self._modules = {name: sys.modules.pop(name) for name in names if name in sys.modules}
            sys.modules.update(hidden)
            self._process_modules = len(sys.modules)

    def modules_in_use(self) -> set[str]:
        """Name the modules that the project's globals come from, even by an import with a computed name."""
        values = [value for module in self._modules.values() for value in vars(module).values()]
        names = [value.__name__ for value in values if type(value) is ModuleType]
        names += [value.__module__ for value in values if type(value) in (FunctionType, BuiltinFunctionType)]
        return {name for name in names if isinstance(name, str)}

    def owns(self, file: str) -> bool:
        return not is_installed(file) or file == self._top or file.startswith(self._top + os.sep)

    def locate(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        """Find a module as Python would, without importing it."""
        if name == self.name:
            return importlib.util.spec_from_file_location(name, self._file)
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        return next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        if is_shared(name):
            return None
        spec = self.locate(name, path, target)
        if spec and spec.has_location and spec.origin and self.owns(spec.origin):
            if spec.origin.endswith(".py"):
                spec.loader = _OwnLoader(name, spec.origin, self)
            else:
                self._opened(spec.origin)
        return spec

    def code_of(self, file: str) -> CodeType:
        text = importlib.util.decode_source(self._read(file))
        entry = (len(text), None, [f"{line}\n" for line in text.split("\n")], file)
        linecache.cache[file] = self.lines[file] = entry
        return compile(text, file, "exec", dont_inherit=True)

    def note_open(self, file: str, frame: FrameType | None) -> None:
        """Note a file that the project's own code opens. A library's caches and settings don't count."""
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] in sys.stdlib_module_names:
            frame = frame.f_back
        if frame and frame.f_code.co_filename in self.lines:
            self._opened(os.path.abspath(file))  # noqa: PTH100

    def _is_rival(self, name: str, module: object) -> bool:
        """Return whether this project would import a module of its own under that name."""
        if is_shared(name):
            return False
        if name.partition(".")[0] in self._shadowed:
            return True
        names = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
        if isinstance(file := names.get("__file__"), str):
            return self.owns(file)
        folders = getattr(names.get("__path__"), "_path", ())  # of a namespace package
        return isinstance(folders, list) and any(map(self.owns, folders))


def is_shared(name: str) -> bool:
    return name.partition(".")[0] in _SHARED


class _OwnLoader(SourceFileLoader):
    def __init__(self, name: str, file: str, project: Project) -> None:
        super().__init__(name, file)
        self._project = project

    def get_code(self, fullname: str | None) -> CodeType:
        return self._project.code_of(str(self.path))

    def exec_module(self, module: ModuleType) -> None:
        with uncompiled():
            super().exec_module(module)


@functools.cache
def _watch_files() -> None:
    """Watch every file that is opened, since code also comes in through `runpy`, `exec` and the like."""

    def hook(event: str, arguments: tuple) -> None:
        if event == "open" and (project := getattr(_running, "project", None)):
            file, _, flags = arguments
            if not isinstance(file, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                project.note_open(os.fsdecode(file), sys._getframe().f_back)

    sys.addaudithook(hook)
