"""Adds up the bets over many rollouts, and notes when the evidence first passes its threshold."""

import math
from dataclasses import dataclass, field

import numpy as np

from draftaudit.real import betting
from draftaudit.real.betting import BETS, STAKE, Floats
from draftaudit.real.scoring import Scores

_CURVE_STEP = 1.05  # between the numbers of tokens at which the evidence is kept for a plot
_BLOCK = 4096  # tokens that are added at once


def _two_for_each_bet() -> Floats:
    return np.zeros((2, len(BETS)))


@dataclass
class Ledger:
    """Holds a test's running sums. Its size doesn't grow with the text, and it holds none of it."""

    weights: Floats
    alpha: float
    """The chance of a false alarm, if the drifts are as allowed."""
    rollouts: int = 0
    tokens: int = 0
    unjudged: int = 0
    uncontrolled: int = 0
    """The tokens for whose kind of request there was no control."""
    wealth: Floats = field(default_factory=lambda: np.zeros(len(STAKE)))
    shares: Floats = field(default_factory=_two_for_each_bet)
    """The sums of each set's mass, and of its hits."""
    control: Floats = field(default_factory=_two_for_each_bet)
    """The sums of the limits of the control's drift."""
    expected: Floats = field(default_factory=_two_for_each_bet)
    """The sums of the lowest and the highest drift that the control and measured rounding account for."""
    excusable: Floats = field(default_factory=_two_for_each_bet)
    """The same, with what quantisation may explain where there is no control."""
    drifted_at: int = 0
    """The token at which the drift was shown to be more than `expected`, or 0."""
    failed_at: int = 0
    """The token at which it was shown to be more than `excusable`, or 0."""
    curve: list[tuple[int, float]] = field(default_factory=list)
    """The log of the evidence against `excusable`, after some numbers of tokens."""

    def add(
        self, scores: Scores, control: Floats | None, quantisation: float, rounding: Floats | float = 0
    ) -> None:
        """Add a rollout.

        `control` [2, bets] limits the drift without speculation, and `quantisation` stands in if it is None.
        `rounding` [tokens, bets] is a further drift that is no fault.
        """
        count = len(scores.mass)
        self.rollouts, self.unjudged = self.rollouts + 1, self.unjudged + scores.unjudged
        self.uncontrolled += count * (control is None)
        known = np.zeros((2, len(BETS))) if control is None else control
        self.control = self.control + count * known
        self.shares = self.shares + np.array([scores.mass.sum(0), scores.hit.sum(0)])

        either_way = np.array([[-1], [1]])
        room = np.broadcast_to(rounding, scores.mass.shape)[:, None] * either_way
        expected = allowed_by(known) + room
        excusable = expected + either_way * quantisation * (control is None)
        for start in range(0, count, _BLOCK):
            block = slice(start, start + _BLOCK)
            self._play((scores.hit - scores.mass)[block], expected[block], excusable[block])

    @property
    def limits(self) -> Floats:
        return betting.limits(self.wealth, self.tokens, self.alpha)

    @property
    def bound(self) -> float:
        """The most by which any set's mass may differ from the control's, or without one from the law's."""
        (low, high), (control_low, control_high) = self.limits, self.control / max(self.tokens, 1)
        return min(1.0, float(max((high - control_low).max(), (control_high - low).max())))

    def leading_bet(self, allowed: Floats) -> int:
        return int(betting.BET[betting.by_pair(self.wealth, allowed, self.weights).argmax()])

    def _play(self, z: Floats, expected: Floats, excusable: Floats) -> None:
        wealth = self.wealth + betting.log_gains(z).cumsum(0)
        expected, excusable = self.expected + expected.cumsum(0), self.excusable + excusable.cumsum(0)
        self.drifted_at = self.drifted_at or self._alarm(betting.log_evidence(wealth, expected, self.weights))
        evidence = betting.log_evidence(wealth, excusable, self.weights)
        self.failed_at = self.failed_at or self._alarm(evidence)
        for token, value in enumerate(evidence.tolist(), self.tokens + 1):
            if not self.curve or token >= _CURVE_STEP * self.curve[-1][0] or token == self.failed_at:
                self.curve.append((token, value))
        self.tokens += len(z)
        self.wealth, self.expected, self.excusable = wealth[-1], expected[-1], excusable[-1]

    def _alarm(self, evidence: Floats) -> int:
        passed = np.flatnonzero(evidence >= -math.log(self.alpha))
        return self.tokens + int(passed[0]) + 1 if len(passed) else 0


def allowed_by(control: Floats) -> Floats:
    """Return the drifts [2, bets] that are no fault: the control's, and all that are nearer to the law."""
    return np.array([control[0].clip(max=0), control[1].clip(min=0)])
