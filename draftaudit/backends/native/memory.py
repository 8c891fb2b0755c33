"""Translates loads, stores and atomics. Each is checked against the tensor that its pointer comes from."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from draftaudit.backends.native import folding
from draftaudit.backends.native.code import LANES, Code, carrier
from draftaudit.backends.native.ir import Op, Type, Untranslatable, Value, handovers, is_atomic, walk
from draftaudit.backends.native.pointwise import arithmetic, from_bits, to_bits
from draftaudit.backends.native.sites import StopSite
from draftaudit.backends.native.tiles import Lazy, Sweep, Tile, Uniform, in_array, new_array, stored, sweeping

_FROM_INTEGER = -1
_ANY_ARGUMENT = "0"
_UPDATES = {
    "add": "addi",
    "fadd": "addf",
    "and": "andi",
    "or": "ori",
    "xor": "xori",
    "max": "maxsi",
    "min": "minsi",
    "umax": "maxui",
    "umin": "minui",
}


class Accesses:
    """Numbers a kernel's accesses to memory, and finds the argument that bounds each."""

    def __init__(self, kernel: Op, checks: list[StopSite]) -> None:
        self._checks = checks
        self._origins = _origins(kernel)
        self._used = {value for op in walk(kernel) for value in op.operands}
        self.written: set[int] = set()
        """The places of the arguments that may be written to. It has -1 if any tensor may be."""

    def add(self, op: Op, kind: Literal["reads", "writes"]) -> tuple[int, str]:
        """Return the number of a new check, and the C for the argument that bounds it."""
        pointer = op.operands[0]
        if pointer.type.pointee == "i1":
            raise Untranslatable("an access to single bits")
        origins = self._origins[pointer]
        argument = min(origins) if len(origins) == 1 and _FROM_INTEGER not in origins else None
        if kind == "writes":
            self.written |= origins
        site = StopSite(
            "follows" if _FROM_INTEGER in origins else kind, op.frames, argument, pointer.type.stride
        )
        if is_atomic(op):
            acquires = op.results[0] in self._used or op.attributes.get("sem") == "acquire"
            site = site._replace(atomic=True, acquires=acquires)
        self._checks.append(site)
        return len(self._checks) - 1, _ANY_ARGUMENT if argument is None else f"&arguments[{argument}]"


