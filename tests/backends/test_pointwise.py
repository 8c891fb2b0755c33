"""Each lane-by-lane op, as a scalar and in a tile, on generated values."""

import functools
import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

SIZE = 16
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.uint32, torch.int64, torch.uint64]
COMPARISONS = ["x < y", "x <= y", "x > y", "x >= y", "x == y", "x != y", "tl.where(x < y, x, y)"]
ON_INTEGERS = [
    *COMPARISONS,
    *(f"x {operator} y" for operator in "+-*&|^"),
    "x // tl.where(y == 0, x | 1, y)",
    "x % tl.where(y == 0, x | 1, y)",
    "x << (y & 7)",
    "x >> (y & 7)",
    "~x",
    "tl.abs(x)",
    "tl.minimum(x, y)",
    "tl.maximum(x, y)",
    "((x < y) ^ (x > 3)) | ((x == y) & ~(y > 0))",
    "(x < y).to(tl.int8) + (x > 0).to(tl.int8)",
    *(f"x.to(tl.{type})" for type in ("int1", "int8", "uint16", "int32", "uint32", "int64")),
    *(f"x.to(tl.float{bits}).to(tl.int{bits}, bitcast=True)" for bits in (16, 32, 64)),
]
ON_WORDS = ["tl.umulhi(x.to(tl.uint32), y.to(tl.uint32))", "libdevice.popc(x)"]
ON_FLOATS = [
    *COMPARISONS,
    *(f"x {operator} y" for operator in "+-*/%"),
    "tl.abs(x)",
    "tl.minimum(x, y, propagate_nan=tl.PropagateNan.ALL)",
    "tl.maximum(x, y, propagate_nan=tl.PropagateNan.ALL)",
    "tl.clamp(x, -1.0, 2.5, propagate_nan=tl.PropagateNan.ALL)",
    "x * 0.1 + 1e-3",
    "tl.where(x > 0, float('inf'), float('-inf'))",
    "x.to(tl.float16)",
    "x.to(tl.float32)",
    "tl.where(tl.abs(x) < 1e4, x, 0.0).to(tl.int32)",
    "tl.where(tl.abs(x) < 1e4, tl.abs(x), 0.0).to(tl.uint64)",
]
FUNCTIONS = [
    *(f"tl.{name}(x)" for name in ("exp", "exp2", "log", "log2", "sqrt", "rsqrt", "sin", "cos", "erf")),
    *(f"tl.{name}(x)" for name in ("floor", "ceil", "sigmoid")),
    *(f"libdevice.{name}(x)" for name in ("log1p", "expm1", "tanh", "log10", "rint", "trunc", "round")),
    *(f"libdevice.{name}(x)" for name in ("exp", "log", "atan", "isnan", "isinf", "signbit", "sqrt_rn")),
    *(f"libdevice.{name}(x, y)" for name in ("pow", "copysign", "fmod", "atan2", "div_rn")),
    "libdevice.ldexp(x, 3)",
    "libdevice.fma(x, 2.0 + tl.zeros_like(x), y)",
]
generated = settings(max_examples=8, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def results(module_of, launched):
    """The value of each expression [expressions, SIZE], computed in one tile or by one program a lane."""

    @functools.cache
    def kernel_for(expressions):
        stores = (f"tl.store(out + {row * SIZE} + at, {text})" for row, text in enumerate(expressions))
        return module_of(f"""
            @triton.jit
            def kernel(out, xs, ys, SCALAR: tl.constexpr):
                at = tl.program_id(0) if SCALAR else tl.arange(0, {SIZE})
                x, y = tl.load(xs + at), tl.load(ys + at)
                {"; ".join(stores)}
        """).kernel

    def compute(backend, expressions, x, y=None, scalar=False):
        out = torch.zeros(
            len(expressions), SIZE, dtype=torch.float64 if x.is_floating_point() else torch.int64
        )
        kernel, grid = kernel_for(tuple(expressions)), (SIZE if scalar else 1,)
        return launched(backend, kernel, out, x, x if y is None else y, grid=grid, SCALAR=scalar)[0]

    return compute


def tiles(dtype):
    if dtype.is_floating_point:
        elements = st.floats(width=max(32, torch.finfo(dtype).bits)) | st.floats(-8, 8)
    else:
        elements = st.integers(torch.iinfo(dtype).min, torch.iinfo(dtype).max) | st.integers(0, 3)
    return st.lists(elements, min_size=SIZE, max_size=SIZE).map(lambda row: torch.tensor(row, dtype=dtype))


def agree(expressions, found, expected, rtol=0, atol=0):
    for text, one, other in zip(expressions, found, expected, strict=True):
        torch.testing.assert_close(
            one,
            other,
            rtol=rtol,
            atol=atol,
            equal_nan=True,
            msg=lambda message, text=text: f"{text}: {message}",
        )


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [*INTEGERS, torch.float16, torch.float32, torch.float64], ids=str)
@generated
@given(data=st.data())
def test_exact_ops_equal_the_interpreter(results, native, interpreter, dtype, data):
    expressions = ON_FLOATS if dtype.is_floating_point else ON_INTEGERS
    if dtype in (torch.int32, torch.int64):
        expressions = expressions + ON_WORDS
    x, y = data.draw(tiles(dtype)), data.draw(tiles(dtype))
    expected = results(interpreter, expressions, x, y)
    agree(expressions, results(native, expressions, x, y), expected)
    agree(expressions, results(native, expressions, x, y, scalar=True), expected)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@generated
