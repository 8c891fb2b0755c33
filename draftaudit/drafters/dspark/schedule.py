"""Defines DSpark's schedulers, which choose from confidences how many drafts of each request to verify.

G groups of R requests each share a budget. `confidence` is [G, R, gamma], and a window is [G, R]. `speeds`
[S] holds the rounds per second with 1, 2, ... S rows verified in a group; the last holds from there on. Where
a group has fewer than R requests, `present` [G, R] marks them.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_NEGLIGIBLE = 1e-6


def threshold(confidence: Tensor, least: float) -> Tensor:
    """Stop before the first draft whose confidence is below `least`."""
    return _leading(confidence >= least)


def early_stop(confidence: Tensor, speeds: Tensor, present: Tensor | None = None) -> Tensor:
    """Admit the likeliest drafts for as long as each raises the throughput."""
    queue = _Queue.of(confidence, present)
    return queue.admit(_leading(queue.throughput(speeds).diff() > 0))


def budgeted(confidence: Tensor, forecast: Tensor, speeds: Tensor, present: Tensor | None = None) -> Tensor:
    """Admit the likeliest drafts, as many as would be best if the confidences were `forecast`.

    This is lossless if the forecast is independent of this round's drafts, as an earlier round's confidences
    are under fresh noise. Forecasting with `confidence` itself looks ahead, and biases the output.
    """
    budget = _Queue.of(forecast, present).throughput(speeds).argmax(dim=1)
    return _Queue.of(confidence, present).admit(budget)


class _Queue(NamedTuple):
    """Orders a group's drafts for admission: by falling chance of survival, then step, then request."""

    survival: Tensor  # [G, gamma * R] float64; 0 where a draft can't be admitted
    owner: Tensor  # [G, gamma * R]
    present: Tensor

    @classmethod
    def of(cls, confidence: Tensor, present: Tensor | None) -> "_Queue":
        if present is None:
            present = torch.ones_like(confidence[..., 0], dtype=torch.bool)
        survival = confidence.float().cumprod(dim=-1)
        survival = survival.where((survival >= _NEGLIGIBLE) & present[..., None], 0)
        # A tie must go to the earlier step, or a later draft could displace one that it depends on.
        survival, order = survival.transpose(1, 2).flatten(1).sort(dim=1, descending=True, stable=True)
        return cls(survival.double(), order % confidence.shape[1], present)

    def throughput(self, speeds: Tensor) -> Tensor:
        """Return the expected tokens per second [G, 1 + gamma * R] with 0, 1, 2... drafts admitted."""
        requests = self.present.sum(dim=1, keepdim=True)
        admitted = functional.pad((self.survival > 0).cumsum(dim=1), (1, 0))
        tokens = requests + functional.pad(self.survival.cumsum(dim=1), (1, 0))
        return tokens * speeds[(requests + admitted).clamp(1, len(speeds)) - 1]

    def admit(self, budget: Tensor) -> Tensor:
        place = torch.arange(self.owner.shape[1], device=budget.device)
        taken = (place < budget[:, None]) & (self.survival > 0)
        return torch.zeros_like(self.present, dtype=torch.int64).scatter_add_(1, self.owner, taken.long())


def _leading(flags: Tensor) -> Tensor:
    """Count how many are true before the first that is false, along the last axis."""
    return flags.long().cumprod(dim=-1).sum(dim=-1)
