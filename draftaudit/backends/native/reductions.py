"""Translates the ops that combine lanes. Reductions and scans run the kernel's own combiner."""

from collections.abc import Callable, Sequence

from draftaudit.backends.native import folding, shapes
from draftaudit.backends.native.code import LANES, Code, carrier, chunks
from draftaudit.backends.native.ir import BasicBlock, Op, Type, Untranslatable, walk
from draftaudit.backends.native.pointwise import is_pointwise, narrowed, to_bits
from draftaudit.backends.native.tiles import (
    Lazy,
    Sweep,
    Tile,
    Uniform,
    in_array,
    new_array,
    seal,
    sealed,
    stored,
    sweeping,
)

Evaluate = Callable[[BasicBlock, list[Tile]], list[Tile]]
"""Translates a block with these arguments, and gives the tiles that it returns."""

_IN_COMBINERS = {
    "arith.constant",
    "scf.if",
    "scf.yield",
    "tt.call",
    "tt.return",
    "tt.reduce.return",
    "tt.scan.return",
}


class _Combiner:
    """Writes a reduction's or a scan's combiner, anew at each call. A state has one C value an operand."""

    def __init__(self, code: Code, op: Op, evaluate: Evaluate) -> None:
        for inner in walk(op):
            if not (is_pointwise(inner) or inner.name in _IN_COMBINERS):
                raise Untranslatable(f"the op {inner.name} inside a combiner")
        self._code = code
        self._block = op.regions[0][0]
        self._evaluate = evaluate
        self.types = [operand.type._replace(shape=()) for operand in op.operands]

    def scalars(self, left: Sequence[str], right: Sequence[str]) -> list[str]:
        arguments: list[Tile] = [Uniform(*pair) for pair in self._copies([*left, *right], vector=False)]
        results = [stored(self._code, tile).lane("0") for tile in self._evaluate(self._block, arguments)]
        return self.declare(results)

    def vectors(self, left: Sequence[str], right: Sequence[str]) -> list[str]:
        arguments: list[Tile] = [_chunk(*pair) for pair in self._copies([*left, *right], vector=True)]
        sweep = Sweep(self._code, "0", "0")
        return [sweep.read(tile) for tile in self._evaluate(self._block, arguments)]

    def declare(self, state: Sequence[str]) -> list[str]:
        return [name for _, name in self._copies(state, vector=False)]

    def assign(self, variables: Sequence[str], state: Sequence[str]) -> None:
        for variable, value in zip(variables, state, strict=True):
            self._code.line(f"{variable} = {value};")

    def same(self, one: Sequence[str], other: Sequence[str]) -> str:
        """Return the C condition that two states have the same bits."""
        triples = zip(self.types, one, other, strict=True)
        return " && ".join(
            f"{to_bits(a, type, False)} == {to_bits(b, type, False)}" for type, a, b in triples
        )

    def _copies(self, values: Sequence[str], vector: bool) -> list[tuple[Type, str]]:
        pairs = zip(self.types * 2, values, strict=False)
        return [(type, self._code.let(carrier(type, vector), value)) for type, value in pairs]


def _chunk(type: Type, name: str) -> Tile:
    return Lazy(type._replace(shape=(LANES,)), lambda sweep: name)


def reduce(code: Code, op: Op, operands: Sequence[Tile], evaluate: Evaluate) -> list[Tile]:
    """Combine adjacent pairs, level by level. Folding gives the bits of this whole tree."""
    shape, axis = operands[0].type.shape, op.number("axis")
    if shape[axis] == 1:
        return [shapes.retyped(tile, result.type) for tile, result in zip(operands, op.results, strict=True)]
    order = [*range(axis), *range(axis + 1, len(shape)), axis]
    operands = [shapes.permuted(code, tile, order) for tile in operands]
    combiner, whole = _Combiner(code, op, evaluate), chunks(operands[0].type)
    indices = [_is_index(op, place) and bool(tile.ramp) for place, tile in enumerate(operands)]
    if chunks(op.type) > 1 and (tail := folding.common_tail(code, operands)):
        return _reduce_rows(code, op, operands, combiner, tail.start)
    start = _start_of_tail(code, operands, indices) if op.type.size == 1 else None

    count = code.let("i64", f"chunks_to_reduce({start}, {whole})" if start and whole > 1 else str(whole))
    arrays = [new_array(code, tile.type) for tile in operands]
    with sweeping(code, count, start or str(operands[0].type.size)) as sweep:
        combiner.assign([f"{array}[{sweep.index}]" for array in arrays], [sweep.read(t) for t in operands])
    last = combiner.declare([f"{array}[{count} - 1][{LANES - 1}]" for array in arrays])

    _reduce_chunks(code, combiner, arrays, count, chunks(op.type))
    in_chunk = min(operands[0].type.size, LANES) // min(op.type.size, LANES)
    _reduce_lanes(code, combiner, arrays, in_chunk)
    if op.type.size > 1:
        return [in_array(code, result.type, array) for result, array in zip(op.results, arrays, strict=True)]

    total = combiner.declare([f"{array}[0][0]" for array in arrays])
    if start and whole > 1:
        rest = [
            t.ramp.first if t.ramp and index else x
            for t, index, x in zip(operands, indices, last, strict=True)
        ]
        _reduce_tail(
            code, combiner, total, combiner.declare(rest), indices, f"{count} * {LANES}", shape[axis]
        )
    return [Uniform(result.type, name) for result, name in zip(op.results, total, strict=True)]


