"""Defines the records of how much of an engine's code was reached. They are part of report.json."""

from typing import Literal, NamedTuple

from draftaudit.checks.finding import Record


class Branch(Record):
    line: int
    way: str
    """The branch in words, such as "if top_k is None is false"."""
    apart: Literal["other hardware", "raises"] | None = None
    """Why no audit on one NVIDIA GPU is expected to take it."""


class FunctionCoverage(Record):
    file: str
    name: str
    line: int
    lines: int
    """How many statements it has, without those that are apart."""
    branches: int
    unreached_lines: tuple[int, ...]
    unreached_branches: tuple[Branch, ...]
    apart: tuple[Branch, ...]

    @property
    def entered(self) -> bool:
        return len(self.unreached_lines) < self.lines

    def __add__(self, other: "FunctionCoverage") -> "FunctionCoverage":
        lines = tuple(line for line in self.unreached_lines if line in other.unreached_lines)
        branches = tuple(way for way in self.unreached_branches if way in other.unreached_branches)
        return self.model_copy(update={"unreached_lines": lines, "unreached_branches": branches})


class Reached(NamedTuple):
    some: int
    of: int

    def __str__(self) -> str:
        """Format the counts with their percentage, rounded down so that only full coverage reads 100%."""
        share = f" ({1000 * self.some // self.of / 10}%)" if self.of else ""
        return f"{self.some:,} of {self.of:,}{share}"


class Coverage(Record):
    """Records what was reached of one source, over all the cases that ran on it."""

    label: str
    functions: tuple[FunctionCoverage, ...]
    """The functions in scope, in the order of their files and lines."""

    def __add__(self, other: "Coverage") -> "Coverage":
        """Return what either of two shards reached."""
        functions: dict[tuple[str, int], FunctionCoverage] = {}
        for function in (*self.functions, *other.functions):
            place = function.file, function.line
            functions[place] = functions.get(place, function) + function
        return Coverage(label=self.label, functions=tuple(functions[place] for place in sorted(functions)))

    @property
    def lines(self) -> Reached:
        total = sum(function.lines for function in self.functions)
        return Reached(total - sum(len(function.unreached_lines) for function in self.functions), total)

    @property
    def branches(self) -> Reached:
        total = sum(function.branches for function in self.functions)
        return Reached(total - sum(len(function.unreached_branches) for function in self.functions), total)
