"""The laws, the bets and the control, against answers that are worked out in another way."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from draftaudit.models.rollouts import Rollout, Sampling
from draftaudit.real import betting
from draftaudit.real.betting import BETS
from draftaudit.real.calibration import Control, Mean
from draftaudit.real.laws import Rows, law_of
from draftaudit.real.ledger import Ledger
from draftaudit.real.scoring import Scores, lookup_drafts, score

SIZE = 30
EVERY_BET = betting.log_weights(np.ones(len(BETS), bool))


def logprobs_from(seed, rows=1):
    return torch.tensor(np.random.default_rng(seed).normal(size=(rows, SIZE)) * 2).float().log_softmax(1)


def listing(logprobs, size):
    return [
        dict(zip(ids.tolist(), top.tolist(), strict=True))
        for top, ids in zip(*logprobs.topk(size), strict=True)
    ]


def engines_law(logprobs, sampling, top_p_sees_all):
    p = np.exp(logprobs.double().numpy() / sampling.temperature)
    ranked = np.argsort(-p)[: sampling.top_k or None]
    ranked = ranked[p[ranked] >= sampling.min_p * p.max()]
    total = p.sum() if top_p_sees_all else p[ranked].sum()
    kept = ranked[p[ranked].cumsum() - p[ranked] < sampling.top_p * total]
    return np.isin(np.arange(SIZE), kept) * p / p[kept].sum()


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.integers(0, 1000),
    st.builds(
        Sampling,
        st.sampled_from([0.3, 0.7, 1.0, 1.5]),
        st.sampled_from([0, 1, 4, 8, 12]),
        st.sampled_from([0.3, 0.9, 1.0]),
        st.sampled_from([0.0, 0.1]),
    ),
    st.sampled_from([None, 8]),
    st.booleans(),
    st.sampled_from([0, 0.2]),
)
def test_the_law_is_the_engines_given_that_the_token_is_sure(seed, sampling, listed, top_p_sees_all, noise):
    """That holds for either order of the cuts, for a short list, and for an engine that rounds."""
    logprobs = logprobs_from(seed)
    rows = Rows.listing(listing(logprobs, listed)) if listed else Rows(logprobs)
    law = law_of(rows, sampling, max(noise, 1e-4))
    rounded = logprobs[0] + noise * (torch.rand(SIZE, generator=torch.Generator().manual_seed(seed)) - 0.5)
    columns = np.array([int(rows.column(torch.tensor([token]))) for token in range(SIZE)])
    sure = (
        np.bincount(columns, engines_law(rounded, sampling, top_p_sees_all), law.p.shape[1])
        * ~law.unsure[0].numpy()
    )
    if sure.sum():
        assert law.p[0].numpy() == pytest.approx(
            sure / sure.sum(), rel=math.expm1(noise / sampling.temperature), abs=1e-5
        )
    if not noise and (not listed or 0 < sampling.top_k < listed) and sampling.top_p == 1:
        assert sure.sum() == pytest.approx(1)


def test_each_bet_has_its_own_tokens():
    p = torch.tensor([[0.9, 0.0995, 0.00045, 0.00005], [0.0001, 0.6, 0.3949, 0.005]])
    q = torch.tensor([[0.1, 0.2, 0.3, 0.4], [0.7, 0.1, 0.1, 0.1]])
    scores = score(
        Rollout([2, 0, 1, 2], [2, 0], Sampling()),
        [Rows(row[None].log()) for row in p],
        [Rows(row[None].log()) for row in q],
    )
    masses = {
        "top": [0.9, 0.6],
        "lookup": [0.9, 0.3949],
        "repeat": [0.99995, 0.995],
        "draft-top": [0.00005, 0.0001],
        "draft-over": [0.1, 0.0051],
        "tail-2": [0.0005, 0.0051],
        "tail-3": [0.0005, 0.0001],
        "stale": [0, 0.0001],
        "outside": [0, 0],
    }
    columns = dict(zip(BETS, zip(scores.mass.T, scores.hit.T, strict=True), strict=True))
    assert {name: columns[name][0].tolist() for name in masses} == {
        name: pytest.approx(mass, rel=1e-4) for name, mass in masses.items()
    }
    assert [name for name in masses if columns[name][1][1]] == [
        "repeat",
        "draft-top",
        "draft-over",
        "tail-2",
        "tail-3",
        "stale",
    ]


def test_a_lookup_prefers_the_longest_match_and_then_the_latest():
    assert lookup_drafts([1, 2, 3, 9, 2, 4, 1, 2, 0, 2, 7]) == [-2, -2, -2, -2, -2, 3, -2, 2, 3, -2, 0]


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(0.7, top_k=5), Sampling(0.7, top_p=0.9)], ids=str)
@pytest.mark.parametrize("listed", [None, 12])
def test_no_bet_drifts_on_average_over_the_token(sampling, listed):
    logprobs, q = logprobs_from(1, 3), Rows(logprobs_from(2, 3))
    rows = Rows.listing(listing(logprobs, listed)) if listed else Rows(logprobs)
    drift = np.zeros(len(BETS))
    for token, chance in enumerate(engines_law(logprobs[2], sampling, False)):
        rollout = Rollout([3, 4, 5, 3], [4, 3, token], sampling, sampled=[False, False, True])
        scores = score(rollout, [rows], [q])
        drift += chance * (scores.hit - scores.mass).sum(0)
    assert np.abs(drift).max() < 1e-5


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(top_k=5)], ids=str)
@pytest.mark.parametrize("told", ["nothing", "logprobs", "lists", "both"])
def test_a_controls_estimate_has_no_bias_whatever_it_tells(sampling, told):
    reference = logprobs_from(1)
    engine = (reference + logprobs_from(2) / 4).log_softmax(1)
    estimate, truth = np.zeros((2, len(BETS)))
    for token, chance in enumerate(engines_law(engine[0], sampling, False)):
        logprobs = [float(engine[0, token])] if told in ("logprobs", "both") else None
        control = Rollout(
            [1, 2, 1], [token], sampling, logprobs, listing(engine, 6) if told in ("lists", "both") else None
        )
        scores = score(control, [Rows(reference)], [Rows(logprobs_from(3))], is_control=True)
        estimate, truth = estimate + chance * scores.drift[0], truth + chance * (scores.hit - scores.mass)[0]
    assert np.abs(truth).max() > 0.02 and estimate == pytest.approx(truth, abs=1e-5)


def coin(random, tokens, drift):
    """Return the scores of tokens whose first bet has this drift."""
    mass = np.zeros((tokens, len(BETS)))
    mass[:, 0] = random.uniform(0.2, 0.7, tokens)
    hit = random.random(mass.shape) < mass + drift * (mass > 0)
    return Scores(mass, hit, 0, 0, hit - mass)


def test_the_alarms_stay_within_alpha_at_the_edge_of_what_is_allowed_and_the_limits_hold():
    random, alarms, misses = np.random.default_rng(0), 0, 0
    for _ in range(60):
        ledger = Ledger(betting.log_weights(np.arange(len(BETS)) == 0), alpha=0.2)
        ledger.add(coin(random, 300, 0.1), None, quantisation=0.1)
        alarms += bool(ledger.failed_at)
        misses += not ledger.limits[0, 0] <= 0.1 <= ledger.limits[1, 0]
    assert 0 < alarms <= 12 and misses <= 2


def test_a_drift_is_noticed_before_it_is_beyond_excuse_and_a_control_excuses_it():
    scores, (alone, controlled) = (
        coin(np.random.default_rng(0), 2000, 0.2),
        (Ledger(EVERY_BET, 0.01) for _ in range(2)),
    )
    alone.add(scores, None, quantisation=0.1)
    controlled.add(scores, np.full((2, len(BETS)), 0.2) * (np.arange(len(BETS)) == 0), quantisation=0.1)
    assert 0 < alone.drifted_at < alone.failed_at and not controlled.drifted_at
    assert alone.bound > 0.2 > 0.1 > controlled.bound


def test_a_controls_limits_allow_for_rollouts_that_differ_and_for_what_it_never_saw():
    random, misses = np.random.default_rng(0), 0
    for _ in range(200):
        mean = Mean()
        for length in random.integers(20, 60, 10):
            mean.add(np.tile(random.normal(0.01, 0.05, len(BETS)), (length, 1)), luck=0)
        low, high = mean.interval(0.1)
        misses += not ((low < 0.01) & (high > 0.01)).all()
    assert 5 < misses < 35

    quiet = Mean()
    for _ in range(10):
        quiet.add(np.zeros((100, len(BETS))), luck=1)
    assert (1 - quiet.interval(0.01)[1, 0]) ** 1000 < 0.01 / len(BETS)


def test_logprobs_that_its_own_tokens_contradict_do_not_calibrate():
    random, control = np.random.default_rng(0), Control()
    for _ in range(30):
        scores = coin(random, 100, 0.2)
        control.add(scores._replace(drift=scores.mass * 0, luck=0))
    low, high = control.drift(0.01)[:, 0]
    assert low < 0.2 < high
