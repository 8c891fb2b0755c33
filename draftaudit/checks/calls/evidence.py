"""Counts the tokens of each call apart, and judges them with the call as the independent unit."""

from typing import NamedTuple

import numpy as np

from draftaudit.checks.statistics import binomial_p, mean_bound


class OddCall(NamedTuple):
    """Holds the cell of one call that is least like the same cell of the other calls."""

    p_value: float
    cell: tuple[int, ...]  # stratum, position and class of token
    hits: int
    requests: int
    usual: float  # the cell's share in all the calls


class CallCounts:
    """Sums over calls. Their size doesn't grow with the number of calls."""

    def __init__(self, chances: np.ndarray) -> None:
        """`chances` is [strata, positions, classes]: the target's chance of each class of token."""
        self.chances, self.calls = chances, 0
        self._met = np.zeros((len(chances), 1, 1))  # the calls that held a request of each stratum
        self._drift, self._squares = np.zeros((2, *chances.shape))
        self._oddest = OddCall(1.0, (0, 0, 0), 0, 0, 0.0)

    def add(self, counts: np.ndarray) -> None:
        """Take in some more calls, as their counts [calls, strata, positions, classes]."""
        requests = counts.sum(-1, keepdims=True)
        excess = np.where(requests > 0, counts / requests.clip(min=1) - self.chances, 0)
        self.calls += len(counts)
        self._met += (requests[:, :, :1] > 0).sum(0)
        self._drift += excess.sum(0)
        self._squares += (excess**2).sum(0)
        # Among alike calls a count is hypergeometric, which is narrower than this binomial law.
        usual = counts.sum(0) / requests.sum(0).clip(min=1)
        p_values = binomial_p(counts, requests, usual)
        call, *cell = map(int, np.unravel_index(p_values.argmin(), counts.shape))
        seen = int(counts[call, *cell]), int(requests[call, cell[0], 0, 0]), float(usual[*cell])
        self._oddest = min(self._oddest, OddCall(float(p_values.min()), tuple(cell), *seen))

    @property
    def oddest(self) -> OddCall:
        """The least likely cell of any call. Its p-value allows for all the cells of all the calls."""
        return self._oddest._replace(p_value=min(1.0, self._oddest.p_value * self.calls * self.chances.size))

    def bound(self, alpha: float) -> float:
        """Return the most by which any cell's chance can be off, however a call's requests are linked.

        The largest of the cells' bounds covers the cell that is furthest off, so they needn't share alpha.
        """
        return float(mean_bound(self._drift, self._squares, self._met, alpha).max())
