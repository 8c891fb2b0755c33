"""Every instruction that only computes, in generated kernels, against exact integers and fractions."""

import itertools
import math
import operator
import random
from fractions import Fraction

import numpy
import pytest
import torch

from draftaudit.backends.ptx import arithmetic

ROWS = 256
REGISTERS = {1: "%p", 8: "%h", 16: "%h", 32: "%r", 64: "%d"}
FLOATS = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
INTEGERS = {16: torch.int16, 32: torch.int32, 64: torch.int64}


def size(kind):
    return 1 if kind == "pred" else int(kind.lstrip("bsuf"))


def signed(x, bits):
    return (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def encode(values, kind):
    if kind in FLOATS:
        values = (
            torch.tensor(values, dtype=torch.float64).to(FLOATS[kind]).view(INTEGERS[size(kind)]).tolist()
        )
    return [int(value) % 2 ** size(kind) for value in values]


def decode(bits, kind):
    if kind in FLOATS:
        words = torch.tensor([signed(word, size(kind)) for word in bits], dtype=INTEGERS[size(kind)])
        return words.view(FLOATS[kind]).tolist()
    return [signed(word, size(kind)) if kind[0] == "s" else word % 2 ** size(kind) for word in bits]


def samples(kind, place):
    """The edges meet each other in every pair, and random values follow."""
    noise, bits = random.Random(f"{kind}{place}"), size(kind)
    if kind in FLOATS:
        edges = [0.0, -0.0, 1.0, -2.5, 0.5, math.inf, -math.inf, math.nan, 1e-40, 3e9]
        rest = [noise.uniform(-2, 2) * 10 ** noise.randint(-3, 2) for _ in range(ROWS - 100)]
    else:
        edges = [0, 1, -1, 2, 7, bits - 1, bits, 2 ** (bits - 1), 2 ** (bits - 1) - 1, -8]
        rest = [noise.getrandbits(noise.choice([4, 6, bits])) for _ in range(ROWS - 100)]
    return encode([pair[place % 2] for pair in itertools.product(edges, edges)] + rest, kind)


def results(launch, cases):
    """A case is an opcode, the type of its result, those of its operands, and the function to expect."""
    columns = sorted({(kind, place) for _, _, kinds, _ in cases for place, kind in enumerate(kinds)})
    table = numpy.array([samples(*column) for column in columns], dtype=numpy.uint64)
    lines = ["mad.wide.u32 %x, %thread, 8, %x; mad.wide.u32 %y, %thread, 8, %y;"]
    for number, (opcode, out, kinds, _) in enumerate(cases):
        names = [f"{REGISTERS[size(kind)]}{place + 1}" for place, kind in enumerate(kinds)]
        for place, (name, kind) in enumerate(zip(names, kinds, strict=True)):
            address = f"[%x+{8 * ROWS * columns.index((kind, place))}]"
            load = f"ld.global.b{size(kind)} {name}, {address};"
            lines.append(
                f"ld.global.b32 %r8, {address}; setp.ne.b32 {name}, %r8, 0;" if kind == "pred" else load
            )
        result, address = f"{REGISTERS[size(out)]}0", f"[%y+{8 * ROWS * number}]"
        lines.append(f"{opcode} {result}, {', '.join(names)};")
        store = f"st.global.b{size(out)} {address}, {result};"
        lines.append(f"selp.b32 %r0, 1, 0, %p0; st.global.b32 {address}, %r0;" if out == "pred" else store)
    empty = torch.zeros(len(cases), ROWS, dtype=torch.int64)
    found = launch("\n".join(lines), torch.from_numpy(table.view(numpy.int64)), empty, ROWS // 64, 64)
    for (opcode, out, kinds, function), row in zip(cases, found.tolist(), strict=True):
        operands = [decode(samples(kind, place), kind) for place, kind in enumerate(kinds)]
        for values, value in zip(zip(*operands, strict=True), decode(row, out), strict=True):
            if (wanted := function(*values)) is not None:  # None: PTX leaves it open
                yield opcode, values, value, decode(encode([wanted], out), out)[0]


def same(opcode, found, wanted):
    if "approx" in opcode or "full" in opcode:
        return found == pytest.approx(wanted, rel=2e-3 if "tanh" in opcode else 1e-5, abs=1e-5, nan_ok=True)
    return repr(found) == repr(wanted)


def check(launch, cases):
    wrong = [result for result in results(launch, cases) if not same(result[0], *result[2:])]
    assert list({result[0]: result for result in wrong}.values()) == []


def bit_list(x, bits):
    return [x >> place & 1 for place in range(bits)]


def number(bits):
    return sum(bit << place for place, bit in enumerate(bits))


def integer_cases(bits):
    def quotient(a, b):
        return int(Fraction(a, b)) if b else None

    def top(a):
        return (~a if a < 0 else a).bit_length() - 1

    def field(a, start, length, is_signed):
        if max(start, length) > 255:
            return None
        taken = bit_list(a, bits)[start : start + length]
        sign = is_signed and length and a >> min(start + length, bits) - 1 & 1
        return number(taken + [sign] * (bits - len(taken)))

    def inserted(a, b, start, length):
        new = bit_list(b, start) + bit_list(a, length) if max(start, length) < 256 else None
        return (new and number(new + bit_list(b, bits)[len(new) :])) or None

    for kind in (f"s{bits}", f"u{bits}"):
        two = {
            "add": operator.add,
            "sub": operator.sub,
            "min": min,
            "max": max,
            "mul.lo": operator.mul,
            "mul.hi": lambda a, b: a * b >> bits,
            "div": quotient,
            "rem": lambda a, b: a - b * quotient(a, b) if b else None,
        }
        yield from ((f"{name}.{kind}", kind, [kind] * 2, function) for name, function in two.items())
        yield f"mad.lo.{kind}", kind, [kind] * 3, lambda a, b, c: a * b + c
        yield f"mad.hi.{kind}", kind, [kind] * 3, lambda a, b, c: (a * b >> bits) + c
        yield f"shr.{kind}", kind, [kind, "u32"], operator.rshift
        if bits < 64:
            wide = f"{kind[0]}{2 * bits}"
            yield f"mul.wide.{kind}", wide, [kind] * 2, operator.mul
            yield f"mad.wide.{kind}", wide, [kind, kind, wide], lambda a, b, c: a * b + c
        if bits > 16:
            yield f"bfind.{kind}", "u32", [kind], top
            yield f"bfind.shiftamt.{kind}", "u32", [kind], lambda a: bits - 1 - top(a) if top(a) >= 0 else -1
            yield f"bfe.{kind}", kind, [kind, "u32", "u32"], lambda *x, s=kind[0] == "s": field(*x, s)
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):
            yield f"setp.{name}.{kind}", "pred", [kind] * 2, getattr(operator, name)
        for other in ("s8", "u16", "s32", "u64"):
            yield f"cvt.{other}.{kind}", other, [kind], lambda a: a
            yield f"cvt.{kind}.{other}", kind, [other], lambda a: a
    raw = f"b{bits}"
    yield f"neg.s{bits}", raw, [raw], operator.neg
    yield f"abs.s{bits}", raw, [f"s{bits}"], abs
    yield f"not.{raw}", raw, [raw], operator.invert
    yield f"mov.{raw}", raw, [raw], lambda a: a
    yield f"shl.{raw}", raw, [raw, "u32"], lambda a, b: a << min(b, bits)
    yield f"selp.{raw}", raw, [raw, raw, "pred"], lambda a, b, c: a if c else b
    for name in ("and", "or", "xor"):
        yield f"{name}.{raw}", raw, [raw] * 2, getattr(operator, f"__{name}__")
    if bits > 16:
        yield f"popc.{raw}", "u32", [raw], int.bit_count
        yield f"clz.{raw}", "u32", [raw], lambda a: bits - a.bit_length()
        yield f"brev.{raw}", raw, [raw], lambda a: number(bit_list(a, bits)[::-1])
        yield f"bfi.{raw}", raw, [raw, raw, "u32", "u32"], inserted
    if bits == 32:
        yield "shf.l.wrap.b32", raw, [raw] * 3, lambda a, b, c: b << c % 32 | a >> 32 - c % 32
        yield "shf.r.wrap.b32", raw, [raw] * 3, lambda a, b, c: b << 32 - c % 32 | a >> c % 32
        yield "prmt.b32", raw, [raw] * 3, permuted
        yield "not.pred", "pred", ["pred"], operator.not_
        for name in ("and", "or", "xor"):
            yield f"{name}.pred", "pred", ["pred"] * 2, getattr(operator, f"__{name}__")


def permuted(a, b, choices):
    pool = list(a.to_bytes(4, "little") + b.to_bytes(4, "little"))
    pool += [255 * (byte > 127) for byte in pool]
    return int.from_bytes(bytes(pool[choices >> 4 * place & 15] for place in range(4)), "little")


def quiet(function):
    def call(*values):
        with numpy.errstate(all="ignore"):
            return float(function(*map(numpy.float64, values)))

    return call


def rounded(exact, mode, dtype):
    """Chooses between the floats on either side of an exact fraction."""

    def call(*values):
        if not all(map(math.isfinite, values)) or not (value := exact(*map(Fraction, values))):
            return None
        near = dtype(float(value))
        around = [
            float(x)
            for x in (near, numpy.nextafter(near, dtype("inf")), numpy.nextafter(near, dtype("-inf")))
        ]
        low, high = max(x for x in around if x <= value), min(x for x in around if x >= value)
        nearest = min(around, key=lambda x: abs(Fraction(x) - value))
        return {"rn": nearest, "rm": low, "rp": high, "rz": low if value > 0 else high}[mode]

    return call


def extreme(choose):
    return lambda *two: choose([x for x in two if x == x] or two, key=lambda x: (x, math.copysign(1, x)))


def flushed(x):
    return math.copysign(0, x) if abs(x) < 2**-126 else x


def float_cases(kind):
    def fused(a, b, c):
        return a * b + c

    dtype = getattr(numpy, f"float{size(kind)}")
    basic = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
    two = {f"{name}.rn": quiet(function) for name, function in (basic | {"div": operator.truediv}).items()}
    two |= {
        "min": extreme(min),
        "max": extreme(max),
        "copysign": lambda a, b: math.copysign(b, a) if a == a else None,
    }
    one = {"neg": operator.neg, "abs": abs, "rcp.rn": lambda a: 1 / a, "sqrt.rn": numpy.sqrt}
    one |= {"rsqrt.approx": lambda a: 1 / numpy.sqrt(a)}
    for name, function in {
        "rni": numpy.rint,
        "rzi": numpy.trunc,
        "rmi": numpy.floor,
        "rpi": numpy.ceil,
    }.items():
        one[f"cvt.{name}.{kind}"] = function
        for other, low, high in (("s32", -(2**31), 2**31 - 1), ("u64", 0, 2**64 - 1)):
            for_nan = 0 if (kind, other) == ("f32", "s32") else low or 2**63
            yield (
                f"cvt.{name}.{other}.{kind}",
                other,
                [kind],
                lambda a, f=function, low=low, high=high, nan=for_nan: (
                    int(min(max(float(f(a)), low), high)) if a == a else nan
                ),
            )
    yield f"fma.rn.{kind}", kind, [kind] * 3, rounded(fused, "rn", dtype)
    if kind == "f32":
        for mode in ("rm", "rz", "rp"):
            two |= {f"{name}.{mode}": rounded(function, mode, dtype) for name, function in basic.items()}
            yield f"fma.{mode}.f32", kind, [kind] * 3, rounded(fused, mode, dtype)
        two["mul.ftz"] = quiet(lambda a, b: flushed(flushed(a) * flushed(b)))
        two["div.approx.ftz"] = two["div.full.ftz"] = quiet(lambda a, b: numpy.divide(flushed(a), flushed(b)))
        two["add.sat"] = lambda a, b: min(a + b, 1.0) if a + b > 0 else 0.0
        one |= {"ex2.approx": numpy.exp2, "lg2.approx": numpy.log2, "tanh.approx": numpy.tanh}
        for name in ("sin", "cos"):
            yield (
                f"{name}.approx.f32",
                kind,
                [kind],
                lambda a, name=name: getattr(math, name)(a) if abs(a) < 3 else None,
            )
    for count, functions in ((1, {name: quiet(function) for name, function in one.items()}), (2, two)):
        yield from (
            (f"{name}.{kind}", kind, [kind] * count, function) for name, function in functions.items()
        )
    for other in ("s32", "u32", "s64"):
        yield f"cvt.rn.{kind}.{other}", kind, [other], rounded(lambda a: a, "rn", dtype)
    for other in ("f16", "bf16") if kind == "f32" else ("f32",):
        yield f"cvt.rn.{other}.{kind}", other, [kind], lambda a: a
        yield f"cvt.{kind}.{other}", kind, [other], lambda a: a
    yield f"setp.num.{kind}", "pred", [kind] * 2, lambda a, b: not (math.isnan(a) or math.isnan(b))
    yield f"setp.nan.{kind}", "pred", [kind] * 2, lambda a, b: math.isnan(a) or math.isnan(b)
    for name, unordered in itertools.product(("eq", "ne", "lt", "le", "gt", "ge"), ("", "u")):
        yield (
            f"setp.{name}{unordered}.{kind}",
            "pred",
            [kind] * 2,
            lambda a, b, name=name, nan=unordered: (
                bool(nan) if math.isnan(a) or math.isnan(b) else getattr(operator, name)(a, b)
            ),
        )


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_integer_instructions(launch, bits):
    check(launch, list(integer_cases(bits)))


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_float_instructions(launch, kind):
    check(launch, list(float_cases(kind)))


def test_every_instruction_of_the_tables_has_a_case():
    opcodes = [case[0] for case in (*integer_cases(32), *float_cases("f32"))]
    names = [*arithmetic.INTEGER, *arithmetic.FLOAT, *(f"setp.{name}" for name in arithmetic.COMPARISONS)]
    assert [name for name in names if not any(opcode.startswith(f"{name}.") for opcode in opcodes)] == []
