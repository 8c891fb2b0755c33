"""A cause is named only if a rerun shows it."""

import pytest

from tests.suites import subject, suite

TEST = "u[:, :-1] * q_draft < p_draft"


@pytest.fixture
def causes(audited):
    def run(verifier, **keys):
        (case,) = audited(suite(verifier=verifier, **keys), diagnose=True).cases
        assert case.checks["law"].status == "fail"
        return {cause.change: cause.law for cause in case.causes}

    return run


@pytest.mark.slow
def test_key_reuse_is_not_blamed_on_the_temperature(causes):
    found = causes(
        subject("keyed", ("position * count + step", "position + step")), temperature=0.8, trials=60_000
    )
    assert found["a new seed each round"] == "pass" and "temperature 1" not in found


@pytest.mark.slow
def test_a_bias_that_needs_a_full_batch_is_not_blamed_on_whatever_was_changed(causes):
    found = causes(subject("keyed", (TEST, f"{TEST} * (1 + (len(p) > 16_000))")), temperature=0.8)
    assert found and set(found.values()) == {"fail"}


def test_a_bias_that_no_rerun_shows_has_no_cause(causes):
    once = "_verify.calls = getattr(_verify, 'calls', 0) + (len(p) > 16_000)\n    requests, live ="
    edits = ("requests, live =", once), (TEST, f"{TEST} * (1 + (len(p) > 16_000 and _verify.calls == 1))")
    assert causes(subject("stateful", *edits)) == {}
