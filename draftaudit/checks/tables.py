"""Lays a tally's counts beside the exact law, in tables whose rows and columns have names."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from draftaudit.checks.finding import Cell
from draftaudit.checks.statistics import band
from draftaudit.drivers.tally import Tally, TallyLayout
from draftaudit.toy.law import OTHER, Law

_SHOWN = 256
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


class Table(NamedTuple):
    counts: np.ndarray  # [rows, columns]
    probabilities: np.ndarray  # [rows, columns]
    row: Callable[[int], str]
    column: Callable[[int], str]
    words: Callable[[int, int], tuple[str, str]]
    """Gives what a row is about and what a column says of it, as in "the second token" and "id 2"."""
    unit: str
    """What its samples are, such as "requests"."""

    def describe(self, row: int, column: int) -> str:
        count, (subject, outcome) = self.counts[row, column], self.words(row, column)
        seen, due = shares(count / self.counts[row].sum(), self.probabilities[row, column])
        if not count:
            return f"{subject} was never {outcome}. It should be in {due} of {self.unit}"
        return f"{subject} was {outcome} in {seen} of {self.unit}. It should be in {due}"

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

    def began(_: int, column: int) -> tuple[str, str]:
        return "the start of the reply", _tokens(sequence(column))

    def stood(row: int, column: int) -> tuple[str, str]:
        return f"the {ordinal(row + 1)} token", as_id(token(column))

    def followed(name: Callable[[int], str]) -> Callable[[int, int], tuple[str, str]]:
        return lambda row, column: (f"after {context_name(law, row)}, the next token", as_id(name(column)))

    symbol = partial(symbol_name, law)
    return Tables(
        int(sequences.sum()),
        Table(sequences[None], joint[None], lambda _: _first(layout), sequence, began, "requests"),
        Table(positions, marginals, lambda row: f"token {row + 1}", token, stood, "requests"),
        Table(transitions, rows, after, symbol, followed(symbol), "draws"),
        Table(layout.pool(transitions), layout.pool(rows), after, token, followed(token), "draws"),
        occupancy.mean(0)[:, None] * rows,
    )


def symbol_name(law: Law, symbol: int) -> str:
    return "a token outside the toy" if law.ids[symbol] == OTHER else str(law.ids[symbol])


def class_name(law: Law, layout: TallyLayout, number: int) -> str:
    low, high = layout.edges[number], layout.edges[number + 1] - 1
    return symbol_name(law, low) if low == high else f"one of {law.ids[low]} to {law.ids[high]}"


def as_id(name: str) -> str:
    """Write a token's number as "id 2", so that it can't be taken for a position."""
    return f"id {name}" if name.isdigit() else name


def context_name(law: Law, context: int) -> str:
    """Name a context as it follows the word "after", as in "the tokens 1 0, in state 1 of the grammar"."""
    recent, comma, history = law.names[context].partition(",")
    return _tokens(recent) + comma + history


def ordinal(number: int) -> str:
    if number <= len(_ORDINALS):
        return _ORDINALS[number - 1]
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def _tokens(ids: str) -> str:
    if not ids.replace(" ", "").isdigit():
        return ids
    return f"the tokens {ids}" if " " in ids else f"token {ids}"


def shares(observed: float, expected: float) -> tuple[str, str]:
    """Format two shares as percentages, with the digits that it takes to tell them apart."""
    for digits in range(3, 12):
        texts = f"{100 * observed:#.{digits}g}", f"{100 * expected:#.{digits}g}"
        if abs(observed - expected) >= 3 * 10.0**-digits * max(observed, expected) and texts[0] != texts[1]:
            break
    return f"{texts[0].rstrip('.')}%", f"{texts[1].rstrip('.')}%"


def _first(layout: TallyLayout) -> str:
    return "token 1" if layout.prefix == 1 else f"tokens 1 to {layout.prefix}"
