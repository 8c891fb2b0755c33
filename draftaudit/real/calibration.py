"""Measures how far an engine drifts from the reference without speculation, which is then no fault."""

from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from draftaudit.models.rollouts import Sampling
from draftaudit.real.betting import BETS, Floats
from draftaudit.real.scoring import Scores

FEWEST_ROLLOUTS = 8
ALPHA_SHARE = 0.2
"""The part of a test's alpha that pays for the error of the control's estimate."""


def quantisation_drift(sampling: Sampling) -> float:
    """Return the largest drift that rounding and quantisation may explain, where there is no control.

    A low temperature magnifies a logit's error, and a cut turns it into a token that is forbidden.
    """
    cooled = 0.1 / min(max(sampling.temperature, 0.3), 1)
    return cooled + 0.05 * sampling.cuts


@dataclass
class Mean:
    """Estimates each bet's mean drift. Rollouts are the independent units, and only their sums are kept."""

    rollouts: int = 0
    tokens: int = 0
    squared_tokens: int = 0
    sums: Floats = field(default_factory=lambda: np.zeros((3, len(BETS))))
    """The sums over rollouts of a rollout's total drift, of its square, and of it times the tokens."""
    luck: float = 0.0

    def add(self, drifts: Floats, luck: float) -> None:
        total, tokens = drifts.sum(0), len(drifts)
        self.rollouts, self.tokens = self.rollouts + 1, self.tokens + tokens
        self.squared_tokens += tokens**2
        self.sums = self.sums + np.array([total, total**2, total * tokens])
        self.luck = max(self.luck, luck)

    def interval(self, alpha: float) -> Floats:
        """Return limits [2, bets] that hold for all bets at once, except with a chance of about alpha."""
        total, squares, products = self.sums
        mean, each = total / self.tokens, alpha / (2 * len(BETS))
        spread = (squares - 2 * mean * products + mean**2 * self.squared_tokens).clip(0)
        error = np.sqrt(spread * self.rollouts / (self.rollouts - 1)) / self.tokens
        unseen = self.luck * -np.log(each) / self.tokens  # an event that is too rare to have shown yet
        reach = stats.t.isf(each, self.rollouts - 1) * error + unseen
        return np.array([mean - reach, mean + reach])


@dataclass
class Control:
    """Sums up the rollouts that an engine gave without speculation, for one kind of request."""

    by_logprobs: Mean = field(default_factory=Mean)
    by_tokens: Mean = field(default_factory=Mean)

    def add(self, scores: Scores) -> None:
        assert scores.drift is not None
        if len(scores.mass):
            self.by_logprobs.add(scores.drift, scores.luck)
            self.by_tokens.add(scores.hit - scores.mass, 1.0)

    def drift(self, alpha: float) -> Floats | None:
        """Return the limits [2, bets] of its drifts, or None if it has too few rollouts."""
        if self.by_tokens.rollouts < FEWEST_ROLLOUTS:
            return None
        told, drawn = self.by_logprobs.interval(alpha), self.by_tokens.interval(alpha)
        # Logprobs that aren't raw, or a sampler's setting that we don't know of, show as a disagreement.
        agree = (told[0] <= drawn[1]) & (drawn[0] <= told[1])
        return told if agree.all() else drawn
