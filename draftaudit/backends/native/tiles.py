"""Represents a kernel's values while it is translated, and writes the loops that compute their lanes.

A tile's lanes are numbered in row-major order. Every string here is a C expression.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from draftaudit.backends.native.code import LANES, Code, carrier, chunks
from draftaudit.backends.native.ir import Type

_serials = itertools.count()


class Tail(NamedTuple):
    """Records that the lanes from `start` on are all equal. It says nothing if `start` is the tile's size."""

    start: str
    value: str | None = None
    """What they hold, where that is at hand."""


class Ramp(NamedTuple):
    """Records that, if `holds`, lane i is `first + i`. Integers wrap, and a pointer steps by elements."""

    first: str
    holds: str = "1"


@dataclass(eq=False)
class Tile:
    type: Type
    tail: Tail | None = field(default=None, kw_only=True)
    ramp: Ramp | None = field(default=None, kw_only=True)
    inputs: Sequence["Tile"] = field(default=(), kw_only=True)
    draws: bool = field(default=False, kw_only=True)
    """Computing it logs random draws."""
    serial: int = field(default_factory=_serials.__next__, kw_only=True)

    def chunk(self, sweep: "Sweep") -> str:
        """Return the C for the sweep's current chunk. The sweep has read the `inputs` already."""
        raise NotImplementedError


@dataclass(eq=False)
class Uniform(Tile):
    """Stands for a scalar, or for a tile that holds one scalar in every lane."""

    scalar: str

    def __post_init__(self) -> None:
        self.tail = Tail("0", self.scalar)

    def chunk(self, sweep: "Sweep") -> str:
        return f"splat_{carrier(self.type)}({self.scalar})"

    def lane(self, index: str) -> str:
        return self.scalar


@dataclass(eq=False)
class Lazy(Tile):
    """Stands for a tile that is computed only in the loops that use it, and only where they need it."""

    compute: Callable[["Sweep"], str]

    def chunk(self, sweep: "Sweep") -> str:
        return self.compute(sweep)


@dataclass(eq=False)
class Stored(Tile):
    """Stands for a tile in an array: `count` chunks that reach into its tail, and one for all the rest."""

    array: str
    count: str

    def chunk(self, sweep: "Sweep") -> str:
        return self.chunk_at(sweep.index)

    def chunk_at(self, index: str) -> str:
        return f"{self.array}[min_i64({index}, {self.count})]" if self.tail else f"{self.array}[{index}]"

    def lane(self, index: str) -> str:
        return f"{self.chunk_at(f'({index}) / {LANES}u')}[({index}) % {LANES}u]"


class Sweep:
    """Writes the body of a loop over chunks, in which each tile is computed at most once."""

    def __init__(self, code: Code, index: str, live: str) -> None:
        self.code = code
        self.index = index
        self.live = live
        """The loop's result doesn't depend on any random draw made from this lane on."""
        self._names: dict[Tile, str] = {}

    @property
    def lanes(self) -> str:
        return f"lane_numbers({self.index})"

    def read(self, tile: Tile) -> str:
        """Return a variable that holds the tile's current chunk."""
        # An unrolled loop makes chains too long for recursion.
        needed, pending = set(), [tile]
        while pending:
            if (one := pending.pop()) not in needed and one not in self._names:
                needed.add(one)
                pending += one.inputs
        for one in sorted(needed, key=lambda one: one.serial):
            self._names[one] = self.code.let(carrier(one.type, vector=True), one.chunk(self))
        return self._names[tile]

    def up_to(self, live: str) -> "Sweep":
        """Return a sweep over the same chunk, for an operand whose draws stop mattering sooner."""
        return Sweep(self.code, self.index, f"min_i64({self.live}, {live})")

    @contextmanager
    def branch(self, header: str) -> Iterator[None]:
        """Open a C block, whose variables are forgotten at its end."""
        known = dict(self._names)
        with self.code.block(header):
            yield
        self._names = known


@contextmanager
def sweeping(code: Code, count: str | int, live: str) -> Iterator[Sweep]:
    with code.loop(count) as index:
        yield Sweep(code, index, live)


def tail_start(tile: Tile) -> str:
    return tile.tail.start if tile.tail else str(tile.type.size)


def unproven(tile: Tile) -> Tile:
    """Return the same tile, with no tail and no ramp."""
    return Lazy(tile.type, lambda sweep: sweep.read(tile), inputs=[tile]) if tile.tail or tile.ramp else tile


def new_array(code: Code, type: Type) -> str:
    """Declare room for a tile and one more chunk. It is static if possible, as tiles can be large."""
    name = code.name("tile")
    declaration = f"{carrier(type, vector=True)} {name}[{chunks(type) + 1}];"
    if chunks(type) > 1 and not code.interleaved:
        code.line(f"static {declaration}")
    else:
        code.line(declaration)
        code.stack_bytes += (chunks(type) + 1) * LANES * 8
    return name


def in_array(code: Code, type: Type, array: str, start: str | None = None) -> Stored | Uniform:
    """Return the tile that `fill` left in `array`. Its tail, if it has one, begins at `start`."""
    if type.size == 1:
        return Uniform(type, code.let(carrier(type), f"{array}[0][0]"))
    if start is None:
        return Stored(type, array, str(chunks(type)))
    tile = Stored(type, array, _chunks_into_tail(code, type, start), tail=Tail(start))
    tile.tail = Tail(start, tile.lane(str(type.size - 1)))
    return tile


def fill(code: Code, array: str, tile: Tile) -> None:
    count = _chunks_into_tail(code, tile.type, tail_start(tile))
    with sweeping(code, count, tail_start(tile)) as sweep:
        code.line(f"{array}[{sweep.index}] = {sweep.read(tile)};")
    seal(code, array, tile.type, count)


def seal(code: Code, array: str, type: Type, count: str) -> None:
    """Add the chunk that stands for all those after the first `count`."""
    code.line(f"{array}[{count}] = splat_{carrier(type)}({array}[{count} - 1][{LANES - 1}]);")


def sealed(code: Code, type: Type, array: str, start: str) -> Stored | Uniform:
    """Return the tile in `array`, whose chunks are written up to the one in which its tail begins."""
    seal(code, array, type, _chunks_into_tail(code, type, start))
    return in_array(code, type, array, start)


def stored(code: Code, tile: Tile) -> Stored | Uniform:
    """Compute the tile now, and return it in a form whose lanes can be read in any order."""
    if isinstance(tile, Stored | Uniform):
        return tile
    array = new_array(code, tile.type)
    fill(code, array, tile)
    return in_array(code, tile.type, array, tile.tail.start if tile.tail else None)


def by_lane(code: Code, type: Type, lane: Callable[[str], str]) -> str:
    """Make a chunk one lane at a time. `lane` gives the C for a place in the chunk."""
    result = code.let(carrier(type, vector=True), "{0}")
    with code.loop(LANES) as index:
        code.line(f"{result}[{index}] = {lane(index)};")
    return result


def _chunks_into_tail(code: Code, type: Type, start: str) -> str:
    """Return a count of chunks whose last lane belongs to the tail, which then needs no code."""
    return (
        code.let("i64", f"min_i64((u64){start} / {LANES} + 1, {chunks(type)})") if chunks(type) > 1 else "1"
    )
