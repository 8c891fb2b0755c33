"""Computes the exact law of one round's tokens, given its drafts, and the trials needed to test it."""

from typing import NamedTuple

import torch
from scipy.stats import binom
from torch import Tensor

from draftaudit.drivers import oracle

RISK = 1e-6
"""The chance that a script shows a fault in a correct verifier."""
MOST_TRIALS = 50_000


def outcome_law(p: Tensor, q: Tensor, drafts: Tensor, rule: str) -> Tensor:
    """Return [n + 1, symbols]: the chance that so many of n drafts are kept, and this symbol follows.

    `p` is [n + 1, symbols] and `q` [n, symbols]. `rule` is "standard", "block" or "match".
    """
    if not len(drafts):
        return p
    live, column = torch.ones(len(drafts), 1, dtype=torch.bool), drafts[:, None]
    if rule == "match":
        q = torch.nn.functional.one_hot(drafts, p.shape[1]).to(p.dtype)
    by_rule = oracle.by_block if rule == "block" else oracle.by_token
    survival = torch.cat([p.new_ones(1), by_rule(p[:-1, :, None], q[..., None], column, live)[:, 0]])
    kept = survival - torch.cat([survival[1:], p.new_zeros(1)])
    following, weight = p.clone(), 1.0
    for row, draft in enumerate(drafts):
        residual = (weight * p[row] - q[row]).clamp(min=0)
        following[row] = (residual / residual.sum()).nan_to_num(0)
        if rule == "block":
            weight = float((weight * p[row, draft] / q[row, draft]).nan_to_num(0).clamp(max=1))
    return kept[:, None] * following


class CountTest(NamedTuple):
    """Tests how often an event happens. A correct verifier's count lies from `low` to `high`."""

    trials: int
    low: int
    high: int


def count_test(expected: float, observed: float) -> CountTest | None:
    """Return about the smallest test that a verifier with the observed share all but surely fails."""
    trials = 20
    while trials <= MOST_TRIALS:
        low, high = int(binom.ppf(RISK / 2, trials, expected)), int(binom.isf(RISK / 2, trials, expected))
        low, high = (0, 0) if expected == 0 else (trials, trials) if expected >= 1 else (low, high)
        if binom.cdf(high, trials, observed) - binom.cdf(low - 1, trials, observed) < 1e-3:
            return CountTest(trials, low, high)
        trials = int(round(trials * 1.3, -1))
    return None
