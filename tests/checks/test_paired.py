"""Pairing bounds a correct verifier closely, fails a slightly biased one, and never fails a lossless one."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import known_bias
from draftaudit.checks import statistics
from tests.suites import patched, subject, suite

DRAW = "tl.rand(seed, position * count + step)"
TEST = "u[:, :-1] * q_draft < p_draft"
TORCH = "torch.rand(target_probs.shape[:2])"
REFERENCE = {"adapter": "reference"}
TARGET = {"rows": [[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.35, 0.25, 0.4]]}
BEAM = {"kind": "beam", "rows": [[0.2, 0.5, 0.3]], "width": 2, "depth": 3}
PADDED = {"kind": "ngram", "corpus": [[1, 0, 2, 1, 2]], "padding": "token-0"}


@pytest.fixture
def case(audited):
    def run(*edits, function="keyed", **keys):
        return audited(suite(**{"verifier": subject(function, *edits)} | keys)).cases[0]

    return run


@pytest.mark.parametrize("drafts", [known_bias.Chain, known_bias.Tree])
@pytest.mark.slow
def test_the_bound_covers_a_known_bias_and_only_biased_verifiers_fail(drafts):
    audits = list(known_bias.audits(drafts, verifiers=16, trials=8000))
    assert all(finding.bound >= bias for _, bias, finding in audits)
    assert all(bias < 1e-12 for kind, bias, _ in audits if kind in ("none", "rotation", "halves"))
    failed = [bias for _, bias, finding in audits if finding.status == "fail"]
    assert len(failed) >= 2 and min(failed) > 1e-12


@pytest.mark.parametrize(
    "keys",
    [
        {
            "method": "block",
            "proposal": "gapped-engine-noise",
            "temperature": [0.7, 0],
            "vocabulary": {"size": 9},
        },
        {
            "proposal": "habit",
            "top_k": 2,
            "stop_tokens": [2],
            "window": {"kind": "varying", "min": 0, "max": 3},
        },
        {"presence_penalty": 1, "window": {"kind": "varying", "min": 0, "max": 3, "capped": True}},
        {"proposal": BEAM, "window": 6, "presence_penalty": 1, "temperature": [0.7, 0]},
        # Id 0 is outside the toy in the first of these, and makes equal siblings in the second.
        {"proposal": PADDED, "window": 5, "vocabulary": {"size": 40, "ids": [3, 17, 39]}},
        {"proposal": PADDED, "window": 5},
        {"proposal": PADDED | {"padding": "dead"}, "window": 5},
    ],
)
@pytest.mark.slow
def test_the_reference_agrees_with_the_shadow(case, keys):
    result = case(verifier=REFERENCE, target=TARGET, tolerance=0.2, **keys)
    paired = result.checks["paired"]
    assert (paired.status, paired.trials) == ("pass", 20_000) and paired.diverged <= 1
    assert paired.bound < result.bias_bound / 10


@pytest.mark.parametrize("function", ["keyed", "stateful"])
def test_pairing_changes_no_count(case, function):
    paired, plain = (case(function=function, paired=paired) for paired in ("auto", False))
    assert (paired.checks["paired"].status, plain.checks["paired"].status) == ("pass", "skipped")
    assert paired.checks["law"] == plain.checks["law"] and paired.mean_accepted == plain.mean_accepted


def test_a_slight_bias_is_followed_up_and_has_a_witness(case):
    result = case((TEST, f"{TEST} * 1.002"), function="stateful", trials="auto")
    witness = result.checks["paired"].divergence
    assert result.failures == ["paired"]
    assert witness.threshold == pytest.approx(witness.p / witness.q)
    assert witness.threshold < witness.uniform < witness.threshold * 1.002
    assert len(witness.verifier) > len(witness.exact)


@pytest.mark.slow
def test_a_slightly_lenient_tree_verifier_is_caught_at_the_sum_of_its_siblings(case):
    lenient = patched(REFERENCE, "trees.py", "< reached", "< reached * 1.002")
    result = case(verifier=lenient, target=TARGET, proposal=BEAM, window=6, trials="auto")
    witness = result.checks["paired"].divergence
    assert result.failures == ["paired"] and witness.choice == "coin"
    assert witness.token == witness.drafts[witness.step - 1]
    assert witness.threshold < witness.uniform < witness.threshold * 1.002
    # The siblings are token 1, and then token 2.
    assert witness.threshold in [pytest.approx(sum(row[1 : witness.token + 1])) for row in TARGET["rows"]]


def test_recursive_rejection_sampling_passes_unpaired(case):
    tree = {"kind": "tree", "rows": BEAM["rows"], "branching": [2], "siblings": "with-replacement"}
    result = case(verifier=REFERENCE, target=TARGET, proposal=tree, tolerance=0.2)
    assert result.verdict == "pass" and result.checks["paired"].status == "skipped"


@pytest.mark.parametrize(
    ("draw", "is_paired"),
    [(f"({TORCH} + 0.03) % 1", True), (f"({TORCH} * 7) % 1", False)],
)
def test_another_coupling_is_judged_by_counts_unless_a_bound_is_asked_for(case, draw, is_paired):
    result = case((TORCH, draw), function="stateful")
    assert (result.verdict, result.paired_bound) == ("pass", None)
    assert bool(result.checks["paired"].diverged) == is_paired
    assert case((TORCH, draw), function="stateful", paired=1e-3).verdict == "inconclusive"


def test_auto_trials_wait_for_the_bound_that_is_asked_for(case):
    result = case(function="stateful", trials="auto", paired=1e-4)
    assert result.verdict == "pass" and result.paired_bound <= 1e-4 and 100_000 < result.trials < 500_000


def test_numbers_that_torch_draws_twice_are_not_trusted(case):
    """The verifier looks at its first request's coin, and rewinds the generator or not by what it saw."""
    peek = (
        "state = torch.get_rng_state()\n    if torch.rand(1) < 0.9:\n        torch.set_rng_state(state)\n    "
    )
    start = "return _verify(target_probs, draft_tokens, draft_probs, depths, torch"
    assert case((start, peek + start), function="stateful").paired_bound is None