class Memory:
    def __init__(self, code: Code, sites: Accesses) -> None:
        self._code = code
        self._site = sites.add

    def load(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        """Load now, since a later store may change the memory. With no `other`, masked lanes are 0."""
        code, type = self._code, op.type
        pointer, mask, other = *operands, *(_everywhere(type), Uniform(type, "0"))[len(operands) - 1 :]
        site, span = self._site(op, "reads")
        if isinstance(pointer, Uniform) and isinstance(mask, Uniform) and isinstance(other, Uniform):
            value = from_bits(f"load{type.bits}({site}, {span}, {pointer.scalar})", type, vector=False)
            return [Uniform(type, code.let(carrier(type), f"{mask.scalar} ? {value} : {other.scalar}"))]

        def compute(sweep: Sweep) -> str:
            bits = code.let(carrier(Type(f"i{type.bits}"), vector=True), "{0}")
            live = _live(sweep, mask)
            self._access(
                sweep,
                pointer,
                span,
                f"{bits} = load_run{type.bits}({{}});",
                f"{bits} = gather{type.bits}({site}, {span}, {{}}, {live});",
            )
            loaded = from_bits(bits, type, vector=True)
            return f"select_{carrier(type, vector=True)}({live}, {loaded}, {sweep.read(other)})"

        return [stored(code, Lazy(type, compute, tail=folding.tail_of_choice(code, mask, pointer, other)))]

    def store(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        code, type = self._code, operands[1].type
        pointer, value, mask = (*operands, _everywhere(type))[:3]
        site, span = self._site(op, "writes")
        if isinstance(pointer, Uniform) and isinstance(value, Uniform) and isinstance(mask, Uniform):
            bits = to_bits(value.scalar, type, vector=False)
            code.line(f"if ({mask.scalar}) store{type.bits}({site}, {span}, {pointer.scalar}, {bits});")
            return []
        lanes = folding.live_lanes(code, mask)
        with sweeping(code, f"({lanes} + {LANES - 1}) / {LANES}u", lanes) as sweep:
            rest = f"{to_bits(sweep.read(value), type, vector=True)}, {_live(sweep, mask)}"
            self._access(
                sweep,
                pointer,
                span,
                f"store_run{type.bits}({{}}, {rest});",
                f"scatter{type.bits}({site}, {span}, {{}}, {rest});",
            )
        return []

    def atomic(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        """Translate an atomic into a plain read and write, which suffice as programs and lanes take turns."""
        code, type = self._code, op.type
        swapping = op.name == "tt.atomic_cas"
        masks = [] if swapping else operands[2:]
        lanes = folding.live_lanes(code, masks[0]) if masks else str(type.size)
        tiles = [stored(code, tile) for tile in operands]
        site, span = self._site(op, "writes")
        olds = new_array(code, type)
        code.line(
            f"__builtin_memset({olds}, 0, min_i64(sizeof {olds}, ({lanes} / {LANES} + 2) * sizeof *{olds}));"
        )
        with code.loop(lanes) as at:
            address, operand, *third = (code.let(carrier(tile.type), tile.lane(at)) for tile in tiles)
            if masks:
                code.line(f"if (!{third[0]}) continue;")
            old = code.let(
                carrier(type), from_bits(f"load{type.bits}({site}, {span}, {address})", type, False)
            )
            if swapping:
                new = f"{to_bits(old, type, False)} == {to_bits(operand, type, False)} ? {third[0]} : {old}"
            else:
                new = self._updated(op, old, operand)
            code.line(f"store{type.bits}({site}, {span}, {address}, {to_bits(new, type, False)});")
            code.line(f"{olds}[{at} / {LANES}][{at} % {LANES}] = {old};")
        return [in_array(code, type, olds, lanes)]

    def _updated(self, op: Op, old: str, operand: str) -> str:
        kind = op.attributes["kind"]
        if kind == "exch":
            return operand
        if kind not in _UPDATES or op.type.is_float != (kind == "fadd"):
            raise Untranslatable(f"the atomic {kind} of {op.type.element}")
        return arithmetic(self._code, _UPDATES[kind], op.type, old, operand)

    def _access(self, sweep: Sweep, pointer: Tile, span: str, run: str, by_lane: str) -> None:
        """Write one chunk's access. If its addresses are consecutive and in bounds, one check covers them."""
        if not pointer.ramp or span == _ANY_ARGUMENT:
            self._code.line(by_lane.format(sweep.read(pointer)))
            return
        width = LANES * pointer.type.stride
        address = self._code.let("i64", f"{pointer.ramp.first} + {sweep.index} * {width}")
        self._code.line(f"if (LIKELY({pointer.ramp.holds} && inside({span}, {address}, {width})))")
        self._code.line("  " + run.format(address))
        with sweep.branch("else"):
            self._code.line(by_lane.format(sweep.read(pointer)))


def _everywhere(type: Type) -> Tile:
    return Uniform(Type("i1", type.shape), folding.TRUE)


def _live(sweep: Sweep, mask: Tile) -> str:
    if mask.type.size >= LANES:
        return sweep.read(mask)
    return f"{sweep.read(mask)} & lt_i32v({sweep.lanes}, splat_i32({mask.type.size}))"


def _origins(kernel: Op) -> dict[Value, set[int]]:
    """Return, for each pointer, the kernel's arguments that it may be derived from."""
    heirs = defaultdict(list)
    for value, heir in handovers(kernel):
        heirs[value].append(heir)
    pending = [(value, place) for place, value in enumerate(kernel.regions[0][0].arguments)]
    for op in walk(kernel):
        if op.name == "tt.int_to_ptr":
            pending.append((op.results[0], _FROM_INTEGER))
        elif op.name not in ("scf.for", "scf.while", "tt.call"):
            for operand in op.operands:
                heirs[operand] += op.results
    origins: dict[Value, set[int]] = defaultdict(set)
    while pending:
        value, origin = pending.pop()
        if value.type.pointee and origin not in origins[value]:
            origins[value].add(origin)
            pending += [(heir, origin) for heir in heirs[value]]
    return origins
