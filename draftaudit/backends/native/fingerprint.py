"""Describes everything that Triton's front end would read to compile a kernel, as a key for the cache.

Triton's own key misses some of it, such as a constant reached through a module or a default argument. A stale
entry would audit the wrong code, so whatever can't be described here is never cached.
"""

import ast
import enum
import functools
import types
from typing import Any, NamedTuple

from draftaudit.backends import triton_api
from draftaudit.backends.triton_api import Kernel

_PLAIN = (types.NoneType, bool, int, float, str, bytes)
_FIXED_MODULES = ("triton", "builtins", "math")


class Fingerprint(NamedTuple):
    description: object
    """Nested tuples of plain values. It numbers the files, so that a moved checkout keeps its entries."""
    files: list[str]


class _Indescribable(Exception):
    pass


def fingerprint(*values: Any) -> Fingerprint | None:
    """Describe a kernel and the constants that it is launched with. Return None if that can't be done."""
    describer = _Describer()
    try:
        return Fingerprint(describer.describe(values), describer.files)
    except _Indescribable:
        return None


class _Describer:
    def __init__(self) -> None:
        self.files: list[str] = []
        self._functions: dict[int, int] = {}

    def describe(self, value: Any) -> object:
        value = triton_api.unwrapped(value)
        if type(value) in _PLAIN:
            return value
        if isinstance(value, tuple | list):
            return (type(value).__name__, getattr(value, "_fields", None), *map(self.describe, value))
        if name := triton_api.type_name(value):
            return ("type", name)
        if isinstance(value, types.ModuleType) and _is_fixed(value.__name__):
            return ("module", value.__name__)
        if triton_api.is_jitted(value) and not triton_api.is_own_file(value.fn.__code__.co_filename):
            return self._function(value)
        if hasattr(value, "__qualname__") and _is_fixed(getattr(value, "__module__", None)):
            return ("builtin", value.__module__, value.__qualname__)
        if isinstance(value, enum.Enum) and _is_fixed(type(value).__module__):
            return ("enum", repr(value))
        raise _Indescribable

    def _function(self, function: Kernel) -> object:
        if id(function) in self._functions:
            return ("function", self._functions[id(function)])
        self._functions[id(function)] = len(self._functions)
        source = triton_api.source_of(function)
        if source.file not in self.files:
            self.files.append(source.file)
        paths = [path for path in _paths(source.text) if path[0] in source.scope]
        used = [(path, self.describe(_resolve(path, source.scope))) for path in paths]
        return (
            self.files.index(source.file),
            source.line,
            source.text,
            self.describe(source.settings),
            *used,
        )


def _is_fixed(module: str | None) -> bool:
    """Return whether the versions of Python and Triton determine what is in a module."""
    return (module or "").partition(".")[0] in _FIXED_MODULES


@functools.lru_cache(maxsize=1024)
def _paths(text: str) -> list[tuple[str, ...]]:
    """Return each name that a function's source reads, with the attributes that follow it, in order."""
    paths, nodes = set(), list[ast.AST]([ast.parse(text)])
    while nodes:
        node, attributes = nodes.pop(), []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        if isinstance(node, ast.Name):
            paths.add((node.id, *reversed(attributes)))
        else:
            nodes += ast.iter_child_nodes(node)
    return sorted(paths)


def _resolve(path: tuple[str, ...], scope: dict[str, Any]) -> Any:
    """Follow the path as far as it leads through modules and classes. Anything else is described whole."""
    value = scope[path[0]]
    for attribute in path[1:]:
        if not isinstance(value, types.ModuleType | type) or not hasattr(value, attribute):
            break
        value = getattr(value, attribute)
    return value
