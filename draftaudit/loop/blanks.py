"""Blank modules, for what an engine imports and a text-only run in one process never needs.

While the engine starts, their names can be subclassed, called and used as decorators. Once it has booted, a
call raises, so that no result can depend on one.
"""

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
    """These modules, and all below them, whether they are installed or not."""
    sys.meta_path.insert(0, _BlankFinder(modules))


def seal() -> None:
    global _sealed
    _sealed = True


def _refuse_once_sealed(name: str) -> None:
    # A module that is imported late may still declare things.
    if _sealed and sys._getframe(2).f_code.co_flags & 1:  # CO_OPTIMIZED: the caller is a function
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
