"""Imports an engine's modules privately, and only as far as its code really goes.

A verifier's module imports much of its engine, which isn't installed. So a module's top-level imports are
put off until their names are first used, and no package's `__init__` runs on the way to a submodule. Nothing
is replaced by a dummy: a name is the engine's own object, an adapter's stand-in, or an error.
"""

import builtins
import collections
import hashlib
import importlib
import importlib.util
import inspect
import linecache
import re
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from draftaudit.errors import AuditError, Misfit, MissingPackage, SourceError
from draftaudit.sources.deferral import HOOK, Import, absolute_name, compile_deferred
from draftaudit.sources.excerpts import Excerpts
from draftaudit.sources.uncompiled import uncompiled

# A folder of the same name beside the user's kernel must not take the place of these.
_ALWAYS_OURS = sys.stdlib_module_names | {"draftaudit", "numpy", "torch", "triton"}
_readers: collections.Counter[str] = collections.Counter()


def with_plain_paths(message: str) -> str:
    """Replace the names that files are loaded under, in a message, by the paths that the user knows."""
    return re.sub(r"\bsource-[0-9a-f]{12}/", "", message)


class Importer:
    def __init__(self, has: Callable[[str], bool], read: Callable[[str], bytes], root: Path | None) -> None:
        self._root = root
        self._has = has
        self._read = read
        self._modules: dict[str, _Module] = {}
        self._stand_ins: dict[str, dict[str, Any]] = {}
        self.excerpts: dict[str, set[str | int]] = {}
        """The modules of which only some definitions run: those of these names, and any asked for later."""
        self._importlib = _view(importlib)
        vars(self._importlib)["import_module"] = self._import_module
        self._exposed: ExitStack | None = None
        self._followed: set[FunctionType] = set()
        self.paths: dict[str, str] = {}
        """The relative path behind each file name that code was compiled under."""
        weakref.finalize(self, _forget_lines, self.paths)

    def stand_in(self, name: str, attributes: dict[str, Any]) -> None:
        self._stand_ins.setdefault(name, {}).update(attributes)
        vars(self._shell(name)).update(attributes)

    @property
    def stand_ins(self) -> dict[str, dict[str, Any]]:
        return self._stand_ins

    def load(self, name: str, path: str | None = None) -> ModuleType:
        module = self._shell(name)
        self._run(module, path)
        return module

    @contextmanager
    def exposed(self) -> Iterator[None]:
        """Keep the modules that have run, and those that run in the block, in `sys.modules` until its end."""
        outer = self._exposed
        with ExitStack() as self._exposed:
            for name in self.loaded():
                self._exposed.enter_context(_visible(self._modules[name]))
            try:
                yield
            finally:
                self._exposed = outer

    def path_of(self, name: str) -> str | None:
        stem = name.replace(".", "/")
        return next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if self._has(path)), None)

    def failure(self, path: str) -> AuditError | None:
        """Return why the module in this file couldn't be imported, if that was tried."""
        return next((module._failure for module in self._modules.values() if module._path == path), None)

    def loaded(self) -> set[str]:
        return {name for name, module in self._modules.items() if module._path}

    def pending_names(self) -> set[str]:
        """Return the engine's names that the loaded modules import, but haven't needed yet."""
        imports = [found for module in self._modules.values() for found in module._names.pending.values()]
        names = {name for found in imports for name in (found.module, f"{found.module}.{found.attribute}")}
        return set(filter(self._owns, names))

    def pending_paths(self) -> set[str]:
        return set(filter(None, map(self.path_of, self.pending_names())))

    def follow(self, thing: Any) -> None:
        """Load now whatever a function refers to, and so on from there. What fails is left for its use."""
        function = _plain_function(thing)
        names = function and function.__globals__.get("__builtins__")
        if function is None or function in self._followed or not isinstance(names, _Names):
            return
        self._followed.add(function)
        mentioned = _mentioned(function.__code__)
        for name in mentioned:
            found = names.pending.get(name)
            with _if_importable():
                value = names[name] if found and self._owns(found.module) else function.__globals__.get(name)
                if isinstance(value, ModuleType) and value.__name__ in self._modules:
                    self._follow_attributes(self._modules[value.__name__], mentioned)
                self.follow(value)

    def _follow_attributes(self, module: "_Module", names: list[str]) -> None:
        """Follow these attributes of a module. If they lead to submodules, the package itself isn't run."""
        children = [child for name in names if self._exists(child := f"{module.__name__}.{name}")]
        for child in children:
            self._follow_attributes(self._shell(child), names)
        for name in () if children else names:
            self.follow(getattr(module, name, None) if module._may_have(name) else None)

    def _exists(self, name: str) -> bool:
        return name in self._stand_ins or bool(self.path_of(name)) or self._has(name.replace(".", "/") + "/")

    def _owns(self, name: str) -> bool:
        top = name.partition(".")[0]
        if top in self._modules:
            return True
        if top in _ALWAYS_OURS:
            return False
        # As in Python, a folder with no __init__.py gives way to an installed package.
        return bool(self.path_of(top)) or (
            self._has(f"{top}/") and top not in sys.modules and importlib.util.find_spec(top) is None
        )

    def _shell(self, name: str) -> "_Module":
        """Return the module, without running it. It runs when it is first asked for a name that it lacks."""
        if name not in self._modules:
            if parent := name.rpartition(".")[0]:
                self._shell(parent)
            self._modules[name] = _Module(name, self)
        return self._modules[name]

    def _find(self, name: str) -> ModuleType:
        if not self._owns(name):
            return self._importlib if name == "importlib" else importlib.import_module(name)
        if name not in self._modules and not self._exists(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return self._shell(name)

    def _resolve(self, found: Import) -> Any:
        module = self._find(found.module)
        if found.binds_top:
            return self._find(found.module.partition(".")[0])
        if found.attribute is None:
            return module
        if not isinstance(module, _Module):
            builtins.__import__(found.module, fromlist=[found.attribute])
        return getattr(module, found.attribute)

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        """Serve as the engine's `importlib.import_module`. Python's own would take an installed copy."""
        module = self._find(importlib.util.resolve_name(name, package))
        if isinstance(module, _Module) and module.__name__ not in self._stand_ins:
            self._run(module)
        return module

    def _import(
        self, name: str, scope: Any = None, _: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> object:
        """Serve as the engine's `__import__`, for the statements that weren't put off."""
        if level:
            name = absolute_name(name, level, scope["__package__"])
        if not name:
            return SimpleNamespace(**{sibling: self._find(sibling) for sibling in fromlist})
        if not self._owns(name):
            found = builtins.__import__(name, fromlist=fromlist)
            return self._importlib if found is importlib else found
        module = self._find(name)
        for attribute in fromlist or ():
            if attribute == "*":
                self.load(name)
                assert isinstance(module, _Module)
                for pending in list(module._names.pending):
                    with _if_importable():
                        getattr(module, pending)
            elif not hasattr(module, attribute):  # or Python would look for it in an installed engine
                raise ImportError(f"cannot import name {attribute!r} from {name!r}", name=name)
        if not fromlist and name not in self._stand_ins and "." in name:
            self.load(name)
        return module if fromlist else self._find(name.partition(".")[0])

    def _run(self, module: "_Module", path: str | None = None) -> None:
        name = module.__name__
        if module._failure:
            raise module._failure
        if module._path or not (path := path or self.path_of(name)):
            return
        try:
            content = self._read(path)
        except SourceError as error:
            raise _Unreadable(str(error)) from error
        module._path = path
        module.__package__ = name if path.endswith("__init__.py") else name.rpartition(".")[0]
        # The same text always gets the same name, so that its compiled kernels are found again.
        filename = module._filename = f"source-{hashlib.sha256(content).hexdigest()[:12]}/{path}"
        module.__file__ = str(self._root / path) if self._root else filename
        try:
            text = importlib.util.decode_source(content)
            self._remember_lines(filename, path, text)
            if name in self.excerpts:
                module._excerpts = Excerpts(text, module.__package__)
                with module._excerpts.taking(self.excerpts[name]) as part:
                    self._execute(module, part)
            else:
                self._execute(module, text)
        except AuditError as error:
            module._failure = error
            raise
        except (Exception, SystemExit) as error:
            place = self._place(error, path)
            missing = MissingPackage.behind(error, place)
            module._failure = missing or Misfit(f"Can't import {place}: {type(error).__name__}: {error}")
            raise module._failure from error

    def _execute(self, module: "_Module", text: str) -> None:
        name = module.__name__
        code, plan = compile_deferred(text, module._filename, str(module.__package__), self._owns)
        if self._exposed:
            self._exposed.enter_context(_visible(module))
        outer = module._names.get(HOOK)
        module._names[HOOK] = lambda index: self._defer(module, plan.imports[index])
        try:
            with _visible(module), uncompiled():
                exec(code, vars(module))
        finally:
            module._names[HOOK] = outer  # a circular import may extend an excerpt that is still running
        vars(module).update(self._stand_ins.get(name, {}))
        # Triton and `typing` read a module's globals directly, so they must be there before those look.
        read_directly = plan.used_by_kernels | (plan.used_by_fields if self._exposed else set())
        for used in sorted(read_directly & module._names.pending.keys()):
            with _if_importable():
                getattr(module, used)
        for used in plan.only_read:
            if isinstance(helper := vars(module).get(used), _Module):
                vars(module)[used] = _view(helper)
        for importing in self._modules.values():
            for found in list(importing._names.pending.values()):
                if found.module == name:
                    self._capture(importing, found)

    def _extend(self, module: "_Module", name: str) -> None:
        """Run the definition of a name that the module's excerpt left out, if the module has one."""
        if not module._excerpts or name in vars(module) or name in module._names.pending:
            return
        if module._excerpts.offers(name):
            try:
                with module._excerpts.taking([name]) as part:
                    self._execute(module, part)
            except AuditError:
                raise
            except Exception as error:
                place = self._place(error, str(module._path))
                raise Misfit(f"Can't import {name} from {place}: {type(error).__name__}: {error}") from error
            return
        for starred in filter(self._owns, reversed(module._excerpts.starred)):
            self.excerpts.setdefault(starred, set())
            if not name.startswith("_") and hasattr(home := self._find(starred), name):
                vars(module)[name] = getattr(home, name)
                return

    def _defer(self, module: "_Module", found: Import) -> None:
        vars(module).pop(found.name, None)
        module._names.pop(found.name, None)
        module._names.pending[found.name] = found
        module._names.captured.pop(found.name, None)
        self._capture(module, found)
        if not self._owns(found.module):
            if found.module in sys.modules or found.binds_top:
                with _if_importable():
                    module._names[found.name]
        elif found.attribute in self._stand_ins.get(found.module, ()):
            module._names[found.name]
        elif found.unused:  # imported for what it does, such as replacing a function
            whole = f"{found.module}.{found.attribute}" if found.attribute else found.module
            if whole not in self._stand_ins and self.path_of(whole):
                self.load(whole)

    def _capture(self, module: "_Module", found: Import) -> None:
        """Keep the value that `from a import B` would bind now, in case B is set again before its use."""
        home = self._modules.get(found.module)
        if home and home._path and found.attribute in vars(home):
            module._names.captured.setdefault(found.name, vars(home)[found.attribute])

    def _remember_lines(self, filename: str, path: str, text: str) -> None:
        """Put a file's text in linecache, where Triton and tracebacks read it, so that it needs no file."""
        linecache.cache[filename] = (len(text), None, [f"{line}\n" for line in text.split("\n")], filename)
        if filename not in self.paths:
            _readers[filename] += 1
            self.paths[filename] = path

    def _place(self, error: BaseException, path: str) -> str:
        line = error.lineno if isinstance(error, SyntaxError) else None
        trace = error.__traceback__
        while trace:
            if self.paths.get(trace.tb_frame.f_code.co_filename) == path:
                line = trace.tb_lineno
            trace = trace.tb_next
        return f"{path}:{line}" if line else path


class _Names(dict[str, Any]):
    """Serves as a module's builtins. Python looks here for a missing global, which is then imported."""

    def __init__(self, module: "_Module", importer: Importer) -> None:
        super().__init__(vars(builtins), __import__=importer._import)
        self._module = module
        self._importer = importer
        self.pending: dict[str, Import] = {}
        self.captured: dict[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        found = self.pending.pop(name)
        try:
            value = self._importer._resolve(found)
            if found.attribute not in self._importer._stand_ins.get(found.module, ()):
                value = self.captured.get(name, value)
            vars(self._module)[name] = value
        except Exception as error:
            self.pending[name] = found
            if isinstance(error, AuditError):
                raise
            place = f"{self._module._path}:{found.line}"
            missing = MissingPackage.behind(error, place)
            raise missing or Misfit(f"{place} needs {name}, which can't be imported: {error}") from error
        return value


class _Module(ModuleType):
    __slots__ = ("_excerpts", "_failure", "_filename", "_importer", "_names", "_path")

    def __init__(self, name: str, importer: Importer) -> None:
        super().__init__(name)
        self._importer = importer
        self._names = vars(self)["__builtins__"] = _Names(self, importer)
        self._path: str | None = None  # once it has begun to run
        self._failure: AuditError | None = None
        self._filename = ""  # under which its code is compiled
        self._excerpts: Excerpts | None = None

    def _may_have(self, name: str) -> bool:
        """Return whether it is safe to ask for a name. A module with stand-ins may not be fit to run."""
        return name in vars(self) or self.__name__ not in self._importer._stand_ins

    def __setattr__(self, name: str, value: Any) -> None:
        """Set an attribute. The module runs first, or it would later undo the change."""
        if name not in _Module.__slots__ and not name.startswith("__"):
            if self.__name__ in self._importer._stand_ins:
                self._importer._stand_ins[self.__name__][name] = value
            else:
                self._importer._run(self)
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        importer, child = self._importer, f"{self.__name__}.{name}"
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self._names.pending:
            if child in importer._modules or importer._exists(child):
                return importer._shell(child)
            importer._run(self)
            importer._extend(self, name)
        if name in self._names.pending:
            return self._names[name]
        if name in vars(self):
            return vars(self)[name]
        importer._extend(self, "__getattr__")
        if "__getattr__" in vars(self):
            return vars(self)["__getattr__"](name)
        raise AttributeError(f"{self.__name__} has no {name}")


def _view(module: ModuleType) -> ModuleType:
    """Make a plain module that reads from another. Triton refuses one of any other type in a kernel."""
    view = ModuleType(module.__name__)
    vars(view)["__getattr__"] = partial(getattr, module)
    return view


class _Unreadable(SourceError):
    """Raised when a file can't be fetched, or differs from its pin."""


@contextmanager
def _if_importable() -> Iterator[None]:
    """Ignore the failure of an import ahead of need. It is raised again if the name is used."""
    try:
        yield
    except _Unreadable:
        raise
    except SourceError:
        pass


@contextmanager
def _visible(module: ModuleType) -> Iterator[None]:
    """Put a module in `sys.modules` for a while. Dataclasses look there while they are being defined."""
    name = module.__name__
    installed = sys.modules.get(name)
    sys.modules[name] = module
    try:
        yield
    finally:
        if installed is None:
            sys.modules.pop(name, None)
        else:
            sys.modules[name] = installed


def _plain_function(thing: Any) -> FunctionType | None:
    """Return the Python function under Triton's wrappers and decorators, if there is one."""
    while not isinstance(thing, FunctionType | ModuleType | type) and hasattr(thing, "__dict__"):
        thing = vars(thing).get("fn") or vars(thing).get("__wrapped__")
    thing = inspect.unwrap(thing) if isinstance(thing, FunctionType) else None
    return thing if isinstance(thing, FunctionType) else None


def _mentioned(code: CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for nested in inner for name in _mentioned(nested))]


def _forget_lines(paths: dict[str, str]) -> None:
    for filename in paths:
        _readers[filename] -= 1
        if not _readers[filename]:
            del _readers[filename]
            linecache.cache.pop(filename, None)