@given(data=st.data())
def test_functions_are_close_to_the_interpreter_and_the_same_for_scalars(
    results, native, interpreter, dtype, data
):
    x, y, limits = data.draw(tiles(dtype)), data.draw(tiles(dtype)), torch.finfo(dtype)
    if dtype == torch.float32:  # The interpreter keeps the subnormals that a GPU flushes.
        x, y = (values.where(~(values.abs() < limits.tiny), 0) for values in (x, y))
    found = results(native, FUNCTIONS, x, y)
    agree(FUNCTIONS, found, results(interpreter, FUNCTIONS, x, y), 4 * limits.eps, limits.tiny)
    agree(FUNCTIONS, results(native, FUNCTIONS, x, y, scalar=True), found)


@pytest.fixture(scope="module")
def mapped(module_of, launched, native):
    """One expression of x over a long tensor."""

    def compute(expression, x, dtype=None):
        kernel = module_of(f"""
            @triton.jit
            def kernel(out, xs):
                at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
                x = tl.load(xs + at)
                tl.store(out + at, {expression})
        """).kernel
        return launched(native, kernel, torch.empty_like(x, dtype=dtype), x, grid=(len(x) // 1024,))[0]

    return compute


@pytest.mark.parametrize("name", ["exp", "log", "log1p"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_our_own_functions_are_within_two_ulps(mapped, name, dtype):
    random = np.random.default_rng(0)
    anything = np.frombuffer(random.bytes(2**18 * dtype().itemsize), dtype)
    x = np.concatenate(
        [anything, random.uniform(-110, 110, 2**18), random.uniform(-1, 2, 2**18)], dtype=dtype
    )
    x[:7] = 0, -0.0, 1, -1, np.inf, -np.inf, np.finfo(dtype).smallest_subnormal
    found = mapped(f"libdevice.{name}(x)", torch.from_numpy(x)).numpy()
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble))
        if (name, dtype) == ("log1p", np.float32):  # A GPU flushes its subnormals.
            exact[abs(x) < np.finfo(dtype).tiny] = 0
        rounded = exact.astype(dtype)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    np.testing.assert_array_equal(found[:6], rounded[:6])
    assert (abs(found[finite] - exact[finite]) <= 2 * np.spacing(abs(rounded[finite]))).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision_rounds_as_torch_does(mapped, dtype):
    every = torch.arange(2**16).to(torch.int16).view(dtype)
    between = (every.float()[:-1] / 2 + every.float()[1:] / 2).repeat(2)[: 2**16]
    wide = torch.cat([between, between * 1.0001, every.float() * 3.3])
    agree(["widened"], [mapped("x.to(tl.float32)", every, torch.float32)], [every.float()])
    agree(["narrowed"], [mapped("x", wide, dtype)], [wide.to(dtype)])
    agree(["arithmetic"], [mapped("x * x + x", every)], [every * every + every])


def test_nan_subnormals_and_approximations_come_out_as_on_a_hopper_gpu(results, native):
    """The expected values were measured on an H200, with Triton 3.6."""
    nan, inf, top = math.nan, math.inf, -(2.0**63)
    x = torch.tensor([nan, 1e-40, -130, 1 - 2**-24]).repeat(4)
    expected = {
        "x.to(tl.int32)": [0, 0, -130, 0],
        "x.to(tl.int64)": [top, 0, -130, 0],
        "x.to(tl.float16).to(tl.int64)": [top, 0, -130, 1],
        "tl.exp2(x)": [nan, 1, 0, 2],
        "tl.rsqrt(x)": [nan, inf, nan, 1],
        "tl.ceil(x)": [nan, 0, -130, 1],
        "tl.log(x)": [nan, -92.10341, nan, -5.9604645e-08],
        "libdevice.fast_logf(x)": [nan, -inf, nan, -8.200422e-09],
        "libdevice.fast_expf(x)": [nan, 1, 0, math.e],
    }
    for scalar in (False, True):
        found = results(native, expected, x, scalar=scalar)[:, :4]
        agree(expected, found, torch.tensor(list(expected.values()), dtype=torch.float64), rtol=2e-3)


def test_fmin_and_fmax_ignore_a_nan(results, native):
    x = torch.tensor([1, math.nan, math.nan, -2]).repeat(4)
    y = torch.tensor([math.nan, 3, math.nan, 5]).repeat(4)
    expressions = ["tl.minimum(x, y)", "tl.maximum(x, y)"]
    agree(expressions, results(native, expressions, x, y).float(), [x.fmin(y), x.fmax(y)])


@pytest.mark.parametrize("scalar", [False, True])
def test_what_c_leaves_undefined_has_a_value_and_never_traps(results, native, scalar):
    x = torch.tensor([7, -(2**31), -7, 7], dtype=torch.int32).repeat(4)
    y = torch.tensor([0, -1, 40, 32], dtype=torch.int32).repeat(4)
    expected = {
        "x // y": [0, -(2**31), 0, 0],
        "x % y": [0, 0, -7, 7],
        "x.to(tl.uint32) // y.to(tl.uint32)": [0, 0, (2**32 - 7) // 40, 0],
        "x << y": [7, 0, 0, 0],
        "x >> y": [7, -1, -1, 0],
        "(x * 1e9).to(tl.int32)": [2**31 - 1, -(2**31), -(2**31), 2**31 - 1],
        "(y / y).to(tl.int32)": [0, 1, 1, 1],
    }
    assert results(native, expected, x, y, scalar)[:, :4].tolist() == list(expected.values())
