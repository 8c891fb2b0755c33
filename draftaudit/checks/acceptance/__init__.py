"""Defines the `acceptance` check. Are drafts accepted as often as the verifier's rule says?"""

import numpy as np

from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Counts, unmodelled_settings
from draftaudit.checks.finding import Cell, Finding
from draftaudit.checks.statistics import Scores, band
from draftaudit.checks.tables import shares
from draftaudit.verifiers.traits import Traits


class AcceptanceCheck(Check):
    weight = 1
    collector = f"{__name__}.collect:collect"

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        rule = case.verifier.rule or traits.rule
        if rule == "match" and case.engine_noise:
            return "drafts and target samples may share random numbers, so the exact rate is unknown"
        return (
            "the verifier's rule of acceptance is unknown"
            if rule == "unknown"
            else unmodelled_settings(traits)
        )

    def judge(self, counts: Counts, alpha: float) -> Finding:
        rounds = counts.tally.scored_rounds
        scores = Scores.of(counts.tally.tables["survival"])
        p_value, worst = scores.test(rounds)
        observed, expected = scores.observed[:-1] / rounds, scores.expected[:-1] / rounds
        finding = Finding(status="pass", p_value=p_value, lengths=_lengths(observed, expected, rounds, alpha))
        if p_value > alpha:
            return finding
        reason = (
            f"a round accepted {observed.sum():.4f} drafts on average. "
            f"By the verifier's rule it should be {expected.sum():.4f}"
        )
        if worst < len(observed) and abs(observed.sum() - expected.sum()) < abs(observed - expected)[worst]:
            seen, due = shares(observed[worst], expected[worst])
            reason = f"{seen} of rounds accepted {worst + 1} or more drafts. It should be {due}"
        return finding.turned("fail", reason, "acceptance.rate")


def _lengths(observed: np.ndarray, expected: np.ndarray, rounds: int, alpha: float) -> tuple[Cell, ...]:
    """Return the shares of rounds that accept exactly n drafts, given the shares that accept at least n."""
    observed, expected = (-np.diff([1, *survival, 0]).clip(-1, 0) for survival in (observed, expected))
    return tuple(
        Cell(
            where="accepted", outcome=str(n), observed=seen, expected=due, samples=rounds, low=low, high=high
        )
        for n, (seen, due, low, high) in enumerate(
            zip(observed, expected, *band(expected, rounds, alpha), strict=True)
        )
    )


CHECK = AcceptanceCheck()