def _reduce_rows(code: Code, op: Op, operands: Sequence[Tile], combiner: _Combiner, start: str) -> list[Tile]:
    """Reduce the rows up to the first that lies in the tail. The later rows all give the same as that one."""
    length = operands[0].type.size // op.type.size
    rows = code.let("i64", f"({start} + {length - 1}) / {length}u")
    wanted = code.let("i64", f"chunks_to_reduce({rows}, {chunks(op.type)})")
    count, arrays = code.let("i64", f"{wanted} * {length}"), [new_array(code, tile.type) for tile in operands]
    with sweeping(code, count, start) as sweep:
        combiner.assign([f"{array}[{sweep.index}]" for array in arrays], [sweep.read(t) for t in operands])
    _reduce_chunks(code, combiner, arrays, count, wanted)
    return [sealed(code, result.type, array, rows) for result, array in zip(op.results, arrays, strict=True)]


def _reduce_chunks(code: Code, combiner: _Combiner, arrays: list[str], count: str, wanted: int | str) -> None:
    left = code.name("left")
    with (
        code.block(f"for (i64 {left} = {count} / 2u; {left} >= {wanted}; {left} /= 2u)"),
        code.loop(left) as at,
    ):
        even, odd = (
            [f"{pick}({a}[2 * {at}], {a}[2 * {at} + 1])" for a in arrays] for pick in ("EVEN", "ODD")
        )
        combined = [f"IN_ORDER({chunk})" for chunk in combiner.vectors(even, odd)]
        combiner.assign([f"{array}[{at}]" for array in arrays], combined)


def _reduce_lanes(code: Code, combiner: _Combiner, arrays: list[str], run: int) -> None:
    """Reduce each `run` lanes of the first chunk, and put the results side by side."""
    if run == 1:
        return
    state = [f"{array}[0]" for array in arrays]
    for level in range(run.bit_length() - 1):
        partners = ", ".join(str(lane ^ 1 << level) for lane in range(LANES))
        state = combiner.vectors(state, [f"SHUFFLE({x}, {x}, {partners})" for x in state])
    firsts = ", ".join(str(lane * run if lane * run < LANES else lane) for lane in range(LANES))
    combiner.assign([f"{array}[0]" for array in arrays], [f"SHUFFLE({x}, {x}, {firsts})" for x in state])


def _reduce_tail(
    code: Code,
    combiner: _Combiner,
    total: list[str],
    rest: list[str],
    indices: list[bool],
    done: str,
    size: int,
) -> None:
    """Finish the tree above the first `done` lanes, whose reduction is `total`.

    `rest` is what the first `width` lanes would reduce to if they were tail. Any other subtree of the tail
    reduces to the same, but for its indices. Once a level changes nothing, no later one can.
    """

    def moved(by: str) -> list[str]:
        return [f"{value} + {by}" if index else value for value, index in zip(rest, indices, strict=True)]

    width = code.name("width")
    with code.block(f"if ({done} < {size}) for (i64 {width} = 1; {width} < {size}; {width} *= 2)"):
        doubled = combiner.scalars(rest, moved(width))
        extended = combiner.scalars(total, moved(f"max_i64({width}, {done})"))
        code.line(f"if ({combiner.same(doubled, rest)} && {combiner.same(extended, total)}) break;")
        combiner.assign(rest, doubled)
        with code.block(f"if ({width} >= {done})"):
            combiner.assign(total, extended)


def _start_of_tail(code: Code, operands: Sequence[Tile], indices: list[bool]) -> str | None:
    tail = folding.common_tail(
        code, [tile for tile, index in zip(operands, indices, strict=True) if not index]
    )
    if not tail:
        return None
    rising = [
        folding.rises(code, t, unsigned=True) for t, index in zip(operands, indices, strict=True) if index
    ]
    return code.let("i64", f"{' && '.join(rising) or 1} ? {tail.start} : {operands[0].type.size}")


