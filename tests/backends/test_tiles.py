"""Shapes, memory, atomics, calls and launches, against the interpreter."""

import pytest
import torch
import triton
import triton.language as tl
from packaging.version import Version

# Each is a tile of 64 lanes or fewer, made from x [64], y [4, 16], z [2, 4, 8] and the count n.
SHAPES = {
    "reductions": [
        *(f"tl.sum({tile}, {axis})" for tile, axes in (("y", 2), ("z", 3)) for axis in range(axes)),
        "tl.argmax(y, 1)",
        "tl.argmin(y, 0)",
        "tl.max(x.reshape(32, 2), 1)",
        "tl.sum(tl.sum(y, 1).reshape(2, 2), 0)",
        "tl.sum(x[None, :], 0)",
        "tl.sum(x[None, :], 1)",
        "tl.xor_sum(y, 1)",
        "y - tl.max(y, 1, keep_dims=True)",
        "y - tl.max(y)",
    ],
    "scans": ["tl.cumsum(y, 0)", "tl.cumsum(y, 1, reverse=True)", "tl.cumsum(z, 1)", "tl.cumprod(x % 3 + 1)"],
    "moves": [
        "tl.trans(y)",
        "tl.permute(z, (1, 0, 2))",
        "tl.permute(z, (2, 0, 1))",
        "tl.sum(y, 1)[:, None] * tl.sum(y, 0)[None, :]",
        "tl.sum(y, 0)[:, None] - tl.sum(y, 1)[None, :]",
        "tl.sum(z, 1)[:, None, :] + z",
        "tl.where(tl.arange(0, 4)[:, None] < n // 8, y, -1)",
        "tl.split(x.reshape(32, 2))[1]",
        "tl.join(tl.sum(y, 0), tl.max(y, 0))",
        "tl.interleave(tl.sum(y, 0), tl.max(y, 0))",
        "tl.gather(x, x & 63, 0)",
        "tl.gather(y, y & 3, 0)",
        "tl.gather(y, y & 15, 1)",
        "tl.histogram(x & 15, 16)",
    ],
    "sorting": ["tl.sort(tl.sum(y, 0))", "tl.flip(tl.sum(y, 0), 0)", "tl.topk(tl.sum(y, 0), 4)"],
}


@pytest.mark.parametrize("family", SHAPES)
def test_shapes(module_of, launched, native, interpreter, family):
    stores = (f"save(out + {64 * row}, {text})" for row, text in enumerate(SHAPES[family]))
    kernel = module_of(f"""
        @triton.jit
        def save(out, tile):
            tl.store(out + tl.arange(0, tile.numel), tl.reshape(tile, tile.numel))

        @triton.jit
        def kernel(out, xs, n):
            x = tl.load(xs + tl.arange(0, 64), mask=tl.arange(0, 64) < n, other=0)
            y, z = x.reshape(4, 16), x.reshape(2, 4, 8)
            {"; ".join(stores)}
    """).kernel
    for n in (11, 64):
        xs = torch.randint(-99, 99, (64,), generator=torch.Generator().manual_seed(n), dtype=torch.int32)
        out = torch.zeros(len(SHAPES[family]), 64, dtype=torch.int32)
        found, expected = (launched(backend, kernel, out, xs, n)[0] for backend in (native, interpreter))
        for text, one, other in zip(SHAPES[family], found, expected, strict=True):
            assert one.tolist() == other.tolist(), text


@triton.jit
def atomics(out, xs, n):
    at = tl.arange(0, 16)
    x, live = tl.load(xs + at), at < n
    row = out + tl.program_id(0) * 0
    tl.store(out + 64 + at, tl.atomic_add(row + at % 3, x, mask=live), mask=live)
    tl.atomic_max(row + 4 + at % 2, x, mask=live)
    tl.atomic_min(row + 6 + at % 2, x)
    tl.store(out + 10, tl.atomic_add(row + 11, 1))
    if x.dtype.is_int():
        tl.atomic_or(row + 12 + at % 2, x, mask=live)
        tl.atomic_and(row + 14 + at % 2, x)
        tl.atomic_xor(row + 16 + at % 2, x)
        tl.store(out + 8, tl.atomic_xchg(row + 9, tl.program_id(0)))
        tl.store(out + 32 + at, tl.atomic_cas(row + 48 + at, x * 0 + 1, x))


