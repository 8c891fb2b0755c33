"""Translates branches, loops and calls, with the variables that carry tiles across them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from draftaudit.backends.native.code import Code, carrier
from draftaudit.backends.native.ir import BasicBlock, Jump, Op, Type, Untranslatable, Value, may_wait
from draftaudit.backends.native.tiles import (
    Lazy,
    Tile,
    Uniform,
    fill,
    in_array,
    new_array,
    tail_start,
    unproven,
)


class _Variables:
    """Holds the values that several paths may leave for a block's arguments or an op's results."""

    def __init__(self, code: Code, values: Sequence[Value | Tile], fold: bool) -> None:
        self._code = code
        self._fold = fold
        self._types = [value.type for value in values]
        self._names = [self._declare(type) for type in self._types]
        self._starts = [code.let("i64", "0") if type.size > 1 else "" for type in self._types]

    def _declare(self, type: Type) -> str:
        return new_array(self._code, type) if type.size > 1 else self._code.let(carrier(type), "0")

    def write(self, tiles: Sequence[Tile]) -> None:
        """Assign the tiles to these variables, on which they must not depend."""
        for name, start, tile in zip(self._names, self._starts, tiles, strict=True):
            if not start:
                self._code.line(f"{name} = {scalar(tile)};")
                continue
            tile = tile if self._fold else unproven(tile)
            fill(self._code, name, tile)
            self._code.line(f"{start} = {tail_start(tile)};")

    def overwrite(self, tiles: Sequence[Tile]) -> None:
        """Assign tiles that may depend on these variables, as a loop's do, by way of spare ones."""
        spare = _Variables(self._code, tiles, self._fold)
        spare.write(tiles)
        self.write(spare.read())

    def read(self) -> list[Tile]:
        return [
            in_array(self._code, type, name, start if self._fold else None) if start else Uniform(type, name)
            for type, name, start in zip(self._types, self._names, self._starts, strict=True)
        ]


def scalar(tile: Tile) -> str:
    if not isinstance(tile, Uniform):
        raise Untranslatable("an early return inside a combiner")
    return tile.scalar


class Control:
    def __init__(
        self,
        code: Code,
        evaluate: Callable[[BasicBlock, list[Tile]], list[Tile]],
        tiles: dict[Value, Tile],
        fold: bool,
    ) -> None:
        """Take `evaluate`, which translates a block but for its last op, and returns that op's operands."""
        self._code = code
        self._evaluate = evaluate
        self._tiles = tiles
        self._fold = fold
        self.turns = ["0"]
        """For each loop that is being translated, how many turns it has made."""

    @contextmanager
    def _looping(self, header: str) -> Iterator[None]:
        self.turns.append(turn := self._code.let("i64", "0"))
        with self._code.block(header):
            yield
            self._code.line(f"{turn}++;")
        self.turns.pop()

    def _variables(self, values: Sequence[Value]) -> _Variables:
        return _Variables(self._code, values, self._fold)

    def branch(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        if not isinstance(operands[0], Uniform):
            return self._both_branches(op, operands[0])
        results = self._variables(op.results)
        for header, (block,) in zip((f"if ({operands[0].scalar})", "else"), op.regions, strict=False):
            with self._code.block(header):
                results.write(self._evaluate(block, []))
        return results.read()

    def _both_branches(self, op: Op, condition: Tile) -> list[Tile]:
        """Compute both branches and select between them, since in a combiner each lane takes its own."""

        def choose(chosen: Tile, other: Tile) -> Tile:
            inputs, select = (condition, chosen, other), f"select_{carrier(chosen.type, vector=True)}"
            return Lazy(chosen.type, lambda s: f"{select}({', '.join(map(s.read, inputs))})", inputs=inputs)

        return list(map(choose, *(self._evaluate(block, []) for (block,) in op.regions)))

    def for_loop(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        first, end, step = map(scalar, operands[:3])
        carried = self._variables(op.results)
        carried.write(operands[3:])
        type, index = operands[0].type, self._code.name("index")
        below = f"lt_{'u' if 'unsigned' in op.attributes else 'i'}{max(type.bits, 32)}({index}, {end})"
        with self._looping(f"for ({carrier(type)} {index} = {first}; {below}; {index} += {step})"):
            carried.overwrite(self._evaluate(op.regions[0][0], [Uniform(type, index), *carried.read()]))
        return carried.read()

    def while_loop(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        (test,), (body,) = op.regions
        carried, results = self._variables(test.arguments), self._variables(op.results)
        carried.write(operands)
        with self._looping("for (;;)"):
            condition, *passed = self._evaluate(test, carried.read())
            results.write(passed)
            self._code.line(f"if (!{scalar(condition)}) break;")
            carried.overwrite(self._evaluate(body, results.read()))
            if may_wait(op):
                self._code.line("give_way();")
        return results.read()

    def call(self, op: Op, operands: Sequence[Tile]) -> list[Tile]:
        """Translate a function's body in place. It has several blocks if it returns early."""
        code, (entry, *others) = self._code, op.regions[0]
        if not others:
            return self._evaluate(entry, list(operands))
        results, end = self._variables(op.results), code.name("end")
        targets = {block: (code.name("block"), self._variables(block.arguments)) for block in others}

        def go(header: str, jump: Jump) -> None:
            label, arguments = targets[jump.target]
            with code.block(header):
                arguments.write([self._tiles[value] for value in jump.operands])
                code.line(f"goto {label};")

        for block in (entry, *others):
            if block is not entry:
                code.line(f"{targets[block][0]}:;")
            values = self._evaluate(block, list(operands) if block is entry else targets[block][1].read())
            last = block.ops[-1]
            match last.name:
                case "tt.return":
                    results.write(values)
                    code.line(f"goto {end};")
                case "cf.br":
                    go("", last.jumps[0])
                case "cf.cond_br":
                    go(f"if ({scalar(values[0])})", last.jumps[0])
                    go("else", last.jumps[1])
                case _:
                    raise Untranslatable(f"the op {last.name}")
        code.line(f"{end}:;")
        return results.read()
