"""Turns a kernel's IR into C: one function that runs every program of the grid in turn.

A large `noinline` function becomes a *part*, which is compiled when a launch first calls it. Such functions
tend to hold a kernel's rare paths, and the C compiler's time grows faster than a function's length.
"""

import functools
from collections.abc import Callable, Sequence

from draftaudit.backends.native import folding, marks, pointwise, reductions, shapes, sorting
from draftaudit.backends.native.code import LANES, Code, carrier
from draftaudit.backends.native.control import Control, scalar
from draftaudit.backends.native.ir import BasicBlock, Op, Type, Untranslatable, Value, may_wait, walk
from draftaudit.backends.native.memory import Accesses, Memory
from draftaudit.backends.native.parser import unquote
from draftaudit.backends.native.sites import GENERATORS, StopSite, Tap, Translation
from draftaudit.backends.native.taps import is_philox
from draftaudit.backends.native.tiles import Lazy, Ramp, Sweep, Tile, Uniform, by_lane, stored, unproven
from draftaudit.backends.tracing import Frame
from draftaudit.backends.triton_api import SORT

# The attributes that the translation reads, and those that can't change a result. Any other is refused.
_READ = """axis callee code end inputPrecision kind message order predicate propagateNan reverse rounding
    start symbol tap unsigned value"""
_HINTS = """allow_reorder cache cacheModifier cachePolicy efficient_layout evict evictionPolicy isVolatile
    libname libpath llvm.loop_annotation overflow pure scope sem tt.constancy tt.contiguity
    tt.disallow_acc_multi_buffer tt.divisibility tt.flatten tt.loop_unroll_factor tt.num_stages
    tt.warp_specialize"""
_ATTRIBUTES = {*_READ.split(), *_HINTS.split()}
# A program has no warps here, so these change nothing.
_WITHOUT_EFFECT = {"gpu.barrier", "ttg.barrier", "llvm.intr.assume", "tt.print"}
_WITHOUT_EFFECT |= {"tt.grid_dependency_wait", "tt.grid_dependency_launch_dependents"}
_FEWEST_IN_A_PART = 200  # ops
_BASE_STACK = 8 << 20  # bytes


def translate(kernel: Op, taps: list[Tap], fold: bool) -> Translation:
    """Return the kernel's C. `taps` describes the ops that taps.py added to the kernel, if any."""
    shared = _Kernel(kernel, taps, fold)
    code, limits = Code(interleaved=any(map(may_wait, walk(kernel)))), folding.limits(kernel) if fold else []
    _Function(shared, code).write_grid(kernel, limits)
    if pauses := code.interleaved or bool(shared.parts):
        code.line(f"static i64 stack_bytes = {_BASE_STACK + code.stack_bytes};")
    written = sorted(shared.accesses.written)
    return Translation(
        str(code), shared.checks, taps, limits, list(shared.marks), written, shared.parts, pauses
    )


class _Kernel:
    """Holds what the C functions of one kernel share."""

    def __init__(self, kernel: Op, taps: list[Tap], fold: bool) -> None:
        self.taps, self.fold = taps, fold
        self.checks: list[StopSite] = []
        self.marks: dict[tuple[Frame, ...], int] = {}
        self.parts: list[str] = []
        self.accesses = Accesses(kernel, self.checks)


