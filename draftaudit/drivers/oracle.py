"""Computes the exact law of a round's accepted length, given its drafts. It shares no verifier's code.

Tensors have the request last, so that every operation runs along the batch. Each function returns [K, B]: the
chance that at least 1, 2... K drafts are accepted.
"""

import torch
from torch import Tensor


def by_match(p: Tensor, drafts: Tensor, live: Tensor) -> Tensor:
    """Keep a draft if it equals a sample of the target. `p` is [K, symbols, B], and the rest are [K, B]."""
    return (_at(p, drafts) * live).cumprod(0)


def by_token(p: Tensor, q: Tensor, drafts: Tensor, live: Tensor) -> Tensor:
    """Keep each draft x in turn with chance min(1, p(x) / q(x)), as in Leviathan et al. 2023."""
    return (_ratio(p, q, drafts).clamp(max=1) * live).cumprod(0)


def by_block(p: Tensor, q: Tensor, drafts: Tensor, live: Tensor) -> Tensor:
    """Test each prefix by itself, and keep the longest that passes, as in Sun et al. 2024."""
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
    """Return p / q at each draft. One that the target forbids has the ratio 0, whatever q says."""
    return (_at(p, drafts) / _at(q, drafts)).nan_to_num(0)


def by_tree(
    p: Tensor, q: Tensor | None, drafts: Tensor, parents: Tensor, live: Tensor, replaced: bool
) -> Tensor:
    """Keep each child x in turn with chance min(1, p(x) / q(x)), or else replace p by its residual over q.

    Rows of `p` and `q` belong to the parent. Unless siblings were `replaced`, q then loses x too. With no q,
    that is target-only verification: a node is reached with the product of p along its path.
    """
    window, symbols, count = p.shape
    p, q = p.clone(), None if q is None else q.clone()
    requests, survival = torch.arange(count, device=p.device), p.new_zeros(window + 1, count)
    # For each node: the chance of being there with no child kept so far, and the number of drafts down to it.
    waiting, depth = torch.zeros_like(survival), torch.zeros_like(survival, dtype=torch.int64)
    waiting[0] = 1
    for node, (draft, parent, is_live) in enumerate(zip(drafts, parents, live, strict=True), 1):
        drawn, p_row = torch.nn.functional.one_hot(draft, symbols), p[parent, :, requests]
        q_row = drawn if q is None else q[parent, :, requests]
        chance = ((p_row * drawn).sum(1) / (q_row * drawn).sum(1)).nan_to_num(0).clamp(max=1) * is_live
        waiting[node], depth[node] = waiting[parent, requests] * chance, depth[parent, requests] + 1
        waiting[parent, requests] -= waiting[node]
        survival[depth[node], requests] += waiting[node]
        p[parent, :, requests] = _normalised((p_row - q_row).clamp(min=0))
        if q is not None and not replaced:
            q[parent, :, requests] = _normalised(q_row * (1 - drawn))
    return survival[1:]


def _normalised(rows: Tensor) -> Tensor:
    return (rows / rows.sum(1, keepdim=True)).nan_to_num(0)
