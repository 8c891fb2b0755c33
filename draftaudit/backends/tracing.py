"""Defines how a backend shows what kernels do: their lines, their races and their random words."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from draftaudit.errors import BackendError

if TYPE_CHECKING:  # `--help` imports this file
    import numpy as np


class Frame(NamedTuple):
    """Names a line of a kernel's source."""

    file: str
    line: int


@dataclass(frozen=True, slots=True)
class RandomWord:
    """Records a word from a keyed generator. Two draws share a key if `generator` and `word` agree."""

    generator: str
    """Either "philox" or "hash"."""
    word: int
    """What the generator returned, unsigned, before any override."""
    ends: tuple[int, ...]
    """The words that give the two ends of the draw's range."""
    arguments: tuple[int, ...]
    """Philox's seed and counter, or the integers that a hash mixed, in their order."""
    frames: tuple[Frame, ...]
    """Where the draw was made, innermost first, without Triton's own frames."""
    call: str
    """The function as the source names it, such as "tl.rand"."""
    launch: int
    """Counted from 0, among the launches of the trace that have a generator."""
    program: int
    """The `program_id(0)` that drew it, which tells the requests of a batch apart."""

    @property
    def key(self) -> str:
        """Return the arguments in short, as in "seed, 38". A very long number is taken for the seed."""
        return ", ".join("seed" if abs(value) >> 31 else str(value) for value in self.arguments)


NOT_DRAWN, DRAWN_BEFORE = -1.0, -2.0
"""What a cell holds if it has no word. If its word's key wasn't new, it holds the second less its uniform."""


class Uniforms(NamedTuple):
    """Holds what one site drew in one call, for a whole batch."""

    cells: "np.ndarray"
    """[rows, columns] float64. A word stands for the uniforms from its cell's value to `width` above."""
    width: float
    exponential: bool = False
    """The cells hold waiting times of mean 1 instead, rounded to this `width` relative to a power of two."""


Captured = Callable[[], dict[str, list[Uniforms]]]
"""Gives what each site has drawn since the last call, in order."""


class Tracer(Protocol):
    def take_reached(self) -> set[Frame]:
        """Return the statements that kernels have begun since the last call, each by its first line.

        A negative line says that the test of the `if` there was false. A backend that can't tell gives none.
        """
        return set()

    def watching_races(self) -> AbstractContextManager[None]:
        """Return a context in which a launch that races raises `ContractBreach`, if the backend can tell."""
        return nullcontext()

    def tracing(
        self, overrides: Mapping[tuple[str, int], int], everything: int | None = None, most: int = sys.maxsize
    ) -> AbstractContextManager[list[RandomWord]]:
        """Give a list, to which each launch adds the random words that it draws, for a batch of any size.

        `overrides` maps a generator and a word to the word to return in its place, wherever it occurs.
        `everything` replaces every word instead, and logs none: 0 or 1 with that one of the word's `ends`,
        and 2 with all bits set. Each place in a kernel logs only its first `most` words of a launch.
        """
        raise BackendError(
            "This backend can't trace random words. Use `--backend native`.", code="backend.no-trace"
        )

    def capturing(self, columns: Callable[[str], int]) -> AbstractContextManager[Captured]:
        """Return a context that captures kernels' words and changes nothing. A key is new only once.

        A word's row is `program_id(0)`. Its column is its lane, plus a tile for each `program_id(1)` and for
        each turn of the innermost loop. `columns` says how many to keep of the site with a given name.
        """
        raise BackendError(
            "This backend can't capture random words. Use `--backend native`.", code="backend.no-trace"
        )
