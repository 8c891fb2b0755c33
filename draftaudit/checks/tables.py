"""Lays a tally's counts beside the exact law, in tables whose rows and columns have names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from draftaudit.checks.finding import Cell
from draftaudit.checks.statistics import band
from draftaudit.drivers.tally import Tally, TallyLayout
from draftaudit.toy.law import OTHER, Law

_SHOWN = 256


class Table(NamedTuple):
    counts: np.ndarray  # [rows, columns]
    probabilities: np.ndarray  # [rows, columns]
    row: Callable[[int], str]
    column: Callable[[int], str]
    sentence: str  # takes `row`, `column` and `share`

    def describe(self, row: int, column: int) -> str:
        seen, due = shares(self.counts[row, column] / self.counts[row].sum(), self.probabilities[row, column])
        sentence = self.sentence.format(row=self.row(row), column=self.column(column), share=seen)
        return f"{sentence}; the target says {due}"

    def cells(self, alpha: float) -> tuple[Cell, ...]:
        """Return the cells for a report. Of a large table, those are the ones that stray furthest."""
        samples = self.counts.sum(1, keepdims=True)
        observed = self.counts / np.maximum(samples, 1)
        low, high = band(self.probabilities, samples, alpha)
        stray = np.abs(observed - self.probabilities) / np.maximum(high - low, 1e-300)
        rows, columns = np.nonzero((samples > 0) & ((self.probabilities > 0) | (observed > 0)))
        shown = np.sort(np.argsort(-stray[rows, columns], kind="stable")[:_SHOWN])
        return tuple(
            Cell(
                where=self.row(row),
                outcome=self.column(column),
                observed=observed[row, column],
                expected=self.probabilities[row, column],
                samples=samples[row, 0],
                low=low[row, column],
                high=high[row, column],
            )
            for row, column in zip(rows[shown].tolist(), columns[shown].tolist(), strict=True)
        )


class Tables(NamedTuple):
    """Holds the tables of one stratum."""

    trials: int
    sequences: Table
    positions: Table
    transitions: Table
    pooled: Table  # the transitions, by class of token
    flow: np.ndarray  # [contexts, symbols]: the exact share of each transition among a trial's tokens


def tabulate(tally: Tally, law: Law, layout: TallyLayout, stratum: int) -> Tables:
    kind = stratum % len(law.probabilities)
    rows, occupancy = law.probabilities[kind], law.occupancy(kind, layout.length)
    sequences, positions, transitions = (
        tally.tables[name][stratum] for name in ("sequences", "positions", "transitions")
    )
    marginals = occupancy @ layout.pool(rows)
    joint = marginals[0] if layout.pooled else law.sequences(kind, layout.prefix)

    def token(column: int) -> str:
        return class_name(law, layout, column)

    def sequence(column: int) -> str:
        return " ".join(token(int(c)) for c in np.unravel_index(column, (layout.classes,) * layout.prefix))

    def after(row: int) -> str:
        return f"after {law.names[row]}"

    following = "{row} comes {column} in {share} of draws"
    return Tables(
        int(sequences.sum()),
        Table(
            sequences[None],
            joint[None],
            lambda _: _first(layout),
            sequence,
            "{share} of trials begin {column}",
        ),
        Table(
            positions,
            marginals,
            lambda row: f"token {row + 1}",
            token,
            "{row} is {column} in {share} of trials",
        ),
        Table(transitions, rows, after, lambda column: symbol_name(law, column), following),
        Table(layout.pool(transitions), layout.pool(rows), after, token, following),
        occupancy.mean(0)[:, None] * rows,
    )


def symbol_name(law: Law, symbol: int) -> str:
    return "a token outside the toy" if law.ids[symbol] == OTHER else str(law.ids[symbol])


def class_name(law: Law, layout: TallyLayout, number: int) -> str:
    low, high = layout.edges[number], layout.edges[number + 1] - 1
    return symbol_name(law, low) if low == high else f"one of {law.ids[low]} to {law.ids[high]}"


def shares(observed: float, expected: float) -> tuple[str, str]:
    """Format two shares as percentages, with the digits that it takes to tell them apart."""
    for digits in range(3, 12):
        texts = f"{100 * observed:#.{digits}g}", f"{100 * expected:#.{digits}g}"
        if abs(observed - expected) >= 3 * 10.0**-digits * max(observed, expected) and texts[0] != texts[1]:
            break
    return f"{texts[0].rstrip('.')}%", f"{texts[1].rstrip('.')}%"


def _first(layout: TallyLayout) -> str:
    return "token 1" if layout.prefix == 1 else f"tokens 1 to {layout.prefix}"
