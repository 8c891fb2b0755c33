"""Verifies drafts in Triton. Audit it with: draftaudit check examples/my_kernel.py:verify"""

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def _sample(p, q, seed, key, V, TILE: tl.constexpr):
    """Sample a token in proportion to p - q where that is positive, or return -1. NaN isn't positive."""
    best, token = -1.0, -1
    for first in range(0, V, TILE):
        ids = first + tl.arange(0, TILE)
        mass = tl.load(p + ids, mask=ids < V, other=0.0)
        if q is not None:
            mass -= tl.load(q + ids, mask=ids < V, other=0.0)
        if tl.max(mass) > 0:
            wait = -tl.log(tl.rand(seed, key + ids))
            score, lane = tl.max(tl.where((ids < V) & (mass > 0), mass / wait, -1.0), 0, return_indices=True)
            if score > best:
                best, token = score, first + lane
    return token


@triton.jit
def _verify_kernel(out, p, q, drafts, depths, seeds, positions, K, V, TILE: tl.constexpr):
    request = tl.program_id(0).to(tl.int64)
    out += request * (K + 1)
    p += request * (K + 1) * V
    q += request * K * V
    depth = tl.load(depths + request)
    seed = tl.load(seeds + request)
    position = tl.load(positions + request)

    accepted = 0
    for i in range(depth):
        if accepted == i:
            draft = tl.load(drafts + request * K + i)
            u = tl.rand(seed, (position + i) * (V + 1) + V)
            if u * tl.load(q + i * V + draft) < tl.load(p + i * V + draft):
                tl.store(out + i, draft)
                accepted += 1

    # One more token: from max(p - q, 0) after a rejection. From p if there was none, or if nothing is left.
    p, q, key = p + accepted * V, q + accepted * V, (position + accepted) * (V + 1)
    token = -1
    if accepted < depth:
        token = _sample(p, q, seed, key, V, TILE)
    if token < 0:
        token = _sample(p, None, seed, key, V, TILE)
    tl.store(out + accepted, token)


def verify(
    target_probs: Tensor,  # [B, K + 1, V]
    draft_tokens: Tensor,  # [B, K]
    draft_probs: Tensor,  # [B, K, V]
    depths: Tensor,  # [B]
    seeds: Tensor,  # [B]
    positions: Tensor,  # [B]
) -> Tensor:
    """Return [B, K + 1]: each request's accepted drafts and one more token, then -1."""
    batch, window, vocabulary = draft_probs.shape
    out = torch.full((batch, window + 1), -1, device=draft_tokens.device)
    _verify_kernel[(batch,)](
        out, target_probs, draft_probs, draft_tokens, depths, seeds, positions, window, vocabulary, TILE=1024
    )
    return out