def _is_index(op: Op, place: int) -> bool:
    """Return whether the combiner only compares this operand's two values and picks one, like argmax."""
    block = op.regions[0][0]
    pair = {block.arguments[place], block.arguments[place + len(op.operands)]}
    end = block.ops[-1]
    choice = end.operands[place].source
    if not choice or choice.name != "arith.select" or set(choice.operands[1:]) != pair:
        return False
    for inner in walk(op):
        if pair.intersection(inner.operands) and inner is not choice:
            if inner.name != "arith.cmpi" or set(inner.operands) != pair:
                return False
        elif inner.operands.count(choice.results[0]) > (inner is end):
            return False
    return True


def scan(code: Code, op: Op, operands: Sequence[Tile], evaluate: Evaluate) -> list[Tile]:
    """Scan lane after lane. A forward scan stops in the tail, as soon as its state stands still."""
    type, axis = operands[0].type, op.number("axis")
    length, inner = type.shape[axis], Type("i1", type.shape[axis + 1 :]).size
    if length == 1:
        return list(operands)
    combiner, reverse = _Combiner(code, op, evaluate), op.attributes["reverse"] == "true"
    sources = [stored(code, tile) for tile in operands]
    tail = folding.common_tail(code, sources) if length == type.size and not reverse else None
    arrays = [new_array(code, tile.type) for tile in operands]
    start = code.let("i64", str(type.size))

    def write(lane: str) -> None:
        combiner.assign([f"{array}[{lane} / {LANES}u][{lane} % {LANES}u]" for array in arrays], state)

    with code.loop(type.size // length) as row:
        first = f"{row} / {inner} * {inner * length} + {row} % {inner}"
        lane = code.let("i64", f"{first} + {(length - 1) * inner if reverse else 0}")
        state = combiner.declare([source.lane(lane) for source in sources])
        write(lane)
        with code.loop(length - 1):
            code.line(f"{lane} += {-inner if reverse else inner};")
            following = combiner.scalars(state, [source.lane(lane) for source in sources])
            if tail:
                with code.block(f"if ({lane} >= {tail.start} && {combiner.same(following, state)})"):
                    code.line(f"{start} = {lane} - 1;")
                    with code.block(f"for (; {lane} % {LANES}u; {lane}++)"):
                        write(lane)
                    for array, tile in zip(arrays, operands, strict=True):
                        seal(code, array, tile.type, f"{lane} / {LANES}u")
                    code.line("break;")
            combiner.assign(state, following)
            write(lane)
    pairs = zip(operands, arrays, strict=True)
    return [in_array(code, tile.type, array, start if tail else None) for tile, array in pairs]


def dot(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    """Multiply two matrices, or two batches of them, and sum in the result's type."""
    if operands[0].type.element == "f32" and op.attributes.get("inputPrecision", "ieee") != "ieee":
        raise Untranslatable('a tl.dot of float32 without input_precision="ieee"')
    left, right, initial = (stored(code, tile) for tile in operands)
    (rows, columns), depth = op.type.shape[-2:], left.type.shape[-1]
    array = new_array(code, op.type)
    with code.loop(op.type.size) as at:
        total = code.let(carrier(op.type), initial.lane(at))
        with code.loop(depth) as step:
            across = left.lane(f"{at} / {columns} * {depth} + {step}")
            down = right.lane(f"({at} / {rows * columns} * {depth} + {step}) * {columns} + {at} % {columns}")
            code.line(f"{total} += {across} * {down};")
        code.line(f"{array}[{at} / {LANES}][{at} % {LANES}] = {narrowed(total, op.type)};")
    return [in_array(code, op.type, array)]


def histogram(code: Code, op: Op, operands: Sequence[Tile]) -> list[Tile]:
    """Count the values in each bin, and ignore the others. The last empty bins are the result's tail."""
    lanes = folding.live_lanes(code, operands[1]) if operands[1:] else operands[0].type.size
    values, *masks = (stored(code, tile) for tile in operands)
    array, start = new_array(code, op.type), code.let("i64", "0")
    code.line(f"__builtin_memset({array}, 0, sizeof {array});")
    with code.loop(lanes) as at:
        value = code.let("u64", values.lane(at))
        counted = " && ".join([f"{value} < {op.type.size}", *(mask.lane(at) for mask in masks)])
        with code.block(f"if ({counted})"):
            code.line(f"{array}[{value} / {LANES}][{value} % {LANES}]++;")
            code.line(f"{start} = max_i64({start}, {value} + 1);")
    return [in_array(code, op.type, array, start)]
