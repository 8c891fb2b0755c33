"""The record of a random word that a kernel drew."""

from dataclasses import dataclass
from typing import NamedTuple


class Frame(NamedTuple):
    """A line of a kernel's source."""

    file: str
    line: int


@dataclass(frozen=True, slots=True)
class RandomWord:
    """One word from a keyed generator. Two draws share a key when `generator` and `word` agree."""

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

    @property
    def key(self) -> str:
        """The arguments in short, such as "seed, 38". A number too long to read is taken for the seed."""
        return ", ".join("seed" if abs(value) >> 31 else str(value) for value in self.arguments)
