"""Writes the C for each op that works lane by lane, on scalars and on chunks alike."""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from draftaudit.backends.native.code import Code, carrier
from draftaudit.backends.native.ir import Op, Type, Untranslatable
from draftaudit.backends.native.parser import unquote
from draftaudit.backends.native.tiles import by_lane


class _CExpression(NamedTuple):
    """Holds an op's C, in which {0} is the first operand, {T} the result's type, and {U} that unsigned."""

    template: str
    unsigned: bool = False
    """The operands are zero-extended first."""
    exact: bool = False
    """The result fits a narrow type without wrapping or rounding."""
    scalar: bool = False
    """It has no vector form."""
    flushes: bool = False
    """In float32, a subnormal operand or result becomes zero."""


_RULES = {
    "arith.addi": _CExpression("{0} + {1}"),
    "arith.subi": _CExpression("{0} - {1}"),
    "arith.muli": _CExpression("{0} * {1}"),
    "arith.divsi": _CExpression("divide_{T}({0}, {1})", scalar=True),
    "arith.remsi": _CExpression("remainder_{T}({0}, {1})", scalar=True),
    "arith.divui": _CExpression("{1} ? {0} / {1} : 0", unsigned=True, scalar=True),
    "arith.remui": _CExpression("{1} ? {0} % {1} : 0", unsigned=True, scalar=True),
    "arith.andi": _CExpression("{0} & {1}", exact=True),
    "arith.ori": _CExpression("{0} | {1}", exact=True),
    "arith.xori": _CExpression("{0} ^ {1}", exact=True),
    "arith.shli": _CExpression("shift_left_{U}({0}, {1})", unsigned=True),
    "arith.shrui": _CExpression("shift_right_{U}({0}, {1})", unsigned=True),
    "arith.shrsi": _CExpression("shift_right_{T}({0}, {1})", exact=True),
    "arith.minsi": _CExpression("min_{T}({0}, {1})", exact=True),
    "arith.maxsi": _CExpression("max_{T}({0}, {1})", exact=True),
    "arith.minui": _CExpression("min_{U}({0}, {1})", unsigned=True),
    "arith.maxui": _CExpression("max_{U}({0}, {1})", unsigned=True),
    "tt.mulhiui": _CExpression("multiply_high_{U}({0}, {1})", unsigned=True),
    "math.absi": _CExpression("max_{T}({0}, -{0})"),
    "arith.addf": _CExpression("{0} + {1}"),
    "arith.subf": _CExpression("{0} - {1}"),
    "arith.mulf": _CExpression("{0} * {1}"),
    "arith.divf": _CExpression("{0} / {1}"),
    "tt.precise_divf": _CExpression("{0} / {1}"),
    "arith.negf": _CExpression("-{0}", exact=True),
    "arith.minnumf": _CExpression("fmin_{T}({0}, {1})", exact=True),
    "arith.maxnumf": _CExpression("fmax_{T}({0}, {1})", exact=True),
    "arith.minimumf": _CExpression("minimum_{T}({0}, {1})", exact=True),
    "arith.maximumf": _CExpression("maximum_{T}({0}, {1})", exact=True),
    "arith.select": _CExpression("select_{T}({0}, {1}, {2})", exact=True),
}
_CLAMPS = {
    "none": _CExpression("fmin_{T}(fmax_{T}({0}, {1}), {2})", exact=True),
    "all": _CExpression("minimum_{T}(maximum_{T}({0}, {1}), {2})", exact=True),
}

