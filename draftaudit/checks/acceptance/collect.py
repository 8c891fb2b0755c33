"""Compares the number of drafts that each round accepted with what the exact rule gives."""

import torch
from torch import Tensor

from draftaudit.drivers.scoring import ScoredRound, moments


def collect(round: ScoredRound) -> dict[str, Tensor]:
    """Sum the moments of accepting at least 1, 2... K drafts, and then those of the accepted share of K."""
    return {"survival": torch.cat([moments(round.survival), _moments_of_mean(round.survival)], 1)}


def _moments_of_mean(nested: Tensor) -> Tensor:
    """Return the `moments` [3, 1] of the share of K events [2, K, B] that happen.

    Each event implies those before it.
    """
    window = nested.shape[1]
    means = nested.mean(1)
    odd = torch.arange(1, 2 * window, 2, device=nested.device)[:, None]
    variance = ((odd * nested[1]).sum(0) / window**2 - means[1] ** 2).clamp_(min=0)
    return torch.cat([means.sum(1), variance.sum()[None]]).double()[:, None]
