"""Cuts a module down to the top-level statements that some names need. Line numbers stay as they are."""

import ast
import functools
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from draftaudit.sources.deferral import absolute_name, names_in


class _Outline(NamedTuple):
    """Holds a module's top-level statements, each as the range of its lines, counted from 0."""

    starts: dict[int, range]
    """By the line of the statement's keyword, counted from 1."""
    binders: dict[str, list[range]]
    starred: list[str]


class Excerpts:
    """Hands out a module's statements as they are needed, each at most once."""

    def __init__(self, text: str, package: str) -> None:
        self._lines = text.split("\n")
        self._outline = _outline(text, package)
        self._taken: set[range] = set()
        self.starred = self._outline.starred
        """The modules from which this one imports every name."""

    def offers(self, name: str) -> bool:
        """Return whether a statement that hasn't been handed out binds this name."""
        return not self._taken.issuperset(self._outline.binders.get(name, ()))

    @contextmanager
    def taking(self, names: Collection[str | int]) -> Iterator[str]:
        """Give the text of these names' definitions, of the statements at these lines, and of all they use.

        If the block fails, the statements are put back, so that the next request for them fails too.
        """
        starts, binders, _ = self._outline
        wanted = [lines for line, lines in starts.items() if line in names]
        wanted += [lines for name in names for lines in binders.get(str(name), ())]
        kept: set[range] = set()
        while wanted:
            if (lines := wanted.pop()) not in kept and lines not in self._taken:
                kept.add(lines)
                used = _used("\n".join(self._lines[lines.start : lines.stop]))
                wanted += [binder for name in used for binder in binders.get(name, ())]
        part = [""] * len(self._lines)
        for lines in (*kept, *binders.get("annotations", ())):  # that one is from `__future__`
            part[lines.start : lines.stop] = self._lines[lines.start : lines.stop]
        self._taken |= kept
        try:
            yield "\n".join(part)
        except BaseException:
            self._taken -= kept
            raise


@functools.lru_cache(maxsize=256)
def _outline(text: str, package: str) -> _Outline:
    outline = _Outline({}, {}, [])
    for statement in ast.parse(text).body:
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        lines = outline.starts[statement.lineno] = range(first - 1, statement.end_lineno or first)
        for name in _bound(statement):
            outline.binders.setdefault(name, []).append(lines)
            if name == "*" and isinstance(statement, ast.ImportFrom):
                outline.starred.append(absolute_name(statement.module or "", statement.level, package))
    return outline


@functools.lru_cache(maxsize=4096)
def _used(statement: str) -> set[str]:
    return names_in(ast.parse(statement))


def _bound(node: ast.AST) -> Iterator[str]:
    """Yield the globals that a top-level statement may bind."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Name(name, ast.Store()):
            yield name
        case ast.alias(name, alias):
            yield alias or name.partition(".")[0]
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound(child)