# Functions of floats, by their names in C. Those that sampling leans on are vectorised in functions.h.
_LIBM = {
    1: "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp10 exp2 expm1 floor lgamma log10 "
    "log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc",
    2: "atan2 copysign fdim fmod hypot ldexp nextafter pow remainder scalbn",
    3: "fma",
}
_FUNCTIONS = {
    name: _CExpression(f"LIBM({name}, {{0}})({', '.join(['{0}', '{1}', '{2}'][:arity])})", scalar=True)
    for arity, names in _LIBM.items()
    for name in names.split()
} | {
    "exp": _CExpression("exp_{T}({0})"),
    "log": _CExpression("log_{T}({0})"),
    "log1p": _CExpression("log1p_{T}({0})"),
    "fabs": _CExpression("fabs_{T}({0})", exact=True),
    "fmin": _RULES["arith.minnumf"],
    "fmax": _RULES["arith.maxnumf"],
    "rsqrt": _CExpression("1 / LIBM(sqrt, {0})({0})", scalar=True),
    "powi": _CExpression("LIBM(pow, {0})({0}, {1})", scalar=True),
    "saturate": _CExpression("fmin_{T}(fmax_{T}({0}, 0), 1)", scalar=True),
    "isnan": _CExpression("{0} != {0}", scalar=True),
    "isinf": _CExpression("!!__builtin_isinf({0})", scalar=True),
    "finite": _CExpression("!!__builtin_isfinite({0})", scalar=True),
    "signbit": _CExpression("!!__builtin_signbit({0})", scalar=True),
    "popc": _CExpression("__builtin_popcountll({0})", unsigned=True, scalar=True),
    "ffs": _CExpression("__builtin_ffsll({0})", unsigned=True, scalar=True),
    "clz": _CExpression("8 * sizeof {0} - ({0} ? 64 - __builtin_clzll({0}) : 0)", unsigned=True, scalar=True),
    "abs": _RULES["math.absi"],
    "add": _RULES["arith.addf"],
    "sub": _RULES["arith.subf"],
    "mul": _RULES["arith.mulf"],
    "div": _RULES["arith.divf"],
    "rcp": _CExpression("1 / {0}"),
    "fast_log2": _CExpression("approximate_log2({0})", scalar=True),
    "fast_log": _CExpression("approximate_log2({0}) * 0.693147182f", scalar=True),
    "fast_log10": _CExpression("approximate_log2({0}) * 0.30103001f", scalar=True),
    "fast_fdivide": _CExpression("approximate_quotient({0}, {1})", scalar=True),
}
# Triton builds libdevice to flush subnormals. These get round that, or are instructions that never flush.
_KEEP_SUBNORMALS = {
    *("math.exp", "math.log", "math.log2", "math.absf", "math.fma", "arith.remf", "tt.precise_sqrt"),
    *("__nv_expf", "__nv_logf", "__nv_log2f", "__nv_log10f", "__nv_copysignf", "__nv_signbitf"),
}
_SYNONYMS = {
    "math.absf": "fabs",
    "arith.remf": "fmod",
    "tt.precise_sqrt": "sqrt",
    "fdivide": "div",
    "isfinite": "finite",
    "llabs": "abs",
}

_RELATIONS = {
    "eq": "eq_{T}({0}, {1})",
    "lt": "lt_{T}({0}, {1})",
    "le": "le_{T}({0}, {1})",
    "gt": "lt_{T}({1}, {0})",
    "ge": "le_{T}({1}, {0})",
    "ne": "(lt_{T}({0}, {1}) | lt_{T}({1}, {0}))",
    "rd": "(eq_{T}({0}, {0}) & eq_{T}({1}, {1}))",
}
# A comparison that is true on NaN is the negation of one that isn't.
_NEGATIONS = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "no": "rd"}

_CASTS = {"tt.fp_to_fp"} | {
    f"arith.{name}"
    for name in ("extsi", "extui", "trunci", "extf", "truncf", "sitofp", "uitofp", "fptosi", "fptoui")
}
_REINTERPRETATIONS = {"arith.bitcast", "tt.bitcast", "tt.int_to_ptr", "tt.ptr_to_int"}
_OTHERS = {"arith.cmpf", "arith.cmpi", "tt.addptr", "tt.clampf", "tt.extern_elementwise"}


def is_pointwise(op: Op) -> bool:
    return op.name.startswith("math.") or any(
        op.name in names for names in (_RULES, _SYNONYMS, _CASTS, _REINTERPRETATIONS, _OTHERS)
    )


