"""Defines the options of a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from draftaudit.execution.workers import TIME_LIMIT


class Shard(NamedTuple):
    """Holds one share of each case's chunks."""

    number: int  # from 1
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


WHOLE = Shard(1, 1)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Holds the flags of the command line, under the same names."""

    out: Path | None = None
    """Where counts are saved. With None, nothing is written."""
    matching: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    quick: bool = False
    trials: int | Literal["auto"] | None = None
    tolerance: float | None = None
    seed: int = 0
    backend: str = "auto"
    time_limit: float = TIME_LIMIT
    diagnose: bool = True
    baseline: Path | None = None
    fail_fast: bool = False
    resume: bool = False
    shard: Shard | None = None
    ray: str | None = None
    engine: bool = False
    full: bool = False
    explore: float = 0
    """Seconds for new scenarios, after the plan."""
    program: tuple[str, ...] = ("draftaudit",)
    """The words that start draftaudit, to begin the command that repeats a case."""
