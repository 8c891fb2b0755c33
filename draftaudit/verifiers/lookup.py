"""Finds an engine's classes and functions by following its own imports, so that they may move."""

import ast
import functools
import inspect
import re
from collections.abc import Iterable, Iterator
from typing import Any

from draftaudit.errors import Misfit
from draftaudit.sources.deferral import imports_of
from draftaudit.sources.source import Source


def home_of(source: Source, name: str, *modules: str) -> tuple[str, str] | None:
    """Return the module that defines what one of these modules calls `name`, and its name there.

    Give the module that usually defines it first, and then some that import it. Nothing is loaded.
    """
    for module in modules:
        stem = module.replace(".", "/")
        if path := next(filter(source.has, (f"{stem}.py", f"{stem}/__init__.py")), None):
            package = module if path.endswith("/__init__.py") else module.rpartition(".")[0]
            origins = _origins(source.as_patched(path), package)
            if name not in origins:
                continue
            if (origin := origins[name]) is None:
                return module, name
            if home := home_of(source, origin[1], origin[0]):
                return home
    return None


def find(source: Source, name: str, *modules: str) -> Any:
    """Load the class or function that `home_of` finds, or raise `Misfit`."""
    if home := home_of(source, name, *modules):
        return source.require(*home)
    raise Misfit(f"{source.label} isn't as the adapter expects: {modules[0]} has no {name}.", name=name)


def annotated(source: Source, owner: Any, name: str) -> Any:
    """Load the class in the annotation of a function's parameter, or of a class's field.

    Of `Optional[X]` or `List[X]`, it gives X.
    """
    if (annotation := inspect.get_annotations(owner).get(name)) is None:
        label = f"{owner.__qualname__}.{name}"
        raise Misfit(f"{source.label} isn't as the adapter expects: it declares no {label}.", name=name)
    words = re.findall(r"\w+", inspect.formatannotation(annotation))
    return find(source, next(word for word in reversed(words) if word != "None"), owner.__module__)


@functools.lru_cache(maxsize=256)
def _origins(code: bytes, package: str) -> dict[str, tuple[str, str] | None]:
    """Map each name that a module imports to its origin, and each that it binds itself to None."""
    origins: dict[str, tuple[str, str] | None] = {}
    try:
        statements = list(_flattened(ast.parse(code).body))
    except SyntaxError:
        return {}
    for statement in statements:
        for found in imports_of(statement, package):
            if found.attribute:
                origins.setdefault(found.name, (found.module, found.attribute))
        match statement:
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
                origins[name] = None
    return origins


def _flattened(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        yield statement
        if isinstance(statement, ast.If | ast.Try):
            yield from _flattened([*statement.body, *statement.orelse])