@triton.jit
def addressing(out, xs, n):
    at = tl.arange(0, 16)
    rows, columns = tl.arange(0, 4)[:, None], tl.arange(0, 8)[None, :]
    tile = tl.load(xs + rows * n + columns, mask=columns < n, other=-1)
    tl.store(out + columns * 4 + rows, tile)
    moving, total = xs + at, tl.zeros_like(tl.load(xs + at))
    for _ in range(3, 0, -1):
        total += tl.load(moving)
        moving += n
    tl.store(out + 47 - at, total)
    either = tl.where(at % 2 == 0, xs + at, out + at)
    tl.store(out + 48 + at, tl.load(either))
    tl.store(out + 64 + at, tl.load(xs.to(tl.pointer_type(tl.uint8)) + at))
    tl.store(out + 80, tl.load(xs.to(tl.int64).to(xs.dtype) + 2))


@triton.jit
def store_between_load_and_use(out, xs, n):
    at = tl.arange(0, 32)
    before = tl.load(xs + at, mask=at < n, other=0)
    tl.store(xs + at + 1, before + 1, mask=at < n)
    tl.debug_barrier()
    tl.store(out + at, before * 100 + tl.load(xs + at))


@triton.jit
def clipped(x, limit):
    if limit < 3:
        return x
    if limit > 10:
        return x * 0 + 10
    return x * 2


@triton.jit(noinline=True)
def bump(cell, by):
    if by == 4:
        return
    tl.store(cell, tl.load(cell) + by)


@triton.jit
def calls(out, xs, n):
    at = tl.arange(0, 16)
    x = clipped(tl.load(xs + at), n)
    if tl.program_id(0) == 1:
        return
    for step in tl.range(n, num_stages=2):
        x += clipped(x, step) % 7 + step.to(x.dtype)
        bump(out + 20, step)
    tl.store(out + at, x + tl.num_programs(0))


@triton.jit
def last_nonzero(a, b):
    if b == 0:
        b = a * 1 + 0 * b
    return b


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def combiners(out, xs, n):
    at = tl.arange(0, 32)
    x = tl.load(xs + at, mask=at < n, other=0)
    tl.store(out, tl.reduce(x, 0, last_nonzero))
    _, shifts = tl.associative_scan((x * 0 + 1, x), 0, compose)
    tl.store(out + 1 + at, shifts)


@triton.jit
def products(out, xs, n):
    square = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    x = tl.load(xs + square).to(tl.float32)
    both = tl.dot(x, x + n, input_precision="ieee") + tl.dot(x.to(tl.float16), tl.trans(x).to(tl.float16))
    tl.store(out + square, both)


@triton.jit
def generators(out, xs, n):
    at = tl.arange(0, 16)
    seed = tl.load(xs).to(tl.int64) * 0x123456789AB
    a, b, c, d = tl.randint4x(seed, at.to(tl.int64) << n)
    tl.store(out + at, (a ^ b >> 1 ^ c >> 2 ^ d >> 3) >> 8)
    tl.store(out + 16, tl.rand(seed, n) * 2**24)


@triton.jit
def descriptors(out, xs, n):
    source = tl.make_tensor_descriptor(xs, [n, 8], [8, 1], [8, 8])
    tl.make_tensor_descriptor(out, [16, 8], [8, 1], [8, 8]).store([8, 0], source.load([0, 0]) + 1)


@triton.jit
def block_pointers(out, xs, n):
    source = tl.make_block_ptr(xs, (n, 8), (8, 1), (0, 0), (4, 8), (1, 0))
    tile = tl.load(tl.advance(source, (4, 0)), boundary_check=(0,), padding_option="zero")
    tl.store(tl.make_block_ptr(out, (4, 8), (1, 4), (0, 0), (4, 8), (0, 1)), tile)


