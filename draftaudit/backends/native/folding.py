"""Proves which lanes of a tile are all equal, so that 8,192 lanes over three tokens cost one chunk.

Without a proof every lane runs: a pattern that is missing here costs speed, and never correctness.
"""

import functools
from collections.abc import Sequence

from draftaudit.backends.native.code import LANES, Code
from draftaudit.backends.native.ir import Op, walk
from draftaudit.backends.native.tiles import Ramp, Tail, Tile, Uniform, stored, tail_start

TRUE, FALSE = "-1", "0"

# For `ramp OP bound`: whether the lane that equals the bound comes before the tail, and the tail's value.
_CROSSINGS = {
    "lt": (0, FALSE),
    "le": (1, FALSE),
    "eq": (1, FALSE),
    "ge": (0, TRUE),
    "gt": (1, TRUE),
    "ne": (1, TRUE),
}
_DROWNING = {
    "arith.addf": "__builtin_isinf({})",
    "arith.subf": "__builtin_isinf({})",
    "arith.mulf": "{} == 0",
    "arith.divf": "{} == 0",
}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def limits(kernel: Op) -> list[int]:
    """Return the places of the arguments that tiles are compared with, such as the vocabulary's size."""
    compared = set()
    for op in walk(kernel):
        for value in op.operands if op.name == "arith.cmpi" and op.type.size > LANES else ():
            while value.source and value.source.name in ("tt.splat", "arith.extsi"):
                value = value.source.operands[0]
            compared.add(value)
    return [place for place, value in enumerate(kernel.regions[0][0].arguments) if value in compared]


def ramp_of(code: Code, op: Op, operands: Sequence[Tile]) -> Ramp | None:
    """Follow `tl.arange` through the arithmetic that turns it into offsets and pointers."""
    if op.type.is_float or op.type.bits < 32:
        return None
    integer = f"i{op.type.bits}"
    match op.name, operands:
        case "arith.addi", (
            [Tile(ramp=Ramp() as ramp), Uniform() as step] | [Uniform() as step, Tile(ramp=Ramp() as ramp)]
        ):
            return Ramp(code.let(integer, f"{ramp.first} + {step.scalar}"), ramp.holds)
        case "arith.subi", [Tile(ramp=Ramp() as ramp), Uniform() as step]:
            return Ramp(code.let(integer, f"{ramp.first} - {step.scalar}"), ramp.holds)
        case "arith.muli", (
            [Tile(ramp=Ramp() as ramp), Uniform() as step] | [Uniform() as step, Tile(ramp=Ramp() as ramp)]
        ):
            return Ramp(ramp.first, code.let("int", f"{ramp.holds} && {step.scalar} == 1"))
        case "arith.trunci", [Tile(ramp=Ramp() as ramp)]:
            return Ramp(code.let(integer, ramp.first), ramp.holds)
        case "arith.extsi" | "arith.extui", [Tile(ramp=Ramp() as ramp) as narrow]:
            return Ramp(code.let(integer, ramp.first), rises(code, narrow, op.name == "arith.extui"))
        case "tt.addptr", [Uniform() as pointer, Tile(ramp=Ramp() as ramp) as offsets]:
            first = code.let(integer, f"{pointer.scalar} + (i64){ramp.first} * {op.type.stride}")
            return Ramp(first, rises(code, offsets))
        case "tt.addptr", [Tile(ramp=Ramp() as ramp), Uniform() as step] if step.type.bits > 1:
            return Ramp(
                code.let(integer, f"{ramp.first} + (i64){step.scalar} * {op.type.stride}"), ramp.holds
            )
        case "tt.bitcast", [pointer] if op.type.pointee and op.type.stride == pointer.type.stride:
            return pointer.ramp
    return None


def rises(code: Code, tile: Tile, unsigned: bool = False) -> str:
    """Return the C condition under which a ramp doesn't wrap around."""
    assert tile.ramp
    first, holds = tile.ramp
    below_the_top = f"{holds} && {first} <= {2 ** (tile.type.bits - 1) - tile.type.size}"
    return code.let("int", f"{below_the_top} && {first} >= 0" if unsigned else below_the_top)