def expression(code: Code, op: Op, operands: Sequence[str], vector: bool) -> str:
    """Return the C for the op's result. Its operands are all scalars or all chunks."""
    types = [operand.type for operand in op.operands]
    if op.name in _CASTS:
        return _cast(code, op, operands[0], vector)
    if op.name in _REINTERPRETATIONS:
        return from_bits(to_bits(operands[0], types[0], vector), op.type, vector)
    if op.name in ("arith.cmpf", "arith.cmpi"):
        return _comparison(op, operands, vector)
    if op.name == "tt.addptr":
        return f"{operands[0]} + {_convert(operands[1], 'i64', vector)} * {op.type.stride}"
    return apply(code, _rule(op), op.type, list(zip(operands, types, strict=True)), vector)


def arithmetic(code: Code, name: str, type: Type, left: str, right: str) -> str:
    """Return the C for a binary op of the `arith` dialect, on scalars."""
    return apply(code, _RULES[f"arith.{name}"], type, [(left, type), (right, type)], vector=False)


def apply(code: Code, rule: _CExpression, type: Type, operands: list[tuple[str, Type]], vector: bool) -> str:
    if vector and rule.scalar:
        return by_lane(
            code, type, lambda at: apply(code, rule, type, [(f"{x}[{at}]", of) for x, of in operands], False)
        )
    c_type = carrier(type, vector)
    values = [zero_extended(x, of, vector) if rule.unsigned else f"({x})" for x, of in operands]
    flushes = rule.flushes and type.element == "f32"
    if flushes:
        values = [
            f"flush_{c_type}{x}" if of.is_float else x for x, (_, of) in zip(values, operands, strict=True)
        ]
    result = f"({c_type})({rule.template.format(*values, T=c_type, U='u' + c_type[1:])})"
    if flushes:
        result = f"flush_{c_type}({result})"
    return result if rule.exact else narrowed(result, type, vector)


def constant(text: str, type: Type) -> str:
    """Return the C for an `arith.constant`, which has the same value in every lane."""
    literal = text.removeprefix("dense<").removesuffix(">")
    if not re.fullmatch(r"true|false|0x[0-9A-F]+|-?\d[\d.eE+-]*", literal):
        raise Untranslatable(f"the constant {text[:40]}")
    if not type.is_float:
        number = integer(literal, type)
        # Folding knows true and false by their text.
        return str(number) if type.bits == 1 else f"(({carrier(type)}){number % 2**64:#x}ull)"
    if literal.startswith("0x"):
        return from_bits(constant(literal, Type(f"i{type.bits}")), type, vector=False)
    # The text is rounded to decimal, but reads back as the same value of its type.
    (number,) = struct.unpack("f", struct.pack("f", float(literal))) if type.bits < 64 else (float(literal),)
    return narrowed(f"(({carrier(type)}){float(number).hex()})", type, vector=False)


def integer(literal: str, type: Type) -> int:
    """Return an integer constant's value, signed."""
    literal = literal.removeprefix("dense<").removesuffix(">")
    half = 1 << (type.bits - 1)
    return (int({"true": "1", "false": "0"}.get(literal, literal), 0) + half) % (2 * half) - half


def to_bits(value: str, type: Type, vector: bool) -> str:
    """Return the C for the integer that has the same width and bits as a value."""
    return f"{type.element}_to_bits_{carrier(type, vector)}({value})" if type.is_float else value


def from_bits(bits: str, type: Type, vector: bool) -> str:
    return f"{type.element}_from_bits_{carrier(type, vector)}({bits})" if type.is_float else bits


def zero_extended(value: str, type: Type, vector: bool) -> str:
    unsigned = f"(u{carrier(type, vector)[1:]})({value})"
    return f"({unsigned} & {2**type.bits - 1}u)" if type.bits < 32 else f"({unsigned})"


