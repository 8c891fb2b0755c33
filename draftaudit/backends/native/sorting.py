"""Translates `tl.sort` into a loop. Triton unrolls its network, which for 4,096 lanes has 78 stages."""

from collections.abc import Sequence

from draftaudit.backends.native.code import LANES, Code, carrier, chunks
from draftaudit.backends.native.tiles import Tile, Uniform, in_array, new_array, sealed, stored, sweeping


def sort(code: Code, operands: Sequence[Tile], descending: bool, unsigned: bool) -> list[Tile]:
    """Sort each row with the comparisons of Triton's network, so that NaN comes out as it does there."""
    source = stored(code, operands[0])
    if isinstance(source, Uniform):
        return [source]
    type, length = source.type, source.type.shape[-1]
    c_type = "u" + carrier(type)[1:] if unsigned else carrier(type)
    start, count = None, str(chunks(type))
    if source.tail and length == type.size > LANES and not type.is_float:
        # If no lane belongs after the tail's value, the tail stays where it is.
        start, last = code.let("i64", source.tail.start), code.let(c_type, source.lane(str(type.size - 1)))
        with code.loop(source.tail.start) as at:
            code.line(
                f"if (({c_type}){source.lane(at)} {'<' if descending else '>'} {last}) {start} = {length};"
            )
        count = code.let("i64", f"chunks_to_reduce({start}, {count})")
    array = new_array(code, type)
    with sweeping(code, count, str(type.size)) as sweep:
        code.line(f"{array}[{sweep.index}] = {sweep.read(source)};")
    lanes = code.let("i64", f"min_i64({count} * {LANES}, {type.size})")
    code.line(f"sort_{c_type}(({c_type} *){array}, {lanes}, min_i64({lanes}, {length}), {int(descending)});")
    return [sealed(code, type, array, start) if start else in_array(code, type, array)]
