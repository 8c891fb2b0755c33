"""Defines the `rows` check. At how many recorded positions is the verifier wrong, and by how much?"""

from collections.abc import Mapping

import numpy as np

from draftaudit.cases.recorded import RecordedTarget
from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Planner, Study
from draftaudit.checks.finding import Finding, RowFigures
from draftaudit.checks.rows.measures import EVENTS, MeasuredBlock
from draftaudit.checks.statistics import binomial_p
from draftaudit.verifiers.traits import Traits

_LEVEL = 1e-9
"""Its chance of a false alarm. That is too small to need a share of alpha, which every case would pay."""
_ROUNDING = 2e-4  # of a logprob in float32, with room to spare
_LOGITS, _LONGEST = 2**26, 64  # that one study draws from, and its rows


class RowsCheck(Check):
    needs = "tokens"  # so that it is inconclusive, and not skipped, where its studies can't run

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        return None if isinstance(case.target, RecordedTarget) else "the case's target isn't recorded"

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        spec, studies = planner.case.target, {}
        assert isinstance(spec, RecordedTarget)
        size = min(max(_LOGITS // (spec.samples * spec.tokens), planner.case.window.max + 1), _LONGEST)
        for first in range(0, spec.rows, size):
            chunk = planner.chunk(label := f"rows from {first}", planner.backend)
            rows = tuple(range(first, min(first + size, spec.rows)))
            studies[label] = Study(f"{__name__}.study:measure", (chunk, rows), planner.backend)
        return studies

    def combine(self, findings: Mapping[str, Finding]) -> Finding:
        blocks = [finding for finding in findings.values() if isinstance(finding, MeasuredBlock)]
        if len(blocks) < len(findings):
            return super().combine(findings)
        rows = [row for block in blocks for row in block.measures]
        samples = np.array([row.samples for row in rows])[:, None]
        counts, chances = np.array([row.counts for row in rows]), np.array([row.chances for row in rows])

        stands_out = binomial_p(counts, samples, chances) <= _LEVEL / 2 / counts.size
        sampled = (stands_out * abs(counts / samples.clip(min=1) - chances)).max(axis=1)
        reported = np.array([row.reported if row.reported > row.doubt + _ROUNDING else 0 for row in rows])
        # A few dozen samples measure a row far less well than its logprobs, where those are wrong too.
        bias = np.where(reported > 0, reported, sampled)
        figures = RowFigures(
            positions=len(rows),
            affected=int(np.count_nonzero(bias)),
            mean_bias=float(bias.mean()),
            largest_bias=float(bias.max()),
            worst_row=int(bias.argmax()) if bias.any() else None,
            samples=blocks[0].samples,
            by_logprobs=blocks[0].by_logprobs,
            tied=sum(row.doubt > 0 for row in rows),
        )
        trend = _trend(counts.sum(0), int(samples.sum()), (chances * samples).sum(0))
        reason = "; ".join(filter(None, (figures.sentence, trend)))
        if figures.affected or trend:
            return Finding(status="fail", reason=reason, code="rows.bias", rows=figures)
        return Finding(status="pass", reason=reason, rows=figures)


def _trend(counts: np.ndarray, samples: int, expected: np.ndarray) -> str | None:
    """Describe a bias over all the rows that is too small for any one, if there is one.

    Unequal chances only narrow a sum, so a binomial test is valid.
    """
    chances = expected / max(samples, 1)
    if not (plain := binomial_p(counts, np.array(samples), chances) <= _LEVEL / 2 / len(EVENTS)).any():
        return None
    event = int(np.where(plain, abs(counts - expected), -1).argmax())
    return (
        f"over all rows, {counts[event] / samples:.2%} of tokens were {EVENTS[event]}, "
        f"where the target gives {chances[event]:.2%}"
    )


CHECK = RowsCheck()
