"""Describes what an audit reached of an engine's code."""

import itertools
from collections.abc import Iterator, Sequence

from draftaudit.coverage.model import Coverage, FunctionCoverage
from draftaudit.report import text

_NAMED = 3  # functions


def shares(coverage: Coverage) -> str:
    return f"{coverage.branches} branches and {coverage.lines} lines"


def summary(coverage: Coverage) -> str:
    """Say how much was reached, and name the largest functions that never ran."""
    reached = f"Of the sampling code of {coverage.label}, the audit reached {shares(coverage)}."
    idle = sorted((f for f in coverage.functions if not f.entered), key=lambda function: -function.lines)
    if not idle:
        return reached
    more = f" and {len(idle) - _NAMED:,} more" if len(idle) > _NAMED else ""
    names = ", ".join(function.name for function in idle[:_NAMED])
    return f"{reached} {text.counted(len(idle), 'function')} never ran: {names}{more}."


def gaps_by_file(coverage: Coverage) -> Iterator[tuple[str, Coverage, list[FunctionCoverage]]]:
    """Yield each file, its coverage, and those of its functions that have something to list."""
    for file, found in itertools.groupby(coverage.functions, key=lambda function: function.file):
        functions = tuple(found)
        listed = [f for f in functions if f.unreached_lines or f.unreached_branches or f.apart]
        yield file, Coverage(label=file, functions=functions), listed


def spans(lines: Sequence[int]) -> str:
    """Write line numbers as ranges, as in "3, 7-9"."""
    runs = itertools.groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0])
    ends = ([line for _, line in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in ends)
