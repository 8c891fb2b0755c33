"""Lays out the HTML report's charts. Positions are percentages of the plot, so a chart fits any width."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from draftaudit.checks.finding import Cell, Witness

_MARKS = 64
_LABELS = 12
_LETTERS = 48  # that fit side by side on a phone
_ROUNDS = 6


class Mark(NamedTuple):
    """Holds one cell as it is drawn. Its heights are measured from the top."""

    cell: Cell
    x: float
    observed: float
    expected: float
    low: float
    high: float


class Chart(NamedTuple):
    marks: list[Mark]
    width: float
    """The width of a mark's band."""
    ticks: list[tuple[float, str]]
    labels: list[tuple[float, str]]
    outcomes: list[tuple[float, str]]
    """A label for each mark of a group, if they fit."""
    dividers: list[float]
    omitted: int


def strays(cells: Sequence[Cell]) -> list[Cell]:
    """Return the cells that lie outside their bands."""
    return [cell for cell in cells if not cell.low <= cell.observed <= cell.high]


def _deviation(cell: Cell) -> float:
    """Return how far a cell is from its exact value, where 1 is the edge of its band."""
    gap = cell.observed - cell.expected
    room = cell.high - cell.expected if gap > 0 else cell.expected - cell.low
    return abs(gap) / max(room, 1e-300)


def furthest(cells: Sequence[Cell], count: int) -> list[Cell]:
    return sorted(cells, key=_deviation, reverse=True)[:count]


def furthest_in_order(cells: Sequence[Cell], count: int) -> tuple[Cell, ...]:
    kept = set(map(id, furthest(cells, count)))
    return tuple(cell for cell in cells if id(cell) in kept)


def chart(cells: Sequence[Cell], residuals: bool) -> Chart:
    """Chart each cell's share, or with `residuals` its distance from the exact share, inside its band."""
    shown = furthest_in_order(cells, _MARKS)
    values = [
        [
            value - cell.expected if residuals else value
            for value in (cell.observed, cell.expected, cell.low, cell.high)
        ]
        for cell in shown
    ]
    ticks = _ticks(min(0, *map(min, values)), max(0, *map(max, values)))

    def y(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    step = 100 / len(shown)
    marks = [
        Mark(cell, round((index + 0.5) * step, 2), *map(y, heights))
        for index, (cell, heights) in enumerate(zip(shown, values, strict=True))
    ]
    grouped = len({cell.where for cell in shown}) > 1
    groups = [
        (name, [mark.x for mark in group])
        for name, group in groupby(marks, lambda mark: mark.cell.where if grouped else mark.cell.outcome)
    ]
    room = max(1, min(_LABELS, _LETTERS // max(len(name) + 1 for name, _ in groups)))
    stride = math.ceil(len(groups) / room)
    fit = len(shown) * max(len(cell.outcome) + 1 for cell in shown) <= _LETTERS
    return Chart(
        marks=marks,
        width=round(min(0.7 * step, 6), 2),
        ticks=[(y(tick), f"{100 * tick:{'+' if residuals and tick else ''}g}%") for tick in ticks],
        labels=[(round((xs[0] + xs[-1]) / 2, 2), name) for name, xs in groups[stride // 2 :: stride]],
        outcomes=[(mark.x, mark.cell.outcome) for mark in marks if grouped and fit],
        dividers=[round(xs[0] - step / 2, 2) for _, xs in groups[1:]] if grouped and len(groups) < 33 else [],
        omitted=len(cells) - len(shown),
    )


def _ticks(low: float, high: float) -> list[float]:
    """Return a few round numbers that span the range."""
    rough = max(high - low, 1e-9) / 4
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
    first = math.floor(low / step)
    return [index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)]


class TimelineCell(NamedTuple):
    """Records what a round did at one position."""

    draft: int | None
    committed: int | None


class Timeline(NamedTuple):
    positions: list[int]
    rounds: list[tuple[int, dict[int, TimelineCell]]]
    """Each round's number, and its steps by position."""


def timeline(witness: Witness) -> Timeline:
    """Lay out the two rounds that read the key, and their neighbours."""
    numbered = list(enumerate(witness.timeline, 1))
    nearest = sorted(numbered, key=lambda item: min(abs(item[0] - read) for read in witness.rounds))
    rounds = []
    for number, played in sorted(nearest[:_ROUNDS], key=lambda item: item[0]):
        drafts = {played.start + row: draft for row, draft in enumerate(played.drafts, 1) if draft >= 0}
        committed = dict(enumerate(played.committed, played.start + 1))
        rounds.append(
            (number, {at: TimelineCell(drafts.get(at), committed.get(at)) for at in drafts | committed})
        )
    return Timeline(sorted({position for _, steps in rounds for position in steps}), rounds)
