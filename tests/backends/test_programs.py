"""Generated kernels: masks, reductions, scans and control flow, in combinations that nobody wrote by hand."""

import math

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

MASKS = [
    "at < n",
    "at <= n",
    "n > at",
    "at >= m",
    "at != m",
    "at == m",
    "at - m < n",
    "at.to(tl.int64) < n",
    "at.to(tl.uint32) < n",
    "~(at > n)",
    "(at < n) & (at >= m)",
    "(at < m) | (at > n)",
    "(at < n) & (s > 0)",
    "({tile} > 0) & (at < n)",
    "({tile} > 0) & (at % 2 == 0)",
    "{tile} > {tile}",
]
TILES = [
    "tl.load(xs + lanes, mask={mask}, other={number})",
    "tl.load(xs + lanes + m, mask=({mask}) & (lanes < n), other={tile})",
    "tl.load(xs + tl.minimum(lanes, n))",
    "tl.load(xs + 2 * lanes, mask=lanes < n, other={number})",
    "tl.where({mask}, {tile}, {number})",
    "tl.where({mask}, {tile}, {tile})",
    "tl.where({mask}, lanes.to(a.dtype), {tile})",
    "{tile} + {tile}",
    "{tile} * {tile} - s",
    "tl.maximum({tile}, {tile})",
    "tl.cumsum({tile})",
    "tl.cumsum({tile}, reverse=True)",
    "tl.associative_scan({tile}, 0, larger)",
]
SCALARS = [
    "tl.sum({tile})",
    "tl.max({tile})",
    "tl.min({tile})",
    "tl.argmax({tile}, 0).to(a.dtype)",
    "tl.argmin({tile}, 0).to(a.dtype)",
    "tl.sum(({mask}).to(a.dtype))",
    "tl.reduce({tile}, 0, larger)",
]
# The interpreter rounds these otherwise, or breaks ties otherwise, so only the unfolded code can judge them.
INEXACT_TILES = [
    "tl.exp({tile} - s)",
    "tl.log({tile})",
    "{tile} / {tile}",
    "tl.where({mask}, {tile} + noise, s)",
]
INEXACT_SCALARS = ["tl.argmax({tile}, 0, tie_break_left=False).to(a.dtype)", "tl.reduce({tile}, 0, lopsided)"]
HEADERS = ["if s > 0:", "if n > m:", "for _ in range(m % 3):", "while turns < m % 4:"]
KERNEL = """
@triton.jit
def larger(a, b):
    return tl.where(a > b, a, b)

@triton.jit
def lopsided(a, b):
    return a * 0.5 + b + 1

@triton.jit(do_not_specialize=["n", "m", "first"])
def kernel(out, xs, n, m, first, SIZE: tl.constexpr):
    lanes = tl.arange(0, SIZE)
    at, noise, turns = first + lanes, tl.rand(n, lanes), 0
    a = tl.load(xs + lanes, mask=at < n, other={other})
    b = tl.load(xs + SIZE + lanes, mask=lanes < m, other=0)
    s = tl.load(xs)
{body}
    tl.store(out + lanes, a)
    tl.store(out + SIZE + lanes, b, mask={mask})
    tl.store(out + 2 * SIZE, s)
"""


@st.composite
def kernels(draw, exact):
    choices = {
        "tile": ["a", "b"],
        "mask": MASKS,
        "number": ["0", "1", "-3"] if exact else ["0.0", "0.1", "float('-inf')", "float('nan')"],
    }

    def filled(templates):
        text = draw(st.sampled_from(templates))
        while "{" in text:
            hole = text[text.index("{") + 1 : text.index("}")]
            text = text.replace(f"{{{hole}}}", f"({draw(st.sampled_from(choices[hole]))})", 1)
        return text

    def statements(depth):
        for _ in range(draw(st.integers(3, 6) if depth == 1 else st.integers(1, 3))):
            indent, kind = "    " * depth, draw(st.sampled_from("abssx>" if depth < 3 else "absx"))
            if kind == "x":
                yield f"{indent}a, b = b, a + s"
            elif kind == "s":
                yield f"{indent}s += {filled(SCALARS if exact else SCALARS + INEXACT_SCALARS)}"
            elif kind == ">":
                yield indent + filled(HEADERS)
                yield f"{indent}    turns += 1"
                yield from statements(depth + 1)
            else:
                yield f"{indent}{kind} = {filled(TILES if exact else TILES + INEXACT_TILES)}"

    return KERNEL.format(other=filled(["{number}"]), body="\n".join(statements(1)), mask=filled(MASKS))


def launches(size, dtype):
    """Limits on both sides of a chunk's and a tile's edge, and offsets that wrap around."""
    random = torch.Generator().manual_seed(size)
    for n in sorted({0, 3, 7, 8, 9, 16, size // 2, size - 1, size, size + 5}):
        for m, first in ((2, 0), (size // 2 + 1, 0), (7, -3), (5, 2**31 - 3)):
            xs = torch.randint(-4, 5, (3 * size + 40,), generator=random).to(dtype)
            if dtype.is_floating_point:
                xs *= math.pi
            yield torch.zeros(2 * size + 1, dtype=dtype), xs, n, m, first


def generated(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@pytest.mark.slow
@generated(10)
@given(kernels(exact=True), st.sampled_from([16, 32, 1, 4, 8]))
def test_integer_kernels_equal_the_interpreter(module_of, launched, native, interpreter, text, size):
    kernel = module_of(text).kernel
    for arguments in list(launches(size, torch.int32))[::3]:
        found, expected = (launched(b, kernel, *arguments, SIZE=size)[0] for b in (native, interpreter))
        assert found.tolist() == expected.tolist(), arguments[2:]


def assert_same_bits(launched, backends, kernel, size, rows=2):
    for _, *arguments in launches(size, torch.float32):
        outs = [launched(b, kernel, torch.zeros(rows * size + 1), *arguments, SIZE=size)[0] for b in backends]
        # Which NaN an operation returns is up to the processor and the order of its operands.
        found, expected = (out.masked_fill(out.isnan(), math.nan).view(torch.int32).tolist() for out in outs)
        assert found == expected, arguments[1:]


@pytest.mark.slow
@generated(10)
@given(kernels(exact=False), st.sampled_from([128, 1024, 16, 4]))
def test_folded_code_equals_unfolded_code_bit_for_bit(module_of, launched, native, unfolded, text, size):
    assert_same_bits(launched, (native, unfolded), module_of(text).kernel, size)


@pytest.mark.slow
def test_every_mask_and_every_reduction_folds_to_the_same_bits(module_of, launched, native, unfolded):
    """The generated kernels may miss one."""
    tiles = [f"tl.where({mask}, noise, b)" for mask in MASKS] + [
        f"tl.where({mask}, b, noise)" for mask in MASKS
    ]
    tiles += [text.replace("{mask}", "at < m").replace("{number}", "0.3") for text in TILES]
    tiles += [text.replace("{mask}", "at < m") for text in SCALARS + INEXACT_SCALARS]
    stores = [
        f"tl.store(out + {row} * SIZE + lanes, {text.format(tile='a')})" for row, text in enumerate(tiles, 3)
    ]
    text = KERNEL.format(other=0.1, body="    " + "; ".join(stores), mask="at < n")
    assert_same_bits(launched, (native, unfolded), module_of(text).kernel, 128, rows=len(tiles) + 3)
