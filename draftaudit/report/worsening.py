"""Tells which of a case's failures an earlier result had too, with the same code and no smaller."""

import math

from draftaudit.checks.finding import Finding
from draftaudit.report.model import CaseResult

_ALPHA = 1e-6  # the chance that an unchanged failure is called worse


def unchanged_failures(was: CaseResult, now: CaseResult) -> tuple[str, ...]:
    """Return the names of the checks that fail now just as they did.

    A finding of an earlier release has no code, and is matched by its check and its size alone.
    """
    if _bound_has_grown(was, now):
        return ()
    before, after = was.findings, now.findings
    return tuple(
        name
        for name in now.failures
        if name in was.failures
        and before[name].code in (None, after[name].code)
        and before[name].facts.get("tensor") in (None, after[name].facts.get("tensor"))
        and not _has_grown(before[name], after[name])
    )


def _bound_has_grown(was: CaseResult, now: CaseResult) -> bool:
    """Return whether the bias bound is larger than the earlier bias could make it.

    A bound exceeds the true bias by at most twice its margin. The margin was below the earlier bound, and it
    shrinks with the root of the trials.
    """
    if "law" not in now.failures or not (was.bias_bound and now.bias_bound):
        return False
    limit = was.bias_bound * (1 + 2 * math.sqrt(was.trials / now.trials))
    return was.bias_scope == now.bias_scope and now.bias_bound > limit


def _has_grown(before: Finding, after: Finding) -> bool:
    """Return whether some share is further from its exact value than it can have been before."""
    earlier, later = _shares(before), _shares(after)
    common = earlier.keys() & later.keys()
    for key in common:
        exact = key[-1]
        (low, high), (new_low, new_high) = (
            _interval(*shares[key], len(common)) for shares in (earlier, later)
        )
        if max(new_low - exact, exact - new_high) > max(high - exact, exact - low):
            return True
    return False


def _shares(finding: Finding) -> dict[tuple, tuple[float, int]]:
    """Return each observed share with its number of samples. A key ends in the share's exact value."""
    shares: dict[tuple, tuple[float, int]] = {}
    for table in ("sequences", "by_position", "by_context", "lengths"):
        for cell in getattr(finding, table) or ():
            # The exact rate of acceptance depends on the drafts, so it is known only roughly.
            exact = round(cell.expected, 2) if table == "lengths" else cell.expected
            shares[table, cell.where, cell.outcome, exact] = cell.observed, cell.samples
    if finding.diverged is not None and finding.trials:
        shares["diverged", 0.0] = finding.diverged / finding.trials, finding.trials
    if finding.rows:
        shares["rows", 0.0] = finding.rows.affected / finding.rows.positions, finding.rows.positions
    return shares


def _interval(share: float, samples: int, tests: int) -> tuple[float, float]:
    """Return the Clopper-Pearson interval of a share, wide enough to hold in all of `tests` at once."""
    from scipy.special import betaincinv  # it is slow to import

    count, tail = round(share * samples), _ALPHA / (4 * tests)
    low = betaincinv(count, samples - count + 1, tail) if count else 0.0
    high = 1 - betaincinv(samples - count, count + 1, tail) if count < samples else 1.0
    return float(low), float(high)
