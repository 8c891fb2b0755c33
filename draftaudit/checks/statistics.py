"""Holds the statistical tests and bounds that the checks share. Each p-value holds far into the tail."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from draftaudit.drivers.tally import UNIT

_POOLED = 30  # the least expected count of a cell in a chi-square statistic
_CANDIDATES = 32
_BETS = 2.0 ** np.arange(-18, 4)
_MEAN_BETS = np.array([0.1, 0.4, 0.75, 0.95])


class GoodnessOfFit(NamedTuple):
    p_value: float
    worst: tuple[int, int]
    """The row and the column of the cell that fits least."""


def bonferroni(p_values: list[float]) -> float:
    return min(1.0, min(p_values, default=1.0) * len(p_values))


def multinomial_fit(counts: np.ndarray, probabilities: np.ndarray) -> GoodnessOfFit:
    """Test whether each row of `counts` [rows, cells] is a sample of that row of `probabilities`.

    A chi-square test finds a bias that is spread over many cells. An exact test of the most surprising cell
    finds one that is concentrated, in a cell too rare for chi-square too.
    """
    totals = counts.sum(1, keepdims=True)
    expected = totals * probabilities
    surprise = special.kl_div(counts, expected) + special.kl_div(totals - counts, (totals - expected).clip(0))
    # Rounding can leave a certain outcome a hair short of 1, and an impossible one is not a matter of fit.
    uncertain = (expected > 0) & ((probabilities > 0).sum(1, keepdims=True) > 1)
    surprise = np.where(uncertain, surprise, -1).ravel()
    candidates = np.argsort(-surprise)[: min(_CANDIDATES, uncertain.sum())]
    if not len(candidates):
        return GoodnessOfFit(1.0, (0, 0))
    rows, cells = np.unravel_index(candidates, counts.shape)
    exact = binomial_p(counts[rows, cells], totals[rows, 0], probabilities[rows, cells])
    worst = exact.argmin()
    tests = [float(exact[worst] * uncertain.sum()), _chi_square_p(counts, expected)]
    return GoodnessOfFit(bonferroni(tests), (int(rows[worst]), int(cells[worst])))


def binomial_p(count: np.ndarray, total: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Return the exact two-sided p-value of `count` events in `total`, each with this `chance`."""
    at_least = np.where(count > 0, special.betainc(count, total - count + 1.0, chance.clip(0, 1)), 1)
    at_most = np.where(count < total, special.betaincc(count + 1.0, total - count, chance.clip(0, 1)), 1)
    return np.minimum(1, 2 * np.minimum(at_least, at_most))


def _chi_square_p(counts: np.ndarray, expected: np.ndarray) -> float:
    pearson = deviance = freedom = 0.0
    for row in np.flatnonzero(expected.sum(1) >= 2 * _POOLED):
        seen, due = _pool(counts[row], expected[row])
        pearson += ((seen - due) ** 2 / due).sum()
        deviance += 2 * special.kl_div(seen, due).sum()
        freedom += len(due) - 1
    # Pearson's statistic has too heavy a tail on few cells, and the deviance too high a mean on many.
    return float(special.chdtrc(freedom, min(pearson, deviance))) if freedom else 1.0


