"""Helps an adapter that serves many releases to make an engine's objects, and to call it by name."""

import inspect
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from typing import Any, NoReturn, Self

from msgspec import NODEFAULT, Struct

from draftaudit.errors import AuditError, Misfit, MissingPackage
from draftaudit.sources.source import Source


class Given:
    """Stands for one of the engine's objects, with these attributes. Asking for another raises `Misfit`.

    That holds for `hasattr` and for `getattr` with a default too, since the real object may have a value.
    Prefer `made`, which gives the real object.
    """

    def __init__(self, what: str, /, **attributes: Any) -> None:
        vars(self).update(attributes, _what=what)

    def lacking(self, *names: str) -> Self:
        """Declare attributes that the real object lacks too, so that the engine can test for them."""
        self._lacking = names
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in vars(self).get("_lacking", ()):
            raise AttributeError(name)
        raise NotGiven(f"{self._what}.{name}")


class NotGiven(Misfit):
    """Raised when the engine has used something that the adapter has no value for."""

    code = "source.misfit.not-given"

    def __init__(self, name: str) -> None:
        super().__init__(f"The engine reads {name}, which the adapter doesn't supply.", name=name)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.facts["name"],), vars(self) | {"args": self.args}


class Unknown(Given):
    """Stands for an argument that the adapter has no value for. The engine may store it, but not use it."""

    def _refuse(self, *_: object) -> NoReturn:
        raise NotGiven(self._what)

    __bool__ = __eq__ = __ne__ = __hash__ = __str__ = _refuse


_required_by_class: weakref.WeakKeyDictionary[type, dict[str, bool]] = weakref.WeakKeyDictionary()


def fields_of(cls: type) -> dict[str, bool]:
    """Map each argument of a class's constructor to whether it is required."""
    if cls in _required_by_class:
        return _required_by_class[cls]
    if issubclass(cls, Struct):  # its signature would evaluate annotations that aren't imported
        defaults = zip_longest(
            *map(reversed, (cls.__struct_fields__, cls.__struct_defaults__)), fillvalue=NODEFAULT
        )
        required = {str(name): default is NODEFAULT for name, default in reversed(list(defaults))}
    else:
        named = (one for one in parameters(cls).values() if "VAR_" not in one.kind.name)
        required = {one.name: one.default is one.empty for one in named}
    return _required_by_class.setdefault(cls, required)


def made(cls: type, optional: Mapping[str, Any] | None = None, /, **needed: Any) -> Any:
    """Construct one of the engine's objects, with the release's own defaults for all that isn't given.

    The class must take each of the `needed` arguments, and gets those of the `optional` ones that it takes.
    Any other argument without a default is `Unknown`.
    """
    taken = fields_of(cls)
    if absent := needed.keys() - taken.keys():
        name = min(absent)
        raise Misfit(f"The engine's {cls.__name__} doesn't take `{name}`.", name=name)
    arguments = {name: value for name, value in (optional or {}).items() if name in taken} | needed
    for name, is_required in taken.items():
        if is_required and name not in arguments:
            arguments[name] = Unknown(f"{cls.__name__}.{name}")
    return cls(**arguments)


def attributes_of(thing: object) -> dict[str, Any]:
    """Return what an object holds, whether in a dictionary or in slots."""
    slots = (slot for base in type(thing).__mro__ for slot in vars(base).get("__slots__", ()))
    return {slot: getattr(thing, slot, None) for slot in slots} | getattr(thing, "__dict__", {})


@contextmanager
def fitting(source: Source) -> Iterator[None]:
    """Raise `Misfit` for the errors which show that the engine expected other objects than it was given."""
    try:
        yield
    except AuditError:
        raise
    except (TypeError, AttributeError, ImportError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [f"{file}:{one.lineno}" for one in frames if (file := source.relative(one.filename))]
        place = places[-1] if places else "a call of it"
        raise MissingPackage.behind(error, place) or Misfit(
            f"{source.label} isn't as the adapter expects: {place} raised {type(error).__name__}: {error}"
        ) from error


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def by_name(function: Callable[..., Any], offers: Mapping[str, Any]) -> partial[Any]:
    """Bind those of the offers that `function` has parameters for. Releases and forks differ in which."""
    wanted = parameters(function)
    for name, parameter in wanted.items():
        if name not in offers and parameter.default is parameter.empty and "VAR_" not in parameter.kind.name:
            label = getattr(function, "__qualname__", type(function).__name__)
            raise Misfit(f"The engine's {label} takes `{name}`, which the adapter doesn't supply.", name=name)
    return partial(function, **{name: offers[name] for name in wanted if name in offers})


def path_of(module: str) -> str:
    return module.replace(".", "/") + ".py"


def defines(source: Source, module: str, function: str) -> bool:
    """Return whether the module defines the function, without loading it.

    So a patch on a file that never runs is still refused.
    """
    return source.has(path_of(module)) and f"def {function}(".encode() in source.original(path_of(module))
