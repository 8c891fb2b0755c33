"""For adapters that serve many releases: standing in for an engine's objects, and calling it by name."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from draftaudit.errors import Misfit
from draftaudit.sources.source import Source


class Given:
    """Stands for one of the engine's objects, with these attributes. Asking for another is an error."""

    def __init__(self, what: str, /, **attributes: Any) -> None:
        vars(self).update(attributes, _what=what)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise NotGiven(f"The engine reads {self._what}.{name}, which the adapter doesn't supply.")


class NotGiven(Misfit, AttributeError):
    """Also an `AttributeError`, so that the engine's `getattr` with a default works."""


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def by_name(function: Callable[..., Any], offers: Mapping[str, Any]) -> Callable[..., Any]:
    """The call of `function` with those of the offers that it names. Releases and forks differ in which."""
    wanted = parameters(function)
    for name, parameter in wanted.items():
        if name not in offers and parameter.default is parameter.empty and "VAR_" not in parameter.kind.name:
            label = getattr(function, "__qualname__", type(function).__name__)
            raise Misfit(f"The engine's {label} takes `{name}`, which the adapter doesn't supply.")
    return partial(function, **{name: offers[name] for name in wanted if name in offers})


def path_of(module: str) -> str:
    return module.replace(".", "/") + ".py"


def defines(source: Source, module: str, function: str) -> bool:
    """Looking doesn't load the file, so a patch on one that never runs is still refused."""
    return source.has(path_of(module)) and f"def {function}(".encode() in source.original(path_of(module))
