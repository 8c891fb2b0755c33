"""Defines what a translation consists of: the C, and the places in the kernel that it knows by number."""

from typing import Literal, NamedTuple

from draftaudit.backends.tracing import Frame

GENERATORS = ("philox", "hash")


class StopSite(NamedTuple):
    """Describes an access or an assertion, at which a launch may stop."""

    kind: Literal["reads", "writes", "asserts", "follows"]
    """An access "follows" an address that was made from an integer, and so belongs to no known argument."""
    frames: tuple[Frame, ...]
    argument: int | None = None
    """The argument that the pointer comes from, if that is always the same one."""
    stride: int = 0
    message: str = ""
    atomic: bool = False
    """The access is atomic or volatile, so it doesn't race with another that is."""
    acquires: bool = False
    """The program acts on what it reads here, so it may have waited for another."""


class Tap(NamedTuple):
    """Describes a place where a generator returns a word. The fields are those of its `RandomWord`s."""

    generator: str
    frames: tuple[Frame, ...]
    call: str
    ends: tuple[int, ...]
    bits: int
    arity: int
    """How many arguments are logged after the word."""
    function: int = 0
    """For a capture, tells generators apart: which of Philox's words, or a digest of a hash's constants."""
    counter: int = -1
    """For a capture, the first 32-bit part of the key that varies along the tile, if any does."""

    @property
    def is_folded(self) -> bool:
        """Return whether negative words stand for the same uniforms as the others, as in `tl.rand`."""
        return self.ends[-1] < 2**self.bits - 1


class Translation(NamedTuple):
    source: str
    checks: list[StopSite]
    taps: list[Tap]
    limits: list[int]
    """The places of the arguments that a `Variant` may take to be short."""
    marks: list[tuple[Frame, ...]]
    """For each flag that a launch may set, the lines that it has then reached."""
    written: list[int]
    """The places of the arguments that the kernel may write to. It has -1 if any tensor may be written."""
    parts: list[str]
    """The C of the functions that are compiled only if a launch calls them."""
    pauses: bool
    """Whether a launch may pause, for a part or for another program. Its source then follows fibers.h."""


class Variant(NamedTuple):
    """Says what the C compiler may assume of a launch. With a toy vocabulary, it can then drop loops."""

    short_limits: int
    """Bit i says that limit i is less than the lanes of a chunk, and not negative."""
    flat_grid: bool
    """The grid's second axis has one program."""
