"""Defines the `law` check. Do the tokens follow the target, and how much bias does the evidence rule out?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from draftaudit.checks.base import Bound, Check, Counts
from draftaudit.checks.finding import Finding
from draftaudit.checks.statistics import binomial_p, bonferroni, multinomial_fit, variation_bound
from draftaudit.checks.tables import Table, Tables, as_id, context_name, shares, symbol_name, tabulate
from draftaudit.drivers.tally import UNIT, Tally, TallyLayout
from draftaudit.toy.law import OTHER, Law

_BOUNDED_CELLS = 4096
_MARGINALS = 4096
_NOISE = 1e-5  # of a chance that is computed in float32
_EVENTS = ("a draft to verify", "an accepted draft", "a rejection", "a second round")


class Bias(NamedTuple):
    """Describes the strongest evidence of bias in a tally."""

    p_value: float
    reason: str
    stratum: int
    forbidden: int = 0  # tokens that the target rules out

    @property
    def code(self) -> str:
        return "law.forbidden-token" if self.forbidden else "law.bias"

    @property
    def strength(self) -> float:
        """The logarithm of the odds against chance. Each forbidden token counts as odds of 20."""
        return 3.0 * self.forbidden or -math.log(max(self.p_value, 1e-300))


class LawCheck(Check):
    weight = 4
    needs = "tokens"
    collector = f"{__name__}.collect:collect"

    def judge(self, counts: Counts, alpha: float) -> Finding:
        tally, law, layout, kinds, _, bound, tolerance, *_ = counts
        bias = find_bias(tally, law, layout)
        tables = tabulate(tally, law, layout, bias.stratum)
        finding = Finding(
            status="pass",
            p_value=bias.p_value,
            sequences=tables.sequences.cells(alpha),
            by_position=tables.positions.cells(alpha),
            by_context=tables.pooled.cells(alpha),
        )
        if bias.p_value <= alpha:
            return finding.turned(
                "fail", ", ".join(filter(None, (kinds[bias.stratum], bias.reason))), bias.code
            )
        if missing := _unexercised(tally):
            return finding.turned(
                "inconclusive",
                f"no request had {missing}, so the verifier wasn't fully tried",
                "law.unexercised",
                missing=missing,
            )
        if tally.breach:
            return finding.turned(
                "inconclusive",
                "some of the verifier's answers were invalid, so its tokens can't be counted as they came",
                "law.invalid-answers",
            )
        if bound.value > tolerance:
            over = f"a bias of up to {bound.value:.3g} isn't ruled out, and the tolerance is {tolerance:g}"
            return finding.turned("inconclusive", f"{over}. Run more trials", "law.too-few-trials")
        return finding


def find_bias(tally: Tally, law: Law, layout: TallyLayout) -> Bias:
    """Return the strongest evidence of bias, with a p-value that allows for every test made.

    Strata are judged apart, since their biases may cancel.
    """
    if forbidden := find_forbidden(tally, law):
        return forbidden
    found = [
        _test(tabulate(tally, law, layout, stratum), tally.tables["twins"][stratum], stratum)
        for stratum in range(min(layout.strata, tally.trials))
    ]
    worst = min(found, default=Bias(1.0, "", 0))
    return worst._replace(p_value=bonferroni([bias.p_value for bias in found]))


def find_forbidden(tally: Tally, law: Law, among: Sequence[int] | None = None) -> Bias | None:
    """Return evidence of a token that the target forbids, in any stratum or only `among` these."""
    transitions = tally.tables["transitions"]
    for stratum in range(len(transitions)) if among is None else among:
        seen = transitions[stratum] * (law.probabilities[stratum % len(law.probabilities)] == 0)
        if seen.any():
            context, symbol = map(int, np.unravel_index(seen.argmax(), seen.shape))
            count, draws = seen[context, symbol], transitions[stratum, context].sum()
            reason = (
                f"a request got a token that it must never get: {as_id(symbol_name(law, symbol))}, after "
                f"{context_name(law, context)}. That happened {'once' if count == 1 else f'{count:,} times'} "
                f"in {draws:,} draws"
            )
            return Bias(0.0, reason, stratum, int(seen.sum()))
    return None


def bias_bound(tally: Tally, law: Law, layout: TallyLayout, alpha: float) -> Bound:
    """Bound the bias in the finest view of the output that has a small table.

    The largest bound over the strata holds for each of them. Trials are taken to be independent, which the
    `calls` check tests.
    """
    whole = layout.prefix == layout.length and not layout.pooled
    by_transitions = not whole and law.successor.size <= _BOUNDED_CELLS
    bounds = []
    for stratum in range(layout.strata):
        tables = tabulate(tally, law, layout, stratum)
        if by_transitions:
            counts, exact = tables.transitions.counts, tables.flow
        elif layout.pooled:
            counts, exact = tables.positions.counts.sum(0), tables.positions.probabilities.mean(0)
        else:
            counts, exact = tables.sequences.counts, tables.sequences.probabilities
        bounds.append(
            variation_bound(counts / counts.sum(), exact, tables.trials, alpha) if tables.trials else 1.0
        )
    coarse = "pooled tokens" if layout.pooled else f"prefix of {layout.prefix}"
    return Bound(max(bounds), "sequence" if whole else "transitions" if by_transitions else coarse)


def marginals(tally: Tally, law: Law, layout: TallyLayout) -> list[list[float]] | None:
    """Return the observed shares, [position][token id], or None if that table is large or isn't kept."""
    plain = not layout.pooled and OTHER not in law.ids
    if not plain or layout.length * layout.classes > _MARGINALS:
        return None
    return (tally.tables["positions"].sum(0) / tally.trials).tolist()


def _test(tables: Tables, twins: np.ndarray, stratum: int) -> Bias:
    """Run every test on one stratum. They come in the order in which their findings are easiest to read."""
    by_position = [_fit(tables.positions, slice(row, row + 1)) for row in range(len(tables.positions.counts))]
    first = min(by_position, key=lambda test: test[0])
    tests = [(bonferroni([p for p, _ in by_position]), first[1]), _fit(tables.pooled), _fit(tables.sequences)]
    if tables.pooled.counts.shape != tables.transitions.counts.shape:
        tests.append(_fit(tables.transitions))
    pairs, equal = twins
    chance = (tables.sequences.probabilities**2).sum()
    if chance < 1 - _NOISE and pairs:
        seen, due = shares(equal / pairs, chance)
        reason = f"{seen} of neighbouring requests began with the same tokens, where chance gives {due}"
        tests.append(
            (float(binomial_p(equal, pairs, chance)), f"{reason}, so they may share their random numbers")
        )
    # Every test fails on a gross bias, and the odds then say no more about where it is.
    _, reason = min(tests, key=lambda test: max(test[0], 1e-100))
    return Bias(bonferroni([p for p, _ in tests]), reason, stratum)


def _fit(table: Table, rows: slice = slice(0, None)) -> tuple[float, str]:
    p_value, (row, column) = multinomial_fit(table.counts[rows], table.probabilities[rows])
    return p_value, table.describe(rows.start + row, column) if p_value < 1 else ""


def _unexercised(tally: Tally) -> str | None:
    """Return the first thing that the toy allows, and that no scored round saw."""
    if "events" not in tally.tables:
        return None
    observed, expected, _ = tally.tables["events"] / UNIT
    due = expected > _NOISE * tally.scored_rounds
    due[0] = True
    return next((name for name, missing in zip(_EVENTS, due & (observed == 0), strict=True) if missing), None)


CHECK = LawCheck()
