"""Counts the things that must have happened for a verifier to have been exercised."""

import torch
from torch import Tensor

from draftaudit.drivers.scoring import ScoredRound, moments


def collect(round: ScoredRound) -> dict[str, Tensor]:
    """Count the rounds that had a live draft, accepted one, rejected one, and weren't their trial's last."""
    window, survival = len(round.drafts), round.survival

    def at_least(count: Tensor) -> Tensor:
        index = (count - 1).clamp(0, window - 1).expand(2, 1, -1)
        return torch.where(count > 0, survival.gather(1, index).squeeze(1) * (count <= window), 1.0)

    finishing = round.loaded.case.length - round.requests.generated - 1
    live = (round.limit > 0).float().expand(2, -1)
    events = [live, survival[:, 0], 1 - at_least(round.limit), 1 - at_least(finishing)]
    return {"events": moments(torch.stack(events, 1))}