def narrowed(value: str, type: Type, vector: bool = False) -> str:
    if type.bits >= 32:
        return value
    if type.is_float:
        return from_bits(to_bits(value, type, vector), type, vector)
    spare = 32 - type.bits
    return f"(({carrier(type, vector)})({zero_extended(value, type, vector)} << {spare}) >> {spare})"


def _convert(value: str, c_type: str, vector: bool) -> str:
    return f"__builtin_convertvector({value}, {c_type}v)" if vector else f"({c_type})({value})"


def _rule(op: Op) -> _CExpression:
    if op.name in _RULES:
        return _RULES[op.name]
    if op.name == "tt.clampf":
        return _CLAMPS[op.attributes["propagateNan"]]
    if op.name == "tt.extern_elementwise":
        what = unquote(op.attributes["symbol"])
        # libdevice marks precision with a letter at either end of a name, and rounding to nearest with _rn.
        name = what.removeprefix("__nv_").removeprefix("fast_")
        names = [
            what.removeprefix("__nv_").removesuffix("f"),
            name,
            re.sub(r"(f|d|ll)$", "", name),
            re.sub(r"^[fd]?(add|sub|mul|div|rcp|r?sqrt)_rn$", r"\1", name),
        ]
        names.append(re.sub(r"^fmaf?_rn$", "fma", name))
    else:
        what, names = op.name, [op.name, op.name.removeprefix("math.")]
    for name in names:
        if rule := _FUNCTIONS.get(_SYNONYMS.get(name, name)):
            return rule._replace(flushes=what not in _KEEP_SUBNORMALS)
    raise Untranslatable(f"the op {what}" if what == op.name else what)


def _comparison(op: Op, operands: Sequence[str], vector: bool) -> str:
    type, predicate = op.operands[0].type, op.attributes["predicate"]
    c_type, relation = carrier(type, vector), predicate[-2:]
    if relation not in _RELATIONS | _NEGATIONS:
        raise Untranslatable(f"the comparison {predicate}")
    if not type.is_float and predicate[0] == "u":
        c_type, operands = "u" + c_type[1:], [zero_extended(x, type, vector) for x in operands]
    negated = predicate[0] == "u" if type.is_float else relation == "ne"
    template = "~" + _RELATIONS[_NEGATIONS[relation]] if negated else _RELATIONS[relation]
    return template.format(*operands, T=c_type)


def to_integer(value: str, source_bits: int, bits: int, signed: bool) -> str:
    """Return the C for PTX's `cvt` of a float to an integer. It saturates, where a C cast may do anything.

    NaN gives 0, unless either type has 64 bits. It then gives the integer that has only its top bit set.
    """
    limits = f"INT{bits}_MIN, INT{bits}_MAX" if signed else f"0, UINT{bits}_MAX"
    top_bit = f"INT{bits}_MIN" if signed else f"1ull << {bits - 1}"
    return f"saturate({value}, {limits}, {top_bit if 64 in (source_bits, bits) else 0})"


def _cast(code: Code, op: Op, value: str, vector: bool) -> str:
    source, target = op.operands[0].type, op.type
    rounding = op.attributes.get("rounding", "rtne")
    if rounding != "rtne":
        raise Untranslatable(f"a cast with the rounding {rounding}")
    if op.name in ("arith.fptosi", "arith.fptoui"):
        # A GPU has no cast to 8 bits. It saturates at 16, and keeps the low half.
        template = to_integer("{0}", source.bits, max(target.bits, 16), signed=op.name == "arith.fptosi")
        return apply(code, _CExpression(template, scalar=True), target, [(value, source)], vector)
    if op.name in ("arith.extui", "arith.uitofp"):
        value = zero_extended(value, source, vector)
    if target.is_float and target.bits < 32 and source.element != "f32":
        template = "round_to_odd({0})"
        rule = _CExpression(template, unsigned=op.name == "arith.uitofp", scalar=True)
        return apply(code, rule, target, [(value, source)], vector)
    return narrowed(_convert(value, carrier(target), vector), target, vector)
