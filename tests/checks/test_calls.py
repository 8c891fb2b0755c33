"""A fault that strikes whole calls leaves no bound standing that is below its bias."""

import numpy as np
import pytest

from benchmarks import calibration
from draftaudit.checks.statistics import mean_bound
from tests.suites import subject, suite

TEST = "u[:, :-1] * q_draft < p_draft"
COUNTED = ("def stateful(", "import itertools\ncalls = itertools.count(1)\ndef stateful(")
TOY = {"target": {"rows": [[0.2, 0.8]]}, "proposal": {"kind": "fixed", "next": [0]}, "window": 1, "length": 2}


@pytest.fixture
def struck(audited):
    def run(lenience, every, **keys):
        """One call in `every` adds `lenience` to the chance of accepting. The trials make fewer calls."""
        fault = (TEST, f"{TEST} + {lenience} * (next(calls) % {every} == 0)")
        verifier = subject("stateful", COUNTED, fault)
        return audited(suite(**TOY | {"verifier": verifier, "calls": 400, "trials": 30_000} | keys)).cases[0]

    return run


def test_a_gross_fault_in_rare_calls_fails_and_leaves_no_bound(struck):
    result = struck(1, every=150)
    assert (result.failures, result.checks["calls"].code) == (["calls"], "calls.whole-call")
    assert (result.bias_bound, result.paired_bound) == (None, None)


def test_a_mild_fault_in_rare_calls_withdraws_the_paired_bound(struck):
    result, bias = struck(0.15, every=40), 0.15 / 40
    assert (result.verdict, result.paired_bound) == ("pass", None)
    assert min(result.bias_bound, result.checks["calls"].bound) > bias


def test_a_case_that_has_failed_loses_its_bounds_and_gains_no_failure(struck):
    result = struck(1, every=20, batch=500)
    assert (result.checks["law"].status, result.checks["calls"].status) == ("fail", "skipped")
    assert (result.bias_bound, result.checks["paired"].bound) == (None, None)


def test_a_correct_verifier_is_bounded_by_the_number_of_calls(struck):
    result = struck(0, every=1, stop_tokens=[[1], []], temperature=[1, 0.5], window=3, length=5)
    calls = result.checks["calls"]
    assert (result.verdict, calls.calls, calls.diverged) == ("pass", 400, 0)
    assert np.log(1 / result.alpha) / 400 < calls.bound < 0.07


def test_no_sample_of_zeros_bounds_a_mean_below_what_could_hide():
    bound = float(mean_bound(np.zeros(1), np.zeros(1), np.array([500]), 1e-4)[0])
    assert 1e-6 < (1 - bound) ** 500 <= 1e-4


@pytest.mark.parametrize("rate", [1 / 200, 1 / 20])
def test_the_bound_covers_a_fault_that_strikes_whole_calls(rate):
    _, too_low = calibration.struck_calls(rate, calls=128, runs=200, alpha=0.05)
    assert too_low <= 10
