"""What a check concludes. The fields are those of report.json."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["pass", "fail", "inconclusive", "skipped"]
WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass", "skipped")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class SourceLine(Record):
    file: str
    """Relative to the root of the verifier's source."""
    line: int


class Cell(Record):
    """One share, as observed and as it should be."""

    where: str
    """Such as "token 2" or "after 0 1"."""
    outcome: str
    """Such as "0", or "tokens 512 to 1023" where they are pooled."""
    observed: float
    expected: float
    samples: int
    low: float
    high: float
    """A correct verifier's `observed` lies between `low` and `high` in all the cells of a table at once,
    except with probability alpha, the case's share of the run's false-alarm budget."""


class Witness(Record):
    """One random key that decided two rounds of a request."""

    key: str
    """Such as "tl.rand(seed, 38)"."""
    seed: int
    rounds: tuple[int, int]
    """Counted from 1."""
    positions: tuple[int, int]
    """Where those two rounds started."""
    frames: tuple[SourceLine, ...]
    """The engine's call sites of the first read, innermost first."""
    reread_frames: tuple[SourceLine, ...]
    timeline: tuple["PlayedRound", ...]


class PlayedRound(Record):
    start: int
    drafts: tuple[int, ...]
    committed: tuple[int, ...]


class Finding(Record):
    status: Status
    reason: str | None = None
    """Why it failed, is inconclusive or was skipped, in one sentence."""
    p_value: float | None = None
    source: SourceLine | None = None
    """The line of the verifier to look at, where one is known."""

    # law
    sequences: tuple[Cell, ...] | None = None
    by_position: tuple[Cell, ...] | None = None
    by_context: tuple[Cell, ...] | None = None
    # keys
    rereads: int | None = None
    witness: Witness | None = None
    # acceptance: the share of rounds that accept 0, 1, 2... drafts
    lengths: tuple[Cell, ...] | None = None
    # probes
    probes: dict[str, "Finding"] | None = None

    def turned(self, status: Status, reason: str) -> "Finding":
        """The same evidence, with another conclusion."""
        return self.model_copy(update={"status": status, "reason": reason})
