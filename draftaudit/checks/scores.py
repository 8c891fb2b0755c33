"""Sums of events beside the sums of their chances, which each round worked out from all that came before."""

from typing import NamedTuple

import numpy as np

from draftaudit.checks.statistics import bonferroni, martingale_p
from draftaudit.simulate.tally import UNIT

_ROUNDING = 1e-4  # how far float32, on either side, may move one chance


class Scores(NamedTuple):
    observed: np.ndarray
    expected: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> "Scores":
        return cls(*table / UNIT)

    def test(self, steps: float | np.ndarray) -> tuple[float, int]:
        """The p-value of them all, and the index of the event that strays most. Each had `steps` chances."""
        drift = (np.abs(self.observed - self.expected) - _ROUNDING * steps).clip(0)
        p_values = martingale_p(drift, self.variance)
        worst = np.lexsort((-drift / np.sqrt(self.variance + 1), p_values))[0]
        return bonferroni(p_values.tolist()), int(worst)
