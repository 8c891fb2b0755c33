"""Translates the ops that move lanes about: broadcasts, transposes, joins, splits and gathers."""

import dataclasses
from collections.abc import Callable, Sequence

from draftaudit.backends.native.code import LANES, Code, carrier
from draftaudit.backends.native.ir import Op, Type
from draftaudit.backends.native.tiles import Lazy, Stored, Sweep, Tail, Tile, Uniform, by_lane, stored

_CHUNK_BITS = LANES.bit_length() - 1

Wiring = list[int | None]
"""Every length is a power of two, so an axis is a run of bits in a lane's number. For each bit of a result's
lane, lowest first, this is the bit that it sets in the source's lane, if any."""


def reshape(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    """Give a tile its new type. Nothing moves, as lanes keep their order and a scalar is in them all."""
    return [retyped(operands[0], op.type)]


def retyped(tile: Tile, type: Type) -> Tile:
    return dataclasses.replace(tile, type=type)


def broadcast(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    wiring: Wiring = []
    for had, has in zip(_axes(operands[0].type)[::-1], _axes(op.type)[::-1], strict=True):
        wiring += had or [None] * len(has)
    return [_rewired(code, operands[0], op.type, wiring)]


def transpose(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    order = op.attributes["order"].partition(":")[2].rstrip(">")
    return [permuted(code, operands[0], [int(axis) for axis in order.split(",")])]


def permuted(code: Code, tile: Tile, order: Sequence[int]) -> Tile:
    axes = _axes(tile.type)
    type = tile.type._replace(shape=tuple(tile.type.shape[axis] for axis in order))
    return _rewired(code, tile, type, [bit for axis in reversed(order) for bit in axes[axis]])


def split(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    pairs = stored(code, operands[0])
    return [
        picked(code, op.type, lambda at: pairs.lane(f"2 * {at}")),
        picked(code, op.type, lambda at: pairs.lane(f"2 * {at} + 1")),
    ]


def join(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    even, odd = (stored(code, tile) for tile in operands)
    return [
        picked(code, op.type, lambda at: f"{at} % 2 ? {odd.lane(f'{at} / 2')} : {even.lane(f'{at} / 2')}")
    ]


def concatenate(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    first, second = (stored(code, tile) for tile in operands)
    half = first.type.size
    return [
        picked(
            code, op.type, lambda at: f"{at} < {half} ? {first.lane(at)} : {second.lane(f'{at} - {half}')}"
        )
    ]


def picked(code: Code, type: Type, lane: Callable[[str], str]) -> Tile:
    """Return a tile that is made lane by lane. `lane` gives the C for the lane of a given number."""
    if type.size == 1:
        return Uniform(type, code.let(carrier(type), lane("0")))

    def compute(sweep: Sweep) -> str:
        return by_lane(code, type, lambda at: lane(f"(({sweep.index} * {LANES} + {at}) & {type.size - 1})"))

    return Lazy(type, compute)


def gather(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    """Pick lanes by index. An index out of range wraps around, where a GPU's lane would hold junk."""
    source, indices = (stored(code, tile) for tile in operands)
    axis = op.number("axis")
    length, taken = source.type.shape[axis], op.type.shape[axis]
    inner = Type("i1", op.type.shape[axis + 1 :]).size

    def lane(at: str) -> str:
        row = f"{at} / {inner * taken} * {length} + ({indices.lane(at)} & {length - 1})"
        return source.lane(f"({row}) * {inner} + {at} % {inner}")

    return [picked(code, op.type, lane)]


def _axes(type: Type) -> list[list[int]]:
    """Return, for each axis, its bits in a lane's number."""
    axes: list[list[int]] = []
    low = 0
    for length in reversed(type.shape):
        high = low + length.bit_length() - 1
        axes.insert(0, list(range(low, high)))
        low = high
    return axes


def _rewired(code: Code, tile: Tile, type: Type, wiring: Wiring) -> Tile:
    if isinstance(tile, Uniform) or wiring == list(range(len(wiring))):
        return retyped(tile, type)
    source = stored(code, tile)
    assert isinstance(source, Stored)

    def moved(lane: str) -> str:
        masks: dict[int, int] = {}
        for bit, target in enumerate(wiring):
            if target is not None:
                masks[target - bit] = masks.get(target - bit, 0) | 1 << bit
        terms = (f"({lane} & {mask}) {'<<' if by > 0 else '>>'} {abs(by)}" for by, mask in masks.items())
        return f"({' | '.join(terms) or 0})"

    def first(sweep: Sweep) -> str:
        return moved(f"{sweep.index} * {LANES}")

    result: Tile
    if wiring[:_CHUNK_BITS] == list(range(_CHUNK_BITS)):
        result = Lazy(type, lambda sweep: source.chunk_at(f"{first(sweep)} / {LANES}"))
    elif wiring[:_CHUNK_BITS] == [None] * _CHUNK_BITS:
        result = Lazy(type, lambda sweep: f"splat_{carrier(type)}({source.lane(first(sweep))})")
    else:
        result = picked(code, type, lambda lane: source.lane(moved(lane)))
    repeats = wiring.count(None)
    if source.tail and wiring[repeats:] == list(range(len(wiring) - repeats)):
        result.tail = Tail(code.let("i64", f"{source.tail.start} << {repeats}"), source.tail.value)
    return result


HANDLERS = {
    "tt.splat": reshape,
    "tt.unsplat": reshape,
    "tt.reshape": reshape,
    "tt.expand_dims": reshape,
    "tt.broadcast": broadcast,
    "tt.trans": transpose,
    "tt.split": split,
    "tt.join": join,
    "tt.cat": concatenate,
    "tt.gather": gather,
}
