"""Collects the lines of C source, and names the C types that carry the IR's."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from draftaudit.backends.native.ir import Type

LANES = 8
"""The lanes of a chunk, which is one C vector. lanes.h has the same number."""


def carrier(type: Type, vector: bool = False) -> str:
    """Return the C type that holds a lane of `type`, or a chunk of them.

    Narrow types ride in 32 bits: integers sign-extended, so that true is -1, and floats already rounded.
    """
    return f"{'f' if type.is_float else 'i'}{max(type.bits, 32)}{'v' if vector else ''}"


def chunks(type: Type) -> int:
    """Return how many chunks a tile takes. In a tile smaller than one, the spare lanes hold junk."""
    return -(-type.size // LANES)


class Code:
    """Collects the lines of one C function."""

    def __init__(self, interleaved: bool = False) -> None:
        self.interleaved = interleaved
        """Whether programs take turns inside the function, so that each needs tiles of its own."""
        self.stack_bytes = 0
        """A bound on the room that its tiles take on the stack."""
        self._lines: list[str] = []
        self._depth = 0
        self._numbers = itertools.count()

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def line(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)

    def let(self, c_type: str, expression: str) -> str:
        """Declare a new variable, and return its name."""
        name = self.name("v")
        self.line(f"{c_type} {name} = {expression};")
        return name

    @contextmanager
    def block(self, header: str = "") -> Iterator[None]:
        self.line(f"{header} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def loop(self, count: str | int) -> Iterator[str]:
        index = self.name("at")
        with self.block(f"for (i64 {index} = 0; {index} < {count}; {index}++)"):
            yield index