def tail_of(code: Code, op: Op, operands: Sequence[Tile]) -> Tail | None:
    """Return the tail of a pointwise op's result, if one can be proved."""
    predicate = op.attributes.get("predicate", "")
    match op.name, operands:
        case "arith.cmpi", [Tile(ramp=Ramp()) as ramp, Uniform() as bound]:
            return _crossing(code, ramp, predicate[-2:], bound, predicate[0] == "u")
        case "arith.cmpi", [Uniform() as bound, Tile(ramp=Ramp()) as ramp]:
            return _crossing(code, ramp, _MIRRORED[predicate[-2:]], bound, predicate[0] == "u")
        case "arith.minsi", (
            [Tile(ramp=Ramp()) as ramp, Uniform() as bound] | [Uniform() as bound, Tile(ramp=Ramp()) as ramp]
        ):
            return Tail(_crossing(code, ramp, "lt", bound, unsigned=False).start)
        case "arith.select", [condition, chosen, other]:
            return tail_of_choice(code, condition, chosen, other)
        case "arith.andi" | "arith.ori", [_, _] if op.type.bits == 1:
            return _absorbed(code, operands, FALSE if op.name == "arith.andi" else TRUE)
        case "arith.xori", [Tile(tail=Tail(start, str(value))), Uniform(scalar="-1")] if op.type.bits == 1:
            return Tail(start, {TRUE: FALSE, FALSE: TRUE}.get(value, f"~{value}"))
    return common_tail(code, operands)


def common_tail(code: Code, tiles: Sequence[Tile]) -> Tail | None:
    """Return the tail that begins where all of these tiles have reached theirs."""
    if not all(tile.tail for tile in tiles):
        return None
    return Tail(
        _extreme(code, "max", [tail_start(tile) for tile in tiles if tail_start(tile) != "0"] or ["0"])
    )


def tail_of_choice(code: Code, condition: Tile, chosen: Tile, other: Tile) -> Tail | None:
    """Return the tail of a select. In its condition's tail one operand is ignored, with any noise in it."""
    if not condition.tail or not (chosen.tail or other.tail):
        return None
    if condition.tail.value is None and chosen.tail and other.tail:
        return common_tail(code, [condition, chosen, other])
    value = _tail_value(code, condition)
    if value in (TRUE, FALSE):
        return common_tail(code, [condition, chosen if value == TRUE else other])
    start = f"{value} ? {tail_start(chosen)} : {tail_start(other)}"
    return Tail(_extreme(code, "max", [condition.tail.start, start]))


def drowned_noise(code: Code, op: Op, operands: Sequence[Tile]) -> dict[Tile, str]:
    """Find the lane from which a random operand no longer matters, as beside logits of -inf.

    Noise that is NaN would still show. So this only keeps those lanes out of the trace, and folds nothing.
    """
    if op.name not in _DROWNING:
        return {}
    for place, (noise, other) in enumerate((operands[::-1], operands)):
        if (
            noise.draws
            and other.tail
            and not (other.draws or isinstance(other, Uniform))
            and not (place and op.name == "arith.divf")
        ):
            drowns = _DROWNING[op.name].format(_tail_value(code, other))
            return {noise: code.let("i64", f"{drowns} ? {other.tail.start} : {op.type.size}")}
    return {}


def live_lanes(code: Code, mask: Tile) -> str:
    """Return a lane from which on the mask is false."""
    return _reaches(code, mask, FALSE) if mask.tail else str(mask.type.size)


def _crossing(code: Code, ramp: Tile, relation: str, bound: Uniform, unsigned: bool) -> Tail:
    assert ramp.ramp
    inclusive, value = _CROSSINGS[relation]
    ordered = rises(code, ramp, unsigned)
    if unsigned:
        ordered += f" && {bound.scalar} >= 0"
    below = f"lanes_below({ramp.ramp.first}, {bound.scalar}, {inclusive}, {ramp.type.size})"
    return Tail(code.let("i64", f"{ordered} ? {below} : {ramp.type.size}"), value)


def _absorbed(code: Code, masks: Sequence[Tile], absorbing: str) -> Tail | None:
    """Return the tail of an `and` or an `or`, which one operand's tail may decide alone."""
    tails = [mask.tail for mask in masks if mask.tail]
    if not tails or (len(tails) == len(masks) and all(tail.value != absorbing for tail in tails)):
        return common_tail(code, masks)
    deciding = [mask for mask in masks if mask.tail and (mask.tail.value or len(tails) == 1)]
    return Tail(_extreme(code, "min", [_reaches(code, mask, absorbing) for mask in deciding]), absorbing)


def _reaches(code: Code, mask: Tile, wanted: str) -> str:
    """Return the start of the mask's tail if that holds `wanted`, or else the mask's size."""
    return code.let("i64", f"{_tail_value(code, mask)} == {wanted} ? {tail_start(mask)} : {mask.type.size}")


def _tail_value(code: Code, tile: Tile) -> str:
    """Return the value in a tile's tail. If it isn't known, compute the tile and read its last lane."""
    assert tile.tail
    return tile.tail.value or stored(code, tile).lane(str(tile.type.size - 1))


def _extreme(code: Code, which: str, starts: list[str]) -> str:
    expression = functools.reduce(lambda a, b: f"{which}_i64({a}, {b})", dict.fromkeys(starts))
    return expression if expression.isalnum() else code.let("i64", expression)
