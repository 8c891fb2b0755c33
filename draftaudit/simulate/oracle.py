"""The exact law of a round's accepted length, given its drafts. It shares no code with any verifier.

Tensors have the request last, so that every operation runs along the batch. Each function returns [K, B]: the
chance that at least 1, 2... K drafts are accepted.
"""

import torch
from torch import Tensor


def by_match(p: Tensor, drafts: Tensor, live: Tensor) -> Tensor:
    """A draft is kept if it equals a sample of the target. `p` is [K, symbols, B]; the rest are [K, B]."""
    return (_at(p, drafts) * live).cumprod(0)


def by_token(p: Tensor, q: Tensor, drafts: Tensor, live: Tensor) -> Tensor:
    """Leviathan et al. 2023: each draft x in turn is kept with chance min(1, p(x) / q(x))."""
    return (_ratio(p, q, drafts).clamp(max=1) * live).cumprod(0)


def by_block(p: Tensor, q: Tensor, drafts: Tensor, live: Tensor) -> Tensor:
    """Sun et al. 2024: each prefix passes a test of its own, and the longest that does is kept."""
    window = len(drafts)
    weight = torch.ones_like(p[0, 0])
    passes = []
    for i, ratio in enumerate(_ratio(p, q, drafts)):
        weight = (weight * ratio).nan_to_num(0).clamp(max=1)
        chance = weight
        if i + 1 < window:
            surplus = (weight * p[i + 1] - q[i + 1]).clamp(min=0).sum(0)
            chance = torch.where(live[i + 1], (surplus / (surplus + (1 - weight))).nan_to_num(1), weight)
        passes.append(chance * live[i])
    return 1 - (1 - torch.stack(passes[::-1])).cumprod(0).flip(0)


def _at(table: Tensor, drafts: Tensor) -> Tensor:
    return table.gather(1, drafts[:, None]).squeeze(1)


def _ratio(p: Tensor, q: Tensor, drafts: Tensor) -> Tensor:
    """A draft that the target forbids has ratio 0, whatever q says."""
    return (_at(p, drafts) / _at(q, drafts)).nan_to_num(0)
