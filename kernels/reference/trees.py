"""Verification of a tree of drafts, one program for each request.

Target-only verification walks down by samples of p, and ignores how the drafts were chosen. Recursive
rejection sampling tries each sampled sibling against what the earlier ones have left of p. Both use up the
rows of `left`, which starts as a copy of p. Siblings that were sampled without replacement use up q too.
"""

import triton
import triton.language as tl

from .kernels import NO_TOKEN, TILE, residual, residual_mass, sample
from .noise import ACCEPT, REPLACE, uniform


@triton.jit
def subtract(row, q_row, draft, V, ONE_HOT: tl.constexpr):
    """Replace a row of probabilities by its residual over q, normalised."""
    mass = residual_mass(row, q_row, draft, 1.0, V, ONE_HOT)
    for first in range(0, V, TILE):
        tokens = first + tl.arange(0, TILE)
        rest = residual(row, q_row, draft, 1.0, tokens, V, ONE_HOT)
        tl.store(row + tokens, tl.where(mass > 0, rest / mass, 0.0), mask=tokens < V)
    tl.debug_barrier()


@triton.jit(do_not_specialize=["K", "V"])
def tree_kernel(
    out,  # [B, K + 1]
    path,  # [B, K]: the accepted nodes
    counts,  # [B]
    p,  # [B, K + 1, V]
    left,  # [B, K + 1, V]
    q,  # [B, K, V]
    drafts,  # [B, K]
    parents,  # [B, K + 1]
    sizes,  # [B]: the live drafts
    seeds,  # [B]
    starts,  # [B]
    K,
    V,
    TARGET_ONLY: tl.constexpr,
    REPLACED: tl.constexpr,
):
    request = tl.program_id(0).to(tl.int64)
    out += request * (K + 1)
    p += request * (K + 1) * V
    left += request * (K + 1) * V
    q += request * K * V
    seed = tl.load(seeds + request)
    start = tl.load(starts + request)

    node = 0
    accepted = 0
    reached = 0.0  # the siblings that were tried lie side by side in [0, reached)
    for child in range(1, tl.load(sizes + request).to(tl.int32) + 1):
        if tl.load(parents + request * (K + 1) + child) == node:
            draft = tl.load(drafts + request * K + child - 1)
            row, q_row = left + node * V, q + node * V
            if TARGET_ONLY:
                reached += tl.load(row + draft)
                keep = uniform(seed, start, accepted, ACCEPT, 0) < reached
                tl.debug_barrier()
                tl.store(row + draft, 0.0)
                tl.debug_barrier()
            else:
                keep = uniform(seed, start, child, ACCEPT, 0) * tl.load(q_row + draft) < tl.load(row + draft)
                subtract(row, q_row, draft, V, False)
                if not REPLACED:
                    subtract(q_row, q_row, draft, V, True)
            if keep:
                tl.store(out + accepted, draft)
                tl.store(path + request * K + accepted, child)
                node, accepted, reached = child, accepted + 1, 0.0

    token = sample(left + node * V, seed, start, accepted, REPLACE, V)
    if token == NO_TOKEN:  # the siblings held all of p, and were rejected by rounding
        token = sample(p + node * V, seed, start, accepted, REPLACE, V)
    tl.store(out + accepted, token)
    tl.store(counts + request, accepted + 1)
