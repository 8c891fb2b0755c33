"""Speculative sampling, one program for each request.

Standard verification is Algorithm 1 of Leviathan et al. (arXiv 2211.17192), and block verification is
Algorithm 2 of Sun et al. (arXiv 2403.10444). As there, p is the target's law and q the proposal's.

`p` points at a request's K + 1 rows of float32 probabilities, V apart, and `q` at its K rows, `q_stride`
apart. With ONE_HOT, q is 1 at the draft, and the pointer isn't read. A greedy request needs no rule of its
own: its p is one-hot.
"""

import triton
import triton.language as tl

from .noise import ACCEPT, DRAFT, REPLACE, exponential, uniform

TILE = tl.constexpr(1024)
NO_TOKEN = tl.constexpr(-1)


@triton.jit
def residual(p_row, q_row, draft, weight, tokens, V, ONE_HOT: tl.constexpr):
    """max(weight * p - q, 0) at a tile of tokens."""
    inside = tokens < V
    p = tl.load(p_row + tokens, mask=inside, other=0.0)
    q = tl.where(tokens == draft, 1.0, 0.0) if ONE_HOT else tl.load(q_row + tokens, mask=inside, other=0.0)
    return tl.where(inside, tl.maximum(weight * p - q, 0.0), 0.0)


@triton.jit
def residual_mass(p_row, q_row, draft, weight, V, ONE_HOT: tl.constexpr):
    total = 0.0
    for first in range(0, V, TILE):
        total += tl.sum(residual(p_row, q_row, draft, weight, first + tl.arange(0, TILE), V, ONE_HOT))
    return total


@triton.jit
def sample_residual(p_row, q_row, draft, weight, seed, start, step, purpose, V, ONE_HOT: tl.constexpr):
    """A token in proportion to the residual, or NO_TOKEN if that is empty.

    Each token waits for an exponential time whose rate is its mass, and the first to arrive wins.
    """
    winner = tl.full((), NO_TOKEN, tl.int32)
    earliest = float("inf")
    for first in range(0, V, TILE):
        tokens = first + tl.arange(0, TILE)
        mass = residual(p_row, q_row, draft, weight, tokens, V, ONE_HOT)
        if tl.max(mass) > 0:
            wait = exponential(seed, start, step, purpose, tokens)
            arrival, lane = tl.min(tl.where(mass > 0, wait / mass, float("inf")), 0, return_indices=True)
            if arrival < earliest:
                winner, earliest = first + lane, arrival
    return winner


@triton.jit
def sample(row, seed, start, step, purpose, V):
    """A token from a row of probabilities, which is the row's residual over nothing."""
    return sample_residual(row, row, NO_TOKEN, 1.0, seed, start, step, purpose, V, True)


@triton.jit
def live_depth(q, q_stride, drafts, rows, ONE_HOT: tl.constexpr):
    """How many drafts come before the first dead row.

    A draft that q can't have produced, such as one from a row of NaN, is dead too.
    """
    depth = rows
    for i in range(rows):
        draft = tl.load(drafts + i)
        live = draft >= 0
        if not ONE_HOT:
            live &= tl.load(q + i * q_stride + draft, mask=live, other=0.0) > 0
        depth = tl.where(live, depth, tl.minimum(depth, i))
    return depth


@triton.jit
def ratio(p_row, q_row, draft, ONE_HOT: tl.constexpr):
    """p(draft) / q(draft)"""
    return tl.load(p_row + draft) / (1.0 if ONE_HOT else tl.load(q_row + draft))


@triton.jit
def accept_standard(p, q, q_stride, drafts, depth, seed, start, V, ONE_HOT: tl.constexpr):
    """Accept each draft with probability min(1, p / q), up to the first that fails."""
    accepted = 0
    for i in range(depth):
        if accepted == i:
            u = uniform(seed, start, i, ACCEPT, 0)
            if u < ratio(p + i * V, q + i * q_stride, tl.load(drafts + i), ONE_HOT):
                accepted += 1
    return accepted, 1.0


@triton.jit
def accept_block(p, q, q_stride, drafts, depth, seed, start, V, ONE_HOT: tl.constexpr):
    """Test every prefix of the drafts, and accept the longest that passes. Also returns its weight."""
    accepted = 0
    accepted_weight = 1.0
    weight = 1.0
    for i in range(depth):
        weight = tl.minimum(weight * ratio(p + i * V, q + i * q_stride, tl.load(drafts + i), ONE_HOT), 1.0)
        threshold = weight
        n = i + 1
        if (n < depth) & (weight < 1):
            mass = residual_mass(p + n * V, q + n * q_stride, tl.load(drafts + n), weight, V, ONE_HOT)
            threshold = mass / (mass + (1 - weight))
        if uniform(seed, start, i, ACCEPT, 0) < threshold:
            accepted, accepted_weight = n, weight
    return accepted, accepted_weight


@triton.jit(do_not_specialize=["q_slot_stride", "q_stride", "K", "V"])
def verify_kernel(
    out,  # [B, K + 1]: comes in holding the drafts, and gets one more token after those accepted
    counts,  # [B]
    p,  # [B, K + 1, V]
    q,  # [slots, K, V or more]
    q_slot_stride,
    q_stride,
    slots,  # [B]
    drafts,  # [B, K]
    rows,  # [B]
    seeds,  # [B]
    starts,  # [B]
    K,
    V,
    BLOCK: tl.constexpr,
    ONE_HOT: tl.constexpr,
):
    request = tl.program_id(0).to(tl.int64)
    out += request * (K + 1)
    p += request * (K + 1) * V
    q += tl.load(slots + request) * q_slot_stride
    drafts += request * K
    seed = tl.load(seeds + request)
    start = tl.load(starts + request)

    depth = live_depth(q, q_stride, drafts, tl.load(rows + request).to(tl.int32), ONE_HOT)
    if BLOCK:
        accepted, weight = accept_block(p, q, q_stride, drafts, depth, seed, start, V, ONE_HOT)
    else:
        accepted, weight = accept_standard(p, q, q_stride, drafts, depth, seed, start, V, ONE_HOT)

    p_row, q_row = p + accepted * V, q + accepted * q_stride
    token = tl.full((), NO_TOKEN, tl.int32)
    if accepted < depth:
        rejected = tl.load(drafts + accepted)
        token = sample_residual(p_row, q_row, rejected, weight, seed, start, accepted, REPLACE, V, ONE_HOT)
    # Either no draft was rejected, or p and q differ only by rounding and the residual is empty.
    if token == NO_TOKEN:
        token = sample(p_row, seed, start, accepted, REPLACE, V)
    tl.store(out + accepted, token)
    tl.store(counts + request, accepted + 1)


@triton.jit(do_not_specialize=["step", "V"])
def draft_kernel(
    drafts,  # [B]
    q,  # [B, V]
    seeds,  # [B]
    starts,  # [B]
    step,
    V,
):
    row = tl.program_id(0).to(tl.int64)
    draft = sample(q + row * V, tl.load(seeds + row), tl.load(starts + row), step, DRAFT, V)
    # A row of NaN has no sample. Any id will do, since verification sees that q can't have produced it.
    tl.store(drafts + row, tl.maximum(draft, 0))
