"""Writes each instruction that only computes as a C expression. Functions in capitals are in warp.h.

A register holds raw bits. In a template, `{a}` to `{d}` are the operands, read as the instruction's type,
and `{A}` to `{D}` the same as unsigned 32 bits. `{U}` is the unsigned type to compute in, and `{W}` the type
that is twice as wide. An approximate instruction is computed exactly, which is within its stated error.
The exceptions are `lg2` near 1 and `div` by a huge number, where a GPU's answer is far from the exact one.
"""

import re
from collections.abc import Callable

from draftaudit.backends.native.pointwise import to_integer
from draftaudit.backends.ptx.parser import Instruction

C_TYPES = {
    f"{kind}{bits}": f"{'i' if kind == 's' else 'u'}{bits}" for kind in "bsu" for bits in (8, 16, 32, 64)
}
C_TYPES |= {"pred": "u32", "f32": "f32", "f64": "f64"}
_FLOATS = ("f16", "bf16", "f32", "f64")

BITWISE = {"and": "{a} & {b}", "or": "{a} | {b}", "xor": "{a} ^ {b}"}
INTEGER = BITWISE | {
    "add": "({U}){a} + {b}",
    "sub": "({U}){a} - {b}",
    "neg": "-({U}){a}",
    "abs": "{a} < 0 ? -({U}){a} : {a}",
    "min": "{a} < {b} ? {a} : {b}",
    "max": "{a} > {b} ? {a} : {b}",
    "mul.lo": "({U}){a} * {b}",
    "mul.hi": "({W}){a} * {b} >> {bits}",
    "mul.wide": "({W}){a} * {b}",
    "mad.lo": "({U}){a} * {b} + {c}",
    "mad.hi": "(({W}){a} * {b} >> {bits}) + {c}",
    "mad.wide": "({W}){a} * {b} + {raw_c}",
    "div": "{b} == 0 ? -1 : {signed} && {b} == -1 ? -({U}){a} : {a} / {b}",
    "rem": "{b} == 0 ? -1 : {signed} && {b} == -1 ? 0 : {a} % {b}",
    "not": "~{a}",
    "shl": "{B} < {bits} ? ({U}){a} << {B} : 0",
    "shr": "{B} < {bits} ? {a} >> {B} : {a} < 0 ? -1 : 0",
    "popc": "__builtin_popcountll({a})",
    "clz": "{a} ? __builtin_clzll({a}) + {bits} - 64 : {bits}",
    "brev": "REVERSED({a}) >> (64 - {bits})",
    "bfind": "TOP_BIT({a} < 0 ? ~{a} : {a})",
    "bfind.shiftamt": "({a} < 0 ? ~{a} : {a}) ? {bits} - 1 - TOP_BIT({a} < 0 ? ~{a} : {a}) : -1",
    "bfe": "FIELD({a}, {B}, {C}, {bits}, {signed})",
    "bfi": "WITH_FIELD({a}, {b}, {C}, {D})",
    "prmt": "PERMUTED({a}, {b}, {c})",
    "shf.l.wrap": "((u64){b} << 32 | {a}) << ({c} & 31) >> 32",
    "shf.r.wrap": "((u64){b} << 32 | {a}) >> ({c} & 31)",
}
FLOAT = {
    "add": "{a} + {b}",
    "sub": "{a} - {b}",
    "mul": "{a} * {b}",
    "div": "{a} / {b}",
    "div.approx": "approximate_quotient({a}, {b})",
    "fma": "__builtin_fma{f}({a}, {b}, {c})",
    "neg": "-{a}",
    "abs": "__builtin_fabs{f}({a})",
    "copysign": "__builtin_copysign{f}({b}, {a})",
    "min": "LEAST_{T}({a}, {b})",
    "max": "GREATEST_{T}({a}, {b})",
    "rcp": "1 / {a}",
    "sqrt": "__builtin_sqrt{f}({a})",
    "rsqrt": "1 / __builtin_sqrt({a})",
    "ex2": "__builtin_exp2({a})",
    "lg2": "approximate_log2({a})",
    "sin": "__builtin_sin({a})",
    "cos": "__builtin_cos({a})",
    "tanh": "__builtin_tanh({a})",
}
DIRECTED = {"add": "{a}, 1, {b}", "sub": "{a}, 1, -{b}", "mul": "{a}, {b}, -0.0f", "fma": "{a}, {b}, {c}"}
"""These may also round down, up or to zero, in 32 bits. Each is given as the operands of a multiply-add."""
_DIRECTIONS = {"rm": -1, "rz": 0, "rp": 1}
TO_INTEGER = {"rni": "nearbyint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}

_ORDERED = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"neu": "==", "ltu": ">=", "leu": ">", "gtu": "<=", "geu": "<"}
COMPARISONS = {
    **{name: f"{{a}} {sign} {{b}}" for name, sign in _ORDERED.items()},
    **{name: f"!({{a}} {sign} {{b}})" for name, sign in _OPPOSITES.items()},
    "ne": "({a} < {b}) | ({a} > {b})",
    "equ": "!(({a} < {b}) | ({a} > {b}))",
    "num": "({a} == {a}) & ({b} == {b})",
    "nan": "({a} != {a}) | ({b} != {b})",
}

