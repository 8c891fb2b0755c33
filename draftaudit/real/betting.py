"""Tests whether sampled tokens follow a law, in a way that stays valid whenever it is stopped.

A *bet* is a set of tokens A, chosen before the token y is seen. Its *drift* is how much more often y is in A
than the law p says. Each bet is played at several stakes s:

    Z = 1[y in A] - p(A)          its conditional mean is the drift
    W = sum of log(1 + s Z)       the wealth

As 1 + x <= exp(x), exp(W - s * sum of drifts) is a supermartingale. So is a weighted mean of them over all
bets and stakes. If the drifts stay within what is allowed, that mean, the *evidence*, ever reaches 1 / alpha
with a chance of at most alpha.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

Floats = NDArray[np.float64]


class Bet(NamedTuple):
    tokens: str
    """The set, as the subject of a sentence."""
    cap: float
    """The most mass that the set can have, which limits its stakes."""
    weight: float
    """Its share of the evidence. The sets that known faults inflate get the most."""
    too_much: str
    """What would give the set too much mass."""


_LENIENT = "Accepting drafts too readily, or resampling from p and not from the residual, would do this."
_TAIL = "Accepting drafts unverified, or too high a temperature, would do this."
_UNCUT = "Verifying drafts before the cuts or against another position's row would do this."
BETS = {
    "top": Bet(
        "the target's top token",
        1,
        12,
        "Verifying greedily, too low a temperature or an unasked cut would do this.",
    ),
    "lookup": Bet("the token that an n-gram lookup would draft", 1, 22, _LENIENT),
    "repeat": Bet(
        "the set of tokens that are already in the text",
        1,
        4,
        "Favouring drafts that copy the text would do this.",
    ),
    "draft-top": Bet(
        "the drafter's top token",
        1,
        14,
        "Verifying argmax drafts as if they were drawn from q would do this.",
    ),
    "draft-over": Bet("the set of tokens that the drafter rates above the target", 1, 22, _LENIENT),
    "tail-2": Bet("the least likely 1% of the law", 1e-2, 3, _TAIL),
    "tail-3": Bet("the least likely 0.1% of the law", 1e-3, 1, _TAIL),
    "tail-4": Bet("the least likely 0.01% of the law", 1e-4, 1, _TAIL),
    "tail-5": Bet("the least likely 0.001% of the law", 1e-5, 1, _TAIL),
    "outside": Bet("the set of tokens that the cuts forbid", 0, 6, _UNCUT),
    "far-outside": Bet("the set of tokens a whole logit beyond the cuts", 0, 4, _UNCUT),
    "stale": Bet(
        "the set of tokens that were 1,000 times likelier one position earlier",
        1e-3,
        6,
        "Sampling from the previous position's row would do this.",
    ),
    "unlisted": Bet("the set of tokens that the reference doesn't list", 1, 4, _TAIL),
}

_SMALL = [0.9, *(2.0**-power for power in range(1, 9))]
_STAKES = [*_SMALL, *(-stake for stake in _SMALL), *(4.0**power for power in range(1, 9))]
_PAIRS = [
    (number, stake) for number, bet in enumerate(BETS.values()) for stake in _STAKES if stake * bet.cap < 1
]
BET, STAKE = (np.array(column) for column in zip(*_PAIRS, strict=True))
"""The bet and the stake of each pair that is played."""


def log_weights(played: NDArray[np.bool_]) -> Floats:
    """Return each pair's share of the evidence, given which bets [bets] the reference lets us play.

    Faults mostly add mass to the sets, so the stakes on that get more. A rare set needs its large stakes.
    """
    caps, weights = np.array([(bet.cap, bet.weight) for bet in BETS.values()]).T
    useful = np.where(caps[BET] < 1, STAKE > 1, STAKE > 2.0**-7)
    shares = np.where(useful, 1.0, np.where(caps[BET] < 1, 0.05, 0.2))
    shares *= (np.where(played, weights, 1e-6) / np.bincount(BET, shares))[BET]
    return np.log(shares / shares.sum())


def log_gains(z: Floats) -> Floats:
    """Return what each token [..., bets] adds to each pair's wealth [..., pairs]."""
    return np.log1p(z[..., BET] * STAKE)


def by_pair(wealth: Floats, allowed: Floats, weights: Floats) -> Floats:
    """Return the log of each pair's part of the evidence.

    `allowed` [..., 2, bets] has the lowest and the highest drift that is no fault, summed over the tokens.
    """
    return wealth - STAKE * allowed[..., (STAKE > 0).astype(int), BET] + weights


def log_evidence(wealth: Floats, allowed: Floats, weights: Floats) -> Floats:
    return logsumexp(by_pair(wealth, allowed, weights), axis=-1)


def limits(wealth: Floats, tokens: int, alpha: float) -> Floats:
    """Return the limits [2, bets] of each bet's mean drift. They hold for all bets and times at once."""
    edges = (wealth - np.log(len(STAKE) / alpha)) / (STAKE * max(tokens, 1))
    lower = [edges[(number == BET) & (STAKE > 0)].max() for number in range(len(BETS))]
    upper = [edges[(number == BET) & (STAKE < 0)].min() for number in range(len(BETS))]
    return np.array([lower, upper]).clip(-1, 1)