class _Function:
    """Writes one C function: the kernel's own, or a part."""

    def __init__(self, kernel: _Kernel, code: Code) -> None:
        self._kernel, self._code, self._fold = kernel, code, kernel.fold
        self._tiles: dict[Value, Tile] = {}
        self._control = control = Control(code, self._evaluate, self._tiles, kernel.fold)
        memory = Memory(code, kernel.accesses)
        self._handlers: dict[str, Callable[[Op, Sequence[Tile]], list[Tile]]] = {
            **{name: functools.partial(handler, code) for name, handler in shapes.HANDLERS.items()},
            "arith.constant": self._constant,
            "ub.poison": self._constant,
            "tt.make_range": self._range,
            "tt.get_program_id": self._grid,
            "tt.get_num_programs": self._grid,
            "tt.assert": self._assert,
            "tt.elementwise_inline_asm": self._assembly,
            "tap": self._tap,
            "capture": self._capture,
            "tt.load": memory.load,
            "tt.store": memory.store,
            "tt.atomic_rmw": memory.atomic,
            "tt.atomic_cas": memory.atomic,
            "scf.if": control.branch,
            "scf.for": control.for_loop,
            "scf.while": control.while_loop,
            "tt.call": self._call,
            "tt.reduce": functools.partial(reductions.reduce, code, evaluate=self._evaluate),
            "tt.scan": functools.partial(reductions.scan, code, evaluate=self._evaluate),
            "tt.dot": functools.partial(reductions.dot, code),
            "tt.histogram": functools.partial(reductions.histogram, code),
        }

    def write_grid(self, kernel: Op, limits: list[int]) -> None:
        code, parameters = self._code, kernel.regions[0][0].arguments
        with code.block("RUN_GRID"):
            # Copies, which the compiler knows that no store can change.
            copies = ", ".join(f"given[{place}]" for place in range(len(parameters)))
            code.line(f"Argument arguments[] = {{{copies or '{0}'}}};")
            for number, place in enumerate(limits):
                code.line(f"if (SHORT_LIMITS >> {number} & 1) arguments[{place}].integer &= {LANES - 1};")
            code.line("const i32 size_x = size[0], size_y = FLAT_GRID ? 1 : size[1], size_z = size[2];")
            tiles = [self._parameter(place, value.type) for place, value in enumerate(parameters)]
            with code.block("FOR_EACH_PROGRAM"):
                self._control.call(kernel, tiles)

    def write_part(self, call: Op) -> None:
        code = self._code
        with code.block("RUN_PART"):
            code.line("BEGIN_PART;")
            results = self._control.call(call, self._unpacked("values", call.operands))
            self._pack("values", results)

    def _call(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        if not _is_part(op):
            return self._control.call(op, operands)
        part, values = Code(), self._code.name("values")
        _Function(self._kernel, part).write_part(op)
        self._code.line(f"Scalar {values}[{max(len(operands), len(op.results), 1)}];")
        self._pack(values, operands)
        self._code.line(f"CALL_PART({len(self._kernel.parts)}, {values});")
        self._kernel.parts.append(str(part))
        return self._unpacked(values, op.results)

    def _pack(self, array: str, tiles: Sequence[Tile]) -> None:
        for place, tile in enumerate(tiles):
            self._code.line(f"{array}[{place}].as_{carrier(tile.type)} = {scalar(tile)};")

    def _unpacked(self, array: str, values: Sequence[Value]) -> list[Tile]:
        return [
            Uniform(type, self._code.let(carrier(type), f"{array}[{place}].as_{carrier(type)}"))
            for place, type in enumerate(value.type for value in values)
        ]

    def _parameter(self, place: int, type: Type) -> Tile:
        given = f"({carrier(type)})arguments[{place}].{'real' if type.is_float else 'integer'}"
        return Uniform(type, self._code.let(carrier(type), pointwise.narrowed(given, type)))

    def _evaluate(self, block: BasicBlock, arguments: list[Tile]) -> list[Tile]:
        """Translate a block but for its last op, and return that op's operands."""
        self._tiles.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops[:-1]:
            try:
                self._tiles.update(zip(op.results, self._results(op), strict=True))
            except Untranslatable as error:
                error.frames = error.frames or op.frames
                raise
        return [self._tiles[value] for value in block.ops[-1].operands]

    def _results(self, op: Op) -> list[Tile]:
        if op.name in _WITHOUT_EFFECT:
            return []
        handler = self._handlers.get(op.name, self._pointwise if pointwise.is_pointwise(op) else None)
        if handler is None:
            raise Untranslatable(f"the op {op.name}")
        if op.name != "tt.elementwise_inline_asm" and (unknown := op.attributes.keys() - _ATTRIBUTES):
            raise Untranslatable(f"the attribute {min(unknown)} of {op.name}")
        results = handler(op, [self._tiles[value] for value in op.operands])
        return (
            results
            if self._fold
            else [tile if isinstance(tile, Uniform) else unproven(tile) for tile in results]
        )

    def _pointwise(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        code = self._code
        if scalars := _scalars(operands):
            return [
                Uniform(op.type, code.let(carrier(op.type), pointwise.expression(code, op, scalars, False)))
            ]
        # Fail here, where the op is known, and not in the loop that first needs it.
        pointwise.expression(Code(), op, ["x"] * len(operands), vector=True)
        # A combiner's values are scalars to the IR, and chunks here.
        folds = self._fold and op.type.size > 1
        drowned = folding.drowned_noise(code, op, operands) if folds else {}

        def compute(sweep: Sweep) -> str:
            chunks = [(sweep.up_to(drowned[t]) if t in drowned else sweep).read(t) for t in operands]
            return pointwise.expression(code, op, chunks, vector=True)

        inputs = [tile for tile in operands if tile not in drowned]
        tile = Lazy(op.type, compute, inputs=inputs, draws=any(tile.draws for tile in operands))
        if folds:
            tile.tail, tile.ramp = folding.tail_of(code, op, operands), folding.ramp_of(code, op, operands)
        return [tile]

    def _constant(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        return [Uniform(op.type, pointwise.constant(op.attributes.get("value", "0"), op.type))]

    def _range(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        first = pointwise.constant(str(op.number("start")), op.type)
        if op.type.size == 1:
            return [Uniform(op.type, first)]
        return [Lazy(op.type, lambda sweep: f"{sweep.lanes} + {first}", ramp=Ramp(first))]

    def _grid(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        prefix = "program" if op.name == "tt.get_program_id" else "size"
        return [Uniform(op.type, f"{prefix}_{op.attributes['axis']}")]

    def _assert(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        condition = stored(self._code, operands[0])
        with self._code.loop(condition.type.size) as lane:
            self._code.line(f"if (!{condition.lane(lane)}) stop({len(self._kernel.checks)}, 0);")
        self._kernel.checks.append(StopSite("asserts", op.frames, message=unquote(op.attributes["message"])))
        return []

    def _assembly(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        text = unquote(op.attributes["code"]).strip()
        if text.startswith(SORT):
            order, dtype = text.removeprefix(SORT).split()
            return sorting.sort(self._code, operands, order == "descending", dtype.startswith("uint"))
        if lines := marks.lines_of(op):
            self._code.line(f"reached[{self._kernel.marks.setdefault(lines, len(self._kernel.marks))}] = 1;")
        # Launches take turns, so none needs to wait for the one before or to release the next.
        elif text.partition(";")[0] not in ("griddepcontrol.wait", "griddepcontrol.launch_dependents"):
            raise Untranslatable(f"the inline assembly {text[:60]!r}")
        return [Uniform(result.type, "0") for result in op.results]

    def _tap(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        """Log a word with its arguments, and let the trace replace it.

        The result claims no tail. So a tail further on is a proof that its lanes' draws don't matter.
        """
        number = op.number("tap")
        tap = self._kernel.taps[number]
        ends = f"(u64[]){{{tap.ends[0]}ull, {tap.ends[1]}ull, {2**tap.bits - 1}ull}}"

        def call(values: Sequence[str], live: str) -> str:
            word = pointwise.zero_extended(values[0], op.type, vector=False)
            record = f"(u64[]){{{', '.join([str(number), word, *values[1:]])}}}"
            return f"tap({GENERATORS.index(tap.generator)}, {record}, {len(values) + 1}, {ends}, {live})"

        def compute(sweep: Sweep) -> str:
            def lane(at: str) -> str:
                live = f"{sweep.index} * {LANES} + {at} < {sweep.live}"
                return call([f"{sweep.read(tile)}[{at}]" for tile in operands], live)

            return by_lane(self._code, op.type, lane)

        if scalars := _scalars(operands):
            return [Uniform(op.type, self._code.let(carrier(op.type), call(scalars, "1")))]
        return [Lazy(op.type, compute, inputs=operands, draws=True)]

    def _capture(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        """Give the word and its key to the launch's capture, if it has one. The result has no tail."""
        code, number = self._code, op.number("tap")
        tap, first = self._kernel.taps[number], f"(program_y + {self._control.turns[-1]}) * {op.type.size}"
        shifts = [[max(tap.bits - 32, 0)], *(range(0, tile.type.bits, 32) for tile in operands[1:])]
        site, parts = code.name("site"), sum(map(len, shifts[1:]))
        generator, spare = GENERATORS.index(tap.generator), max(32 - tap.bits, 0)
        facts = (number, generator, parts, spare, int(tap.is_folded), tap.function)
        code.line(f"static const CaptureSite {site} = {{{', '.join(map(str, facts))}}};")

        def compute(sweep: Sweep) -> str:
            key = [
                f"__builtin_convertvector({sweep.read(tile)} >> {shift}, u32v)"
                for tile, cuts in zip(operands, shifts, strict=True)
                for shift in cuts
            ]
            lane = f"{sweep.index} * {LANES}"
            count = f"min_i64(min_i64({sweep.live}, {op.type.size}) - {lane}, {LANES})"
            code.line(
                f"if (capture && {count} > 0) "
                f"capture_words(capture, &{site}, (u32v[]){{{', '.join(key)}}}, {first} + {lane}, {count});"
            )
            return sweep.read(operands[0])

        if not _scalars(operands):
            return [Lazy(op.type, compute, inputs=operands, draws=True)]
        with code.block("if (capture)"):
            compute(Sweep(code, "0", "1"))
        return [operands[0]]


def _is_part(call: Op) -> bool:
    """Return whether to compile a called function apart. One that draws or waits needs its caller's state."""
    ops = list(walk(call))
    return (
        len(ops) >= _FEWEST_IN_A_PART
        and not is_philox(call)
        and all(value.type.size == 1 for value in (*call.operands, *call.results))
        and any(op.name in ("tt.load", "tt.store") for op in ops)  # which rules out a combiner's functions
        and not any(op.name in ("tap", "capture") or may_wait(op) for op in ops)
    )


def _scalars(tiles: Sequence[Tile]) -> list[str] | None:
    scalars = [tile.scalar for tile in tiles if isinstance(tile, Uniform)]
    return scalars if len(scalars) == len(tiles) else None
