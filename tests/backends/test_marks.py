"""The native backend says which statements its launches ran, and which way each `if` went."""

import linecache

import torch
import triton
import triton.language as tl

from draftaudit.backends.native_backend import NativeBackend


@triton.jit
def _halved(value):
    if value > 100:
        return value // 4
    return value // 2


@triton.heuristics(
    {"UNUSED": lambda arguments: 0},
)
@triton.jit
def _kernel(values, count, DOUBLE: tl.constexpr, UNUSED: tl.constexpr):
    value = tl.load(values)
    if value == 0:
        return
    sign = 1
    if value < 0:
        sign = -1  # Triton would make a select of this
    elif DOUBLE:
        value *= 2
    for _ in range(count):
        value = _halved(value)
    tl.store(values, sign * value)


@triton.jit
def _looks_for_nothing(values, out, USED: tl.constexpr):
    result = 1
    if tl.load(values + 1000) > 0:
        result = 2
    tl.store(out, result if USED else 3)


@triton.jit
def _larger(one, other):
    if one > other:
        other = one
    return other


@triton.jit
def _largest(values):
    tl.store(values, tl.reduce(tl.load(values + tl.arange(0, 16)), 0, _larger))


def reached(backend, value, count=0, double=False):
    values = torch.tensor([value], dtype=torch.int32)
    with backend.running():
        _kernel[(1,)](values, count, double)
    frames = backend.take_reached()
    return {
        "not " * (line < 0) + linecache.getline(file, abs(line)).partition("#")[0].strip()
        for file, line in frames
    }


def test_each_launch_reports_its_own_path():
    start = {"value = tl.load(values)", "if value == 0:"}
    through = start | {"not if value == 0:", "sign = 1", "if value < 0:"}
    through |= {"for _ in range(count):", "tl.store(values, sign * value)"}
    positive = through | {"not if value < 0:", "elif DOUBLE:"}
    looping = positive | {"not elif DOUBLE:", "value = _halved(value)", "if value > 100:"}
    for backend in (NativeBackend(), NativeBackend()):  # the second reads the cache
        assert reached(backend, -5) == through | {"sign = -1"}
        assert reached(backend, 0) == start | {"return"}
        assert reached(backend, 5) == positive | {"not elif DOUBLE:"}
        assert reached(backend, 5, double=True) == positive | {"value *= 2"}
        assert reached(backend, 5, count=2) == looping | {"not if value > 100:", "return value // 2"}
        assert reached(backend, 4000, count=2) == looping | {"return value // 4"}
        assert backend.take_reached() == set()


def test_a_combiner_counts_as_run_whole():
    backend, values = NativeBackend(), torch.arange(16, dtype=torch.int32)
    with backend.running():
        _largest[(1,)](values)
    assert values[0] == 15
    lines = {linecache.getline(*frame).strip() for frame in backend.take_reached()}
    assert lines >= {"if one > other:", "other = one", "return other"}


def test_a_load_that_a_gpu_drops_isnt_kept_for_the_sake_of_a_mark():
    out = torch.zeros(1, dtype=torch.int32)
    with NativeBackend().running():
        _looks_for_nothing[(1,)](torch.zeros(1, dtype=torch.int32), out, False)
    assert out.item() == 3