KERNELS = [
    atomics,
    addressing,
    store_between_load_and_use,
    calls,
    combiners,
    products,
    generators,
    descriptors,
]
if Version(triton.__version__) < Version("3.9"):
    KERNELS.append(block_pointers)


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [*((kernel, torch.int32) for kernel in KERNELS), (atomics, torch.float32)],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_kernel_equals_the_interpreter(launched, native, interpreter, kernel, dtype):
    for n in (5, 13):
        xs = torch.randint(-9, 10, (256,), generator=torch.Generator().manual_seed(n)).to(dtype)
        arguments = (kernel, torch.ones(256, dtype=dtype), xs, n)
        found, expected = (launched(backend, *arguments, grid=(3,)) for backend in (native, interpreter))
        assert [t.tolist() for t in found] == [t.tolist() for t in expected]
        assert (found[0] != 1).any()


@triton.autotune([triton.Config({"SIZE": 4}, num_warps=1), triton.Config({"SIZE": 8})], key=["flag"])
@triton.heuristics({"ABSENT": lambda arguments: arguments["nothing"] is None})
@triton.jit
def every_argument(out, pair, flag, real, big, nothing, flags, SIZE: tl.constexpr, ABSENT: tl.constexpr):
    out += (tl.program_id(0) * 2 + tl.program_id(1)) * 3 + tl.program_id(2)
    value = tl.load(pair[0]) + pair[1] + flag + real + (big >> 62).to(tl.int32) + tl.load(flags + 1)
    tl.store(out, value + SIZE + ABSENT + 100 * tl.program_id(2))


def test_arguments_and_grids_are_bound_as_on_a_gpu(native):
    out, flags = torch.zeros(4, 2, 3), torch.tensor([False, True])
    with native.running():
        every_argument[lambda meta: (meta["SIZE"], 2, 3)](
            out, (torch.tensor([10.0]), -20), True, 0.5, 2**63, None, flags
        )
        every_argument[(0,)](out, (torch.tensor([]), -20), True, 0.5, 2**63, None, flags)
    assert (out == torch.tensor([-0.5, 99.5, 199.5])).all()
    assert "every_argument" in native.launched


def test_constants_that_python_calls_equal_get_their_own_code(module_of, launched, native):
    kernel = module_of("""
        @triton.jit
        def kernel(out, ONE: tl.constexpr):
            tl.store(out, tl.load(out) * ONE)
    """).kernel
    products = [launched(native, kernel, torch.tensor([2**24 + 1]), ONE=one)[0].item() for one in (1, 1.0)]
    assert products == [2**24 + 1, 2**24]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8, torch.float32], ids=str)
def test_sorts_histograms_and_rows_with_a_tail_equal_the_interpreter(
    module_of, launched, native, interpreter, dtype
):
    kernel = module_of("""
        @triton.jit(do_not_specialize=["count", "other"])
        def kernel(out, xs, count, other):
            at = tl.arange(0, 64)
            x = tl.load(xs + at, mask=at < count, other=other)
            tl.store(out + at, tl.sort(x))
            tl.store(out + 64 + at, tl.sort(x, descending=True))
            tl.store(out + 128 + at, tl.reshape(tl.sort(tl.reshape(x, [16, 4])), [64]))
            whole = tl.where(x == x, x, 0).to(tl.int32)
            tl.store(out + 192 + at, tl.cumsum(tl.histogram(whole % 64, 64, mask=at < count)))
            tl.store(out + 256 + tl.arange(0, 32), tl.sum(tl.reshape(whole, [32, 2]), 1))
    """).kernel
    xs = torch.randint(1, 200, (64,), generator=torch.Generator().manual_seed(0)).to(dtype)
    if dtype.is_floating_point:
        xs[5] = torch.nan
    for count, other in [(3, 250), (8, 0), (17, 100), (64, 0)]:
        arguments = (kernel, torch.zeros(288), xs, count, other)
        found, expected = (launched(backend, *arguments)[0] for backend in (native, interpreter))
        torch.testing.assert_close(found, expected, equal_nan=True)
