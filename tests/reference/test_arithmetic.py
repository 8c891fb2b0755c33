"""The reference verifier against answers worked out in exact arithmetic."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

import pytest
import torch
from scipy import stats

from draftaudit.backends import open_backend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.rounds import Window
from draftaudit.verifiers.conformance import committed, made_up_round
from draftaudit.verifiers.loading import load
from draftaudit.verifiers.traits import Setup

REQUESTS = 40_000


def fractions(*weights):
    return [Fraction(weight, sum(weights)) for weight in weights]


P = [fractions(5, 3, 2), fractions(2, 5, 3), fractions(3, 3, 4), fractions(1, 0, 9)]
Q = [fractions(14, 1, 5), fractions(1, 18, 1), fractions(1, 1, 18)]


def exact_outcomes(method, p, q, drafts):
    """The law of a round's committed tokens, given its drafts, as the two papers state it."""
    ratios = [p[i][x] / q[i][x] for i, x in enumerate(drafts)]
    depth, weights = len(drafts), [Fraction(1)]
    for ratio in ratios:
        weights.append(min(weights[-1] * ratio, 1) if method == "block" else 1)
    residuals = [[max(weights[i] * a - b, 0) for a, b in zip(p[i], q[i], strict=True)] for i in range(depth)]
    residuals.append(p[depth])
    if method == "block":
        masses = list(map(sum, residuals))
        passes = [1, *(masses[i] / (masses[i] + 1 - weights[i]) for i in range(1, depth)), weights[depth]]
        lengths = [passes[n] * prod(1 - later for later in passes[n + 1 :]) for n in range(depth + 1)]
    else:
        passes = [*(min(ratio, 1) for ratio in ratios), 0]
        lengths = [prod(passes[:n]) * (1 - passes[n]) for n in range(depth + 1)]
    return {
        (*drafts[:n], token): lengths[n] * mass / sum(residuals[n])
        for n in range(depth + 1)
        for token, mass in enumerate(residuals[n])
        if lengths[n] and mass
    }


def logits(rows):
    return torch.tensor([list(map(float, row)) for row in rows]).log().expand(REQUESTS, -1, -1)


def observed_outcomes(method, drafts, has_q=True, rows=3, cache="probabilities", q=Q):
    setup = Setup(method, 3, 3, REQUESTS, "cpu", "float32", (Parameters(),), has_q, ragged=True)
    sent = torch.full((REQUESTS,), rows)
    round = made_up_round(setup, REQUESTS)._replace(
        target_logits=logits(P),
        draft_tokens=torch.tensor(drafts).expand(REQUESTS, -1),
        draft_logits=logits(q) if has_q else None,
        window=Window(sent, sent),
    )
    adapter = load(VerifierSpec(adapter="reference", options={"q": cache})).adapter
    with open_backend("native").running():
        return Counter(map(tuple, committed(adapter.start(setup).verify(round))))


def assert_follows(observed, exact):
    assert sum(exact.values()) == 1
    assert set(observed) == set(exact)
    expected = [float(chance * REQUESTS) for chance in exact.values()]
    assert stats.chisquare([observed[outcome] for outcome in exact], expected).pvalue > 1e-5


@pytest.mark.parametrize(("method", "mean"), [("standard", Fraction(10, 9)), ("block", Fraction(11, 9))])
def test_the_exact_law_gives_the_means_of_sun_et_al(method, mean):
    p, q = [fractions(1, 2)] * 3, [fractions(2, 1)] * 2
    accepted = sum(
        q[0][a] * q[1][b] * chance * (len(tokens) - 1)
        for a, b in product(range(2), repeat=2)
        for tokens, chance in exact_outcomes(method, p, q, (a, b)).items()
    )
    assert accepted == mean


@pytest.mark.parametrize("method", ["standard", "block"])
@pytest.mark.parametrize("drafts", [(0, 1, 2), (0, 0, 2), (2, 1, 0)])
@pytest.mark.parametrize("cache", ["probabilities", "logits"])
def test_sampled_drafts(method, drafts, cache):
    assert_follows(observed_outcomes(method, drafts, cache=cache), exact_outcomes(method, P, Q, drafts))


@pytest.mark.parametrize("method", ["standard", "block"])
def test_fixed_drafts(method):
    one_hot = [fractions(1, 0, 0), fractions(0, 1, 0), fractions(0, 0, 1)]
    observed = observed_outcomes(method, (0, 1, 2), has_q=False)
    assert_follows(observed, exact_outcomes(method, P, one_hot, (0, 1, 2)))


@pytest.mark.parametrize("method", ["standard", "block"])
@pytest.mark.parametrize(
    "cut",
    [
        {"drafts": (0, 1, 2), "rows": 1},
        {"drafts": (0, -1, 2)},
        {"drafts": (0, 1, 2), "q": [Q[0], [float("nan")] * 3, Q[2]]},
        {"drafts": (0, 1, 2), "q": [Q[0], fractions(1, 0, 1), Q[2]]},
    ],
    ids=["short window", "hole", "NaN row", "q is 0 at the draft"],
)
def test_a_block_that_ends_after_one_draft(method, cut):
    assert_follows(observed_outcomes(method, **cut), exact_outcomes(method, P, Q, (0,)))


@pytest.mark.parametrize(
    ("parameters", "weights"),
    [
        (Parameters(), (1, 8, 2, 4)),
        (Parameters(temperature=0.5), (1, 64, 4, 16)),
        (Parameters(temperature=0), (0, 1, 0, 0)),
        (Parameters(top_k=3), (0, 8, 2, 4)),
        (Parameters(top_k=9), (1, 8, 2, 4)),
        (Parameters(top_p=0.6), (0, 8, 0, 4)),
        (Parameters(top_p=0.01), (0, 1, 0, 0)),
        (Parameters(min_p=0.2), (0, 8, 2, 4)),
        (Parameters(temperature=0.5, min_p=0.2), (0, 64, 0, 16)),
        (Parameters(top_k=2, top_p=0.6), (0, 1, 0, 0)),
    ],
)
def test_sampling_parameters(parameters, weights):
    sampling = load(VerifierSpec(adapter="reference")).source.module("sampling")
    round = made_up_round(Setup("standard", 4, 1, 1, "cpu", "float32", (parameters,), False), 1)
    raw = torch.tensor([1.0, 8, 2, 4]).log().expand(1, 2, 4)
    p = sampling.target_probabilities(raw, round.requests, round.draft_tokens)
    assert p[0].tolist() == [pytest.approx(list(map(float, fractions(*weights))), abs=1e-6)] * 2
