"""Tests whether tokens are drawn from their exact rows, which a comparison of logprobs can't show."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from draftaudit.checks.scenario.rows import Rows
from draftaudit.checks.statistics import bonferroni, martingale_p

_STEPS = range(4)  # from one id to the next, around the vocabulary. A toy's drafter favours one of them
_BETS = (
    *("the target's likeliest token", "its least likely token"),
    *(f"the id {step} above the one before" if step else "the token before" for step in _STEPS),
    "an even id",
)
_ALL = "any parameters"


class Bets:
    """Counts, for each feature of a request, how often a token falls in sets that were fixed before it."""

    def __init__(self, slack: float) -> None:
        """`slack` is how far rounding can move the chance of a set."""
        self._slack = slack
        self._sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((4, len(_BETS))))

    def add(self, last: int, tokens: Sequence[int], rows: Rows, features: Sequence[str]) -> None:
        """Count a reply's tokens. `last` is the last token of its prompt."""
        law, ids = rows.law, np.arange(rows.law.shape[1])
        following = ((np.array([last, *tokens[:-1]]) + step) % len(ids) for step in _STEPS)
        picks = law.argmax(1), np.where(law > 0, law, 2).argmin(1), *following
        sets = np.stack([*(ids == pick[:, None] for pick in picks), np.broadcast_to(ids % 2 == 0, law.shape)])
        chance, hit = (sets * law).sum(2), sets[:, np.arange(len(tokens)), tokens]  # [bets, n]
        moments = np.stack([hit, chance, chance * (1 - chance), np.ones_like(chance)]) @ ~rows.tied
        for feature in (_ALL, *features):
            self._sums[feature] += moments

    def test(self) -> tuple[float, str, str]:
        """Return the p-value of all the bets, the feature with the worst, and a sentence on that one."""
        if not self._sums:
            return 1.0, "", ""
        observed, expected, variance, tokens = np.concatenate(list(self._sums.values()), axis=1)
        drift = (np.abs(observed - expected) - self._slack * tokens).clip(0)
        p_values = martingale_p(drift, variance.clip(0))
        worst = int(p_values.argmin())
        feature, bet = list(self._sums)[worst // len(_BETS)], _BETS[worst % len(_BETS)]
        seen, due = observed[worst] / max(tokens[worst], 1), expected[worst] / max(tokens[worst], 1)
        sentence = (
            f"requests with {feature} got {bet} in {seen:.1%} of {tokens[worst]:,.0f} draws, "
            f"and the target gives it in {due:.1%}"
        )
        return bonferroni(p_values.tolist()), "" if feature == _ALL else feature, sentence