Assignments = list[tuple[str, str]]
"""Registers and their new bits. All are computed before any is written."""


def computed(instruction: Instruction, bits_of: Callable[[str], str]) -> Assignments:
    """Return the registers that an instruction sets, with their C. `bits_of` gives an operand's C."""
    name, *modifiers = instruction.opcode.split(".")
    target, *sources = instruction.operands or [""]
    kind = modifiers.pop() if modifiers else ""
    if kind not in C_TYPES and name != "cvt":
        raise instruction.refusal()
    if name == "mov" and not modifiers:
        return _moved(target, sources[0], width(kind), bits_of)
    raw = [bits_of(source) for source in sources]
    flush = "ftz" in modifiers or name in ("sin", "cos")  # These two flush even without being asked.
    modifiers = [modifier for modifier in modifiers if modifier != "ftz"]
    if name == "cvt" and modifiers and len(raw) == 1:
        result = _converted(raw[0], kind, modifiers.pop(), set(modifiers), flush)
    elif name == "selp" and not modifiers:
        result = f"{raw[2]} ? {raw[0]} : {raw[1]}"
    elif name == "setp" and len(modifiers) == 1 and modifiers[0] in COMPARISONS and "|" not in target:
        result = COMPARISONS[modifiers[0]].format(**_fields(raw, kind, flush))
    elif kind in _FLOATS:
        name = "div.approx" if name == "div" and "approx" in modifiers else name
        result = _float(name, set(modifiers) - {"rn", "approx", "full"}, raw, kind, flush)
    else:
        templates = BITWISE | {"not": "{a} ^ 1"} if kind == "pred" else INTEGER
        result = templates.get(".".join([name, *modifiers]), "").format(**_fields(raw, kind, flush))
    if not result:
        raise instruction.refusal()
    return [(target, result)]


def width(kind: str) -> int:
    return 32 if kind == "pred" else int(kind.lstrip("bsuf"))


def elements(operand: str) -> list[str]:
    """Return the members of a vector in braces, or the operand alone."""
    return re.findall(r"[^{},\s]+", operand)


def _moved(target: str, source: str, bits: int, bits_of: Callable[[str], str]) -> Assignments:
    targets, sources = elements(target), elements(source)
    each = bits // len(sources)
    parts = [f"(u{bits})(u{each})({bits_of(part)}) << {each * place}" for place, part in enumerate(sources)]
    whole = " | ".join(parts)
    return [(part, f"({whole}) >> {bits // len(targets) * place}") for place, part in enumerate(targets)]


def _value(bits: str, kind: str, flush: bool) -> str:
    if kind in ("f16", "bf16"):
        return f"{kind}_from_bits_f32((u16)({bits}))"
    if kind in _FLOATS:
        return f"AS_{kind}(FLUSHED_{kind}({bits}))" if flush else f"AS_{kind}({bits})"
    return f"(({C_TYPES[kind]})({bits}))"


def _float_bits(value: str, kind: str, flush: bool, saturate: bool) -> str:
    value = f"SATURATED({value})" if saturate else value
    if kind in ("f16", "bf16"):
        return f"{kind}_to_bits_f32(round_to_odd({value}))"
    return f"FLUSHED_{kind}(BITS_{kind}({value}))" if flush else f"BITS_{kind}({value})"


def _fields(raw: list[str], kind: str, flush: bool) -> dict[str, object]:
    bits, signed = width(kind), kind[0] == "s"
    wide = f"{'i' if signed else 'u'}{2 * bits}"
    fields: dict[str, object] = {"bits": bits, "signed": int(signed), "U": f"u{max(bits, 32)}", "W": wide}
    for letter, operand in zip("abcd", raw, strict=False):
        fields |= {letter: _value(operand, kind, flush), letter.upper(): f"((u32)({operand}))"}
        fields[f"raw_{letter}"] = operand
    return fields | {"T": kind, "f": "f" if kind == "f32" else ""}


def _float(name: str, modifiers: set[str], raw: list[str], kind: str, flush: bool) -> str | None:
    rounding = "".join(modifiers - {"sat"})
    if rounding in _DIRECTIONS and name in DIRECTED and kind == "f32":
        template = f"DIRECTED({DIRECTED[name]}, {_DIRECTIONS[rounding]})"
    elif not rounding and name in FLOAT and (len(raw) < 3 or name == "fma"):
        template = FLOAT[name]
    else:
        return None
    return _float_bits(template.format(**_fields(raw, kind, flush)), kind, flush, "sat" in modifiers)


def _converted(bits: str, old: str, new: str, modifiers: set[str], flush: bool) -> str | None:
    rounding = "".join(modifiers - {"sat"})
    if not {old, new} <= {*C_TYPES, *_FLOATS}:
        return None
    value = _value(bits, old, flush and old == "f32")
    if rounding in TO_INTEGER:
        value = f"__builtin_{TO_INTEGER[rounding]}({value})"
    elif rounding not in ("", "rn"):
        return None
    if new in _FLOATS:
        return _float_bits(value, new, flush and new == "f32", "sat" in modifiers)
    if old in _FLOATS:
        return to_integer(value, width(old), width(new), signed=new[0] == "s")
    return None if modifiers else f"({C_TYPES[new]}){value}"
