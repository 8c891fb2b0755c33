"""Supplies blank modules for what an engine imports and a text-only run in one process never needs.

While the engine starts, their names can be subclassed, called and used as decorators. Once it has booted, a
call raises, so that no result can depend on one.
"""

import dis
import inspect
import sys
from collections.abc import Iterator
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from pydantic_core import core_schema

from draftaudit.errors import SourceError

_sealed = False


def leave_blank(*modules: str) -> None:
    """Leave these modules blank, and all below them, whether they are installed or not."""
    sys.meta_path.insert(0, _BlankFinder(modules))


def leave_missing_blank(engine: str) -> None:
    """Leave blank any package that isn't installed, and that `engine` can't be imported without."""
    sys.meta_path.append(_MissingFinder(engine))


def seal() -> None:
    """Make every later call of a blank name an error."""
    global _sealed
    _sealed = True


def _refuse_once_sealed(name: str) -> None:
    # A module that is imported late may still declare things.
    if _sealed and sys._getframe(2).f_code.co_flags & inspect.CO_OPTIMIZED:  # the caller is a function
        raise SourceError(f"The engine calls {name}, which is left blank here.")


class _BlankType(type):
    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return _blank(f"{cls.__name__}.{name}")

    def __getitem__(cls, item: object) -> type:
        return cls

    def __iter__(cls) -> Iterator:
        return iter(())


def _blank(name: str) -> type:
    def new(cls: type, *args: Any, **kwargs: Any) -> Any:
        _refuse_once_sealed(name)
        decorates = len(args) == 1 and not kwargs and isinstance(args[0], FunctionType)
        return args[0] if decorates else object.__new__(cls)

    def call(self: object, function: Any) -> Any:
        _refuse_once_sealed(name)
        return function

    members = {
        "__new__": new,
        "__call__": call,
        "__init__": lambda *args, **kwargs: None,
        "__init_subclass__": lambda *args, **kwargs: None,
        "__get_pydantic_core_schema__": classmethod(lambda *args: core_schema.any_schema()),
    }
    return _BlankType(name, (), members)


class _BlankModule(ModuleType):
    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, _blank(f"{self.__name__}.{name}"))


class _BlankFinder(MetaPathFinder, Loader):
    def __init__(self, modules: tuple[str, ...]) -> None:
        self._prefixes = tuple(f"{module}." for module in modules)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if f"{name}.".startswith(self._prefixes) else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _BlankModule(spec.name)

    def exec_module(self, module: ModuleType) -> None: ...


class _MissingFinder(_BlankFinder):
    """Supplies a blank module for a package that isn't installed, after every other finder has failed.

    An import inside a function or a `try` is left to fail, as the engine expects.
    """

    def __init__(self, engine: str) -> None:
        self._engine = engine

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        frame = sys._getframe(1)
        while frame.f_code.co_filename.startswith("<frozen importlib._") and frame.f_back:
            frame = frame.f_back
        importer = frame.f_globals.get("__name__", "").partition(".")[0]
        if "." in name or importer != self._engine or frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            return None
        handlers = dis.Bytecode(frame.f_code).exception_entries  # type: ignore[attr-defined]
        if any(handler.start <= frame.f_lasti < handler.end for handler in handlers):
            return None
        leave_blank(name)
        return ModuleSpec(name, self, is_package=True)
