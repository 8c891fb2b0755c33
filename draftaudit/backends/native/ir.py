"""Represents a kernel's TTIR as plain Python objects, and follows the ways that values flow through it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from draftaudit.backends.tracing import Frame
from draftaudit.errors import BackendError

BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}


class Type(NamedTuple):
    """Describes a scalar or a tile. A pointer is an i64 address that knows its `pointee`."""

    element: str
    shape: tuple[int, ...] = ()
    pointee: str | None = None

    @property
    def size(self) -> int:
        """Return the number of lanes, which is a power of two."""
        return math.prod(self.shape)

    @property
    def bits(self) -> int:
        return BITS[self.element]

    @property
    def is_float(self) -> bool:
        return not self.element.startswith("i")

    @property
    def stride(self) -> int:
        """Return the bytes from one of a pointer's elements to the next."""
        return (BITS[self.pointee or self.element] + 7) // 8


@dataclass(eq=False)
class Value:
    type: Type
    source: "Op | None" = field(default=None, repr=False)
    """None for an argument of a block."""


@dataclass(eq=False)
class BasicBlock:
    arguments: list[Value] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)


class Jump(NamedTuple):
    target: BasicBlock
    operands: list[Value]


@dataclass(eq=False)
class Op:
    name: str
    frames: tuple[Frame, ...]
    """Its line of source and the calls that led there, innermost first, Triton's own included."""
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    regions: list[list[BasicBlock]] = field(default_factory=list)
    """Each block comes after those that jump to it. A call has its own copy of the function as a region."""
    jumps: list[Jump] = field(default_factory=list)

    @property
    def type(self) -> Type:
        return self.results[0].type

    def number(self, attribute: str) -> int:
        """Return an integer attribute, which the text gives as "8 : i32"."""
        return int(self.attributes[attribute].partition(":")[0])


class Untranslatable(BackendError):
    """Reports something in the IR that the translator doesn't know. Its message is a noun phrase."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.frames: tuple[Frame, ...] = ()


def blocks(op: Op) -> Iterator[BasicBlock]:
    """Yield every block inside `op`, at any depth."""
    for region in op.regions:
        for block in region:
            yield block
            for inner in block.ops:
                yield from blocks(inner)


def walk(op: Op) -> Iterator[Op]:
    """Yield every op inside `op`, each after those that define its operands."""
    for region in op.regions:
        for block in region:
            for inner in block.ops:
                yield inner
                yield from walk(inner)


def is_atomic(op: Op) -> bool:
    """Return whether programs may use this access to tell each other something."""
    return op.name in ("tt.atomic_rmw", "tt.atomic_cas") or op.attributes.get("isVolatile") == "true"


def may_wait(op: Op) -> bool:
    """Return whether `op` is a loop that may be waiting for another program."""
    return op.name == "scf.while" and any(map(is_atomic, walk(op)))


def handovers(kernel: Op) -> Iterator[tuple[Value, Value]]:
    """Yield each value with a block argument or a result that control flow may turn it into."""
    for op in walk(kernel):
        entries = [region[0].arguments for region in op.regions]
        exits = [
            block.ops[-1].operands for region in op.regions for block in region if not block.ops[-1].jumps
        ]
        routes = [(jump.operands, jump.target.arguments) for jump in op.jumps]
        match op.name:
            case "scf.if":
                routes += [(values, op.results) for values in exits]
            case "tt.call":
                routes += [(op.operands, entries[0]), *((values, op.results) for values in exits)]
            case "scf.for":
                for values in (op.operands[3:], exits[0]):
                    routes += [(values, entries[0][1:]), (values, op.results)]
            case "scf.while":
                routes += [(op.operands, entries[0]), (exits[1], entries[0])]
                routes += [(exits[0][1:], entries[1]), (exits[0][1:], op.results)]
        for values, receivers in routes:
            yield from zip(values, receivers, strict=True)
