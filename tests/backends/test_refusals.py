"""Accesses out of bounds, and kernels and machines that the native backend can't serve."""

import pytest
import torch
import triton
import triton.language as tl

from draftaudit.backends import fastest, open_backend
from draftaudit.backends.native.ir import Untranslatable
from draftaudit.backends.native.parser import parse
from draftaudit.backends.native.translate import translate
from draftaudit.backends.native_backend import NativeBackend
from draftaudit.errors import BackendError, ContractBreach

ACCESSES = """
@triton.jit(do_not_specialize=["first", "count"])
def kernel(out, xs, first, count, how):
    at = tl.arange(0, 64)
    live, last = at < count, first + count - 1
    if how == 3:
        tl.store(out + at, tl.load(xs + first + at, mask=live))
    if how == 4:
        tl.store(xs + first + at, 1.0, mask=live)
    if how == 5:
        tl.store(out + at, tl.load(xs + last - at, mask=live))
    if how == 6:
        tl.store(xs + last - at, 1.0, mask=live)
    if how == 7:
        tl.store(out, tl.load(xs + first) + tl.load(xs + last))
    if how == 8:
        tl.atomic_add(xs + first + at, 1.0, mask=live)
"""


@pytest.fixture(scope="module")
def accesses(module_of):
    return module_of(ACCESSES).kernel


@pytest.mark.parametrize("how", range(3, 9))
@pytest.mark.parametrize(
    ("first", "count", "element"), [(-1, 21, -1), (0, 21, 20), (20, 1, 20), (2**30, 1, 2**30)]
)
def test_an_access_out_of_bounds_is_a_breach_at_its_line(native, accesses, how, first, count, element):
    memory = torch.zeros(100)
    with native.running(), pytest.raises(ContractBreach) as caught:
        accesses[(1,)](torch.zeros(64), memory[40:60], first, count, how)
    verb = "reads" if how % 2 else "writes"
    assert f"{verb} out of bounds: element {element} of xs, which has 20" in str(caught.value)
    assert (caught.value.file, caught.value.line) == (accesses.fn.__code__.co_filename, 2 * how + 1)
    assert not memory[:40].any() and not memory[60:].any()


@pytest.mark.parametrize("how", range(3, 9))
def test_masked_lanes_may_point_anywhere_and_a_view_reaches_its_last_element(native, accesses, how):
    memory = torch.zeros(4, 10)
    with native.running():
        accesses[(1,)](torch.zeros(64), memory[1:3, :7], 0, 17, how)
        if how != 7:
            accesses[(1,)](torch.zeros(64), memory, -(2**30), 0, how)
        with pytest.raises(ContractBreach):
            accesses[(1,)](torch.zeros(64), memory[1:3, :7], 17, 1, how)
    assert memory.flatten().nonzero().flatten().tolist() == ([] if how % 2 else list(range(10, 27)))


@triton.jit
def scaled(xs, row, stride):
    tl.store(xs + row * stride + tl.arange(0, 2), 1.0)


def test_an_offset_that_overflows_32_bits_is_a_breach(native, launched):
    with pytest.raises(ContractBreach, match=f"element {-(2**31)} of xs"):
        launched(native, scaled, torch.zeros(4), 2**16, 2**15)


@triton.jit
def chosen(out, a, b, n):
    tl.store(out, tl.load((a if n > 2 else b) + n))


def test_a_pointer_into_either_of_two_tensors_is_still_checked(native, launched):
    assert launched(native, chosen, torch.zeros(1), torch.arange(4.0), torch.ones(4), 3)[0] == 3
    with pytest.raises(ContractBreach, match="outside all its tensors"):
        launched(native, chosen, torch.zeros(1), torch.arange(4.0), torch.ones(4), 4)


def test_an_assertion_is_checked_only_where_a_gpu_would(module_of, native, launched):
    kernel = module_of("""
        @triton.jit
        def kernel(xs):
            tl.device_assert(tl.load(xs + tl.arange(0, 2)) > 0, "not positive")
    """).kernel
    launched(native, kernel, torch.tensor([1, 0]))
    launched(native, kernel, torch.tensor([1, 1]), debug=True)
    with pytest.raises(ContractBreach, match="not positive"):
        launched(native, kernel, torch.tensor([1, 0]), debug=True)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("libdevice.j0(x)", "can't translate __nv_j0f in kernel"),
        (
            "tl.inline_asm_elementwise('ex2.approx.f32 $0, $1;', '=r,r', [x], tl.float32, True, 1)",
            "ex2.approx",
        ),
        ("x.to(tl.float8e5).to(tl.float32)", "can't translate the type f8E5M2"),
        ("x.to(tl.float16, fp_downcast_rounding='rtz')", "the rounding rtz"),
        ("tl.reduce(xs + tl.arange(0, 2), 0, follow).to(tl.int64)", "the op tt.load inside a combiner"),
        ("x + missing", "can't compile kernel .* NameError.*missing"),
        ("tl.sum(tl.arange(0, 3))", "can't compile kernel .* power of 2"),
        ("tl.load(x.to(tl.int64).to(xs.dtype))", "bounds can't be checked"),
    ],
)
def test_what_cant_be_run_is_an_error_that_names_it_and_its_line(
    module_of, native, launched, expression, message
):
    kernel = module_of(f"""
        @triton.jit
        def helper(xs, x):
            return {expression}

        @triton.jit
        def kernel(xs):
            tl.store(xs, helper(xs, tl.load(xs)))

        @triton.jit
        def follow(a, b):
            return tl.where(tl.load(a) > 0, a, b)
    """).kernel
    with pytest.raises(BackendError, match=message) as caught:
        launched(native, kernel, torch.ones(1))
    assert f"{kernel.fn.__code__.co_filename}:4" in str(caught.value)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("%0 = tt.novelty %n : i32", "the op tt.novelty"),
        ("%0 = math.novelty %n : i32", "the op math.novelty"),
        ("%0 = arith.addi %n, %n {saturating} : i32", "the attribute saturating of arith.addi"),
        ("%0 = arith.addi %n, %n saturating : i32", "the attribute saturating of arith.addi"),
        ("%0 = arith.constant dense<[1, 2]> : tensor<2xi32>", "the constant"),
    ],
)
def test_an_unknown_op_or_attribute_is_never_guessed(statement, message):
    text = f'module {{\ntt.func public @k(%n: i32) {{\n{statement} loc("k.py":5:1)\ntt.return\n}}\n}}'
    with pytest.raises(Untranslatable, match=message) as caught:
        translate(parse(text), [], fold=True)
    assert caught.value.frames == (("k.py", 5),)


def test_without_a_compiler_it_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for attempt in (fastest, lambda: open_backend("native")):
        with pytest.raises(BackendError, match=r"needs a C compiler.*--backend interpreter"):
            attempt()
    with pytest.raises(BackendError, match="needs a GPU"):
        open_backend("cuda")


def test_a_compiler_that_fails_is_quoted(monkeypatch, launched):
    monkeypatch.setenv("CC", "cc -include no-such-header.h")
    with pytest.raises(BackendError, match=r"(?s)couldn't compile the C for scaled.*no-such-header"):
        launched(NativeBackend(), scaled, torch.zeros(4), 0, 0)
