"""Keyed randomness. No two decisions of a request share a key, within a round or across rounds."""

import triton
import triton.language as tl
from triton.language.extra import libdevice

# What a draw is for.
DRAFT = tl.constexpr(0)
ACCEPT = tl.constexpr(1)
REPLACE = tl.constexpr(2)


@triton.jit
def uniform(seed, start, step, purpose, token):
    """In [0, 1), for row `step` of the round that starts at position `start`.

    A second word refines the first near 0. That is where the rare tokens of a long tail win their races.
    """
    coarse, fine, _, _ = tl.philox(seed, start.to(tl.int32), step, purpose, token)
    return tl.uint_to_uniform_float(coarse) + tl.uint_to_uniform_float(fine) * 2.0**-31


@triton.jit
def exponential(seed, start, step, purpose, tokens):
    """A waiting time of mean 1 for each token."""
    u = uniform(seed, start, step, purpose, tokens)
    return -libdevice.log1p(-u)