@pytest.mark.slow
def test_keys_finds_a_reread_that_only_one_request_in_a_thousand_makes(case):
    rare = "tl.rand(seed, tl.where((seed & 1023) == 0, 0, position * count) + step)"
    result = case((DRAW, rare))
    assert result.checks["keys"].status == "fail" and result.paired_bound is None


HASH = """
    stride = tl.where((seed >> 40) % 500 == 0, {stride}, 1).to(tl.uint32)
    h = seed.to(tl.uint32) * 0x1E3779B1 + position.to(tl.uint32) * 0x7FEB352D * stride
    h += step.to(tl.uint32) * 0x046CA68B
    h = (h ^ (h >> 16)) * 0x85EBCA6B
    h = (h ^ (h >> 13)) * 0xC2B2AE35
    tl.store(out + request * count + step, ((h ^ (h >> 16)) >> 8).to(tl.float32) / 2**24)
"""


@pytest.mark.parametrize(("stride", "code"), [(1, None), (0, "keys.reread")])
@pytest.mark.slow
def test_keys_that_alias_across_rounds_for_rare_seeds_are_found(case, stride, code):
    result = case((f"\n    tl.store(out + request * count + step, {DRAW})\n", HASH.format(stride=stride)))
    assert result.checks["keys"].code == code
    assert (result.paired_bound is None) == bool(code)


def test_requests_that_want_different_logprobs_are_bounded_apart(case):
    alike, apart = (
        case(verifier=REFERENCE, logprobs="raw", top_logprobs=tops) for tops in ([1], [1, None, 2, None])
    )
    assert apart.paired_bound == pytest.approx(4 * alike.paired_bound, rel=0.2)


def test_the_limits_agree_with_scipy():
    count, total = np.array([0, 3, 50, 50]), np.array([10**7, 8 * 10**6, 1000, 50])
    exact = [
        stats.binomtest(k, n, alternative="less").proportion_ci(1 - 1e-4).high
        for k, n in zip(count, total, strict=True)
    ]
    assert statistics.upper_limit(count, total, 1e-4) == pytest.approx(exact, rel=1e-4)
    means = np.array([0, 0.01, 1, 40, 5000])
    most = statistics.most_by_chance(means, 1e-9)
    assert (stats.poisson.sf(most, means) <= 1e-9).all() and (
        most <= 1.1 * stats.poisson.isf(1e-9, means + 1e-9) + 2
    ).all()