def _pool(counts: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge the sparse cells, by their expected counts alone, until every cell expects `_POOLED` or more."""
    order = np.argsort(expected, kind="stable")
    counts, expected = counts[order], expected[order]
    sparse = int((expected < _POOLED).sum())
    if not sparse:
        return counts, expected
    reached = expected[:sparse].cumsum()
    starts = [0, *np.searchsorted(reached, np.arange(2 * _POOLED, reached[-1] - _POOLED, 2 * _POOLED))]
    starts += range(sparse + (reached[-1] < _POOLED), len(expected))
    return np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)


def martingale_p(drift: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return the p-value of each sum of steps that should have mean 0, and have size 1 at most.

    `drift` is the sum, and `variance` the sum of the steps' conditional variances.

    By Bennett's inequality, exp(b * drift - (e^b - 1 - b) * variance) has mean 1 or less for any bet b,
    however each step depends on the earlier ones. The best of a fixed list of bets is taken, on either side.
    """
    gains = _BETS * np.abs(drift)[:, None] - (np.expm1(_BETS) - _BETS) * variance[:, None]
    return np.exp(np.minimum(0, math.log(2 * len(_BETS)) - gains.max(1)))


def band(chance: np.ndarray, samples: np.ndarray | int, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the range that holds every cell's observed share, but for `alpha` (Bernstein's inequality)."""
    third = math.log(2 * chance.size / alpha) / 3 / np.maximum(samples, 1)
    reach = np.where(
        chance * (1 - chance) > 0, third + np.sqrt(third**2 + 6 * third * chance * abs(1 - chance)), 0
    )
    return (chance - reach).clip(0, 1), (chance + reach).clip(0, 1)


def variation_bound(shares: np.ndarray, probabilities: np.ndarray, trials: int, alpha: float) -> float:
    """Bound the total variation between the law behind `shares` and the target, but for `alpha`.

    The observed variation is convex in the shares, so its mean is no less than the true one. One trial
    moves it by 1 / trials at most, so McDiarmid's inequality bounds how far it can fall short of its mean.
    """
    observed = np.abs(shares - probabilities).sum() / 2
    return min(1.0, float(observed) + math.sqrt(math.log(1 / alpha) / (2 * trials)))


def mean_bound(total: np.ndarray, squares: np.ndarray, count: np.ndarray, alpha: float) -> np.ndarray:
    """Bound the size of the true mean of `count` independent values in [-1, 1], but for `alpha`.

    `total` is their sum, and `squares` the sum of their squares. For x >= -1 and a bet b in [0, 1), Fan's
    inequality gives exp(b * x + (log(1 - b) + b) * x ** 2) <= 1 + b * x. The best of a few bets is taken.
    However alike the values are, the bound stays above log(1 / alpha) / count: so rare a value can hide.
    """
    bets = _MEAN_BETS.reshape(-1, *[1] * total.ndim)
    slack = (math.log(len(bets) / alpha) - (np.log1p(-bets) + bets) * squares) / bets
    return np.minimum(1, (np.abs(total) + slack.min(0)) / np.maximum(count, 1e-300))


def upper_limit(count: np.ndarray, total: np.ndarray, alpha: float) -> np.ndarray:
    """Return Clopper and Pearson's upper limit on the chance behind `count` events in `total`."""
    return np.where(count < total, special.betainccinv(count + 1.0, np.maximum(total - count, 1), alpha), 1.0)


def mcnemar_p(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the exact two-sided p-value that pairs which differ do so either way equally often."""
    return binomial_p(one, one + other, np.full(one.shape, 0.5))


def most_by_chance(mean: np.ndarray, alpha: float) -> np.ndarray:
    """Return the most independent events that this mean explains, but for `alpha` (Chernoff's bound)."""
    # The bound is exp(k - mean) * (mean / k) ** k, which Lambert's function solves for k.
    mean = np.maximum(mean, 1e-12)
    return np.floor(mean * np.exp(1 + special.lambertw((-math.log(alpha) / mean - 1) / math.e).real))


_ROUNDING = 1e-4  # how far float32, on either side, may move one chance


class Scores(NamedTuple):
    observed: np.ndarray
    expected: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> "Scores":
        return cls(*table / UNIT)

    def test(self, steps: float | np.ndarray) -> tuple[float, int]:
        """Return the p-value of all the events, and the index of the worst. Each had `steps` chances."""
        drift = (np.abs(self.observed - self.expected) - _ROUNDING * steps).clip(0)
        p_values = martingale_p(drift, self.variance)
        worst = np.lexsort((-drift / np.sqrt(self.variance + 1), p_values))[0]
        return bonferroni(p_values.tolist()), int(worst)
