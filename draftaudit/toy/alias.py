"""Walker's alias method: a draw from any row of a table of probabilities, at a cost that doesn't grow."""

import numpy as np
import torch
from torch import Tensor


class AliasTable:
    def __init__(self, probabilities: np.ndarray, device: str) -> None:
        """`probabilities` is [rows, outcomes]."""
        self._outcomes = probabilities.shape[1]
        keep, alias = map(np.array, zip(*map(_pair_up, probabilities), strict=True))
        own = np.broadcast_to(np.arange(self._outcomes), alias.shape)
        self._threshold = torch.tensor((own + keep).ravel(), device=device)
        self._choices = torch.tensor(np.stack([own, alias], axis=-1).ravel(), device=device)

    def sample(self, rows: Tensor, noise: torch.Generator) -> Tensor:
        """One outcome [B] from each of `rows` [B]."""
        point = torch.rand(len(rows), dtype=torch.float64, device=rows.device, generator=noise)
        point *= self._outcomes
        cell = torch.add(point.long(), rows, alpha=self._outcomes)
        aliased = point >= self._threshold.index_select(0, cell)
        return self._choices.index_select(0, aliased.long().add_(cell, alpha=2))


def _pair_up(row: np.ndarray) -> tuple[list[float], list[int]]:
    """Top each light outcome's cell up from a heavy one. Returns each cell's own share, and its alias."""
    share = (row * len(row)).tolist()
    alias = list(range(len(row)))
    light = [i for i, value in enumerate(share) if value < 1]
    heavy = [i for i, value in enumerate(share) if value >= 1]
    while light and heavy:
        small, large = light.pop(), heavy[-1]
        alias[small] = large
        share[large] -= 1 - share[small]
        if share[large] < 1:
            light.append(heavy.pop())
    return share, alias
