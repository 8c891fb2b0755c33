"""Defines the record of which lines ran. Kernels give it directly, and Python's trace is turned into it."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

Reach: TypeAlias = Mapping[str, tuple[int, ...]]
"""By file, the first line of each statement that began. A negative line says that its `if` was false."""


def combined(reaches: Iterable[Reach]) -> Reach:
    lines: dict[str, set[int]] = {}
    for reach in reaches:
        for file, found in reach.items():
            lines.setdefault(file, set()).update(found)
    return {file: tuple(sorted(lines[file])) for file in sorted(lines)}


def blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """Yield the lists of statements that are directly inside a statement."""
    yield from filter(None, (getattr(statement, field, None) for field in ("body", "orelse", "finalbody")))
    for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        yield clause.body


class _Extent(NamedTuple):
    line: int
    when_true: range | None
    """For an `if`: the lines of its test and of its body."""


class ArcReader:
    """Reads the steps from line to line that a trace of one file shows."""

    def __init__(self, text: str) -> None:
        self._statements: dict[int, _Extent] = {}
        # Outer statements come first, so each line ends up with the innermost that has it.
        for node in ast.walk(ast.parse(text.removeprefix("\ufeff"))):
            if isinstance(node, ast.stmt):
                inner = [block[0].lineno for block in blocks(node)]
                end = max(min(inner, default=_end(node)), node.lineno + 1)
                when_true = range(node.lineno, _end(node.body[-1])) if isinstance(node, ast.If) else None
                self._statements |= dict.fromkeys(range(node.lineno, end), _Extent(node.lineno, when_true))

    def lines(self, arcs: Iterable[tuple[int, int]]) -> tuple[int, ...]:
        """Return the lines of a `Reach` for these arcs. An arc is two lines that ran one after the other."""
        lines = set()
        for before, after in arcs:
            if reached := self._statements.get(after):
                lines.add(reached.line)
            left = self._statements.get(before)
            if left and left.when_true and after not in left.when_true:
                lines.add(-left.line)
        return tuple(sorted(lines))


def _end(node: ast.stmt) -> int:
    return (node.end_lineno or node.lineno) + 1
