import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import TARGETS, Sampler
from draftaudit.checks.statistics import _pool, band, binomial_p, martingale_p, multinomial_fit
from draftaudit.checks.tables import shares


@pytest.mark.parametrize("count", [0, 1, 9, 25, 40])
def test_the_binomial_test_is_exact(count):
    mass = [math.comb(40, k) * Fraction(1, 4) ** k * Fraction(3, 4) ** (40 - k) for k in range(41)]
    expected = min(1, 2 * min(sum(mass[: count + 1]), sum(mass[count:])))
    assert binomial_p(np.array(count), np.array(40), np.array(0.25)) == pytest.approx(
        float(expected), rel=1e-9
    )


def test_a_spread_out_bias_gets_the_chi_square_of_scipy():
    counts = 10_000 + 150 * (-1) ** np.arange(100)
    fit = multinomial_fit(counts[None], np.full((1, 100), 0.01))
    assert fit.p_value == pytest.approx(2 * stats.chisquare(counts).pvalue, rel=0.01)


def test_a_rare_cell_is_judged_though_it_is_pooled():
    fit = multinomial_fit(np.array([[4994, 5000, 6]]), np.array([[0.5 - 1e-6, 0.5, 1e-6]]))
    assert fit.p_value < 1e-12
    assert fit.worst == (0, 2)


@pytest.mark.parametrize("seed", range(20))
def test_pooling_keeps_every_count_and_leaves_no_sparse_cell(seed):
    rng = np.random.default_rng(seed)
    expected = rng.dirichlet(np.full(rng.integers(2, 300), 0.1)) * rng.integers(60, 5000)
    counts = rng.poisson(expected)
    pooled_counts, pooled = _pool(counts, expected)
    assert (pooled_counts.sum(), pooled.sum()) == (counts.sum(), pytest.approx(expected.sum()))
    assert pooled.min() >= 30


@pytest.mark.parametrize(("total", "chance"), [(50, 0.01), (2000, 0.3), (10**6, 1e-5)])
def test_the_martingale_test_and_the_band_hold_against_exact_binomial_tails(total, chance):
    counts = np.arange(min(total, 2000) + 1)
    mass = stats.binom.pmf(counts, total, chance)
    p_values = martingale_p(counts - total * chance, np.full(len(counts), total * chance * (1 - chance)))
    for alpha in (1e-2, 1e-6, 1e-12):
        low, high = band(np.array(chance), total, alpha)
        assert 0 < mass[p_values <= alpha].sum() <= alpha
        assert 0 < mass[(counts < low * total) | (counts > high * total)].sum() <= alpha


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("trials", [100, 3000, 10**9])
@pytest.mark.slow
def test_exact_samples_raise_no_more_alarms_than_alpha(target, trials):
    sampler = Sampler(*TARGETS[target])
    assert np.mean([sampler.p_value(trials) <= 0.05 for _ in range(200)]) <= 0.05


@pytest.mark.parametrize("target", TARGETS)
def test_a_known_bias_is_found_and_its_bound_covers_it(target):
    sampler = Sampler(*TARGETS[target], bias=0.01)
    assert sampler.p_value(10**7) < 1e-10
    bounds = np.array([sampler.bound(10**7, 0.05) for _ in range(100)])
    assert np.mean(bounds < sampler.variation) <= 0.05
    assert bounds.max() < sampler.variation + 0.003


def test_stopping_early_keeps_to_alpha():
    sampler = Sampler(*TARGETS["skewed"])
    ends = [sampler.stopped_early(alpha=0.05, tolerance=0.03) for _ in range(40)]
    assert sum(end.findings["law"].status == "fail" for end in ends) <= 2
    assert all(end.bound.value <= 0.03 for end in ends if end.findings["law"].status == "pass")


def test_shares_get_the_digits_that_tell_them_apart():
    assert shares(0.41667, 0.5) == ("41.7%", "50.0%")
    assert shares(0.50041, 0.5) == ("50.04%", "50.00%")
