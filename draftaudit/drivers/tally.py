"""Defines the tally: counts that add exactly. S is the number of strata, and L the length of a trial."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from draftaudit.errors import ContractBreach
from draftaudit.toy.law import Law

UNIT = 2**20
"""Expectations and variances are kept as multiples of 1 / UNIT, so that they add exactly, in any order."""

_CLASSES = 64
_SEQUENCES = 4096
_ALL_SEQUENCES = 2**20  # over all the strata


class TallyLayout(NamedTuple):
    """Says which tables a tally keeps of a case's tokens."""

    strata: int
    length: int
    edges: np.ndarray  # [classes + 1]: class c pools the symbols from edges[c] up to edges[c + 1]
    prefix: int  # how many of a trial's tokens the joint table covers

    @classmethod
    def of(cls, law: Law, strata: int, length: int) -> "TallyLayout":
        symbols = len(law.ids)
        if symbols > _CLASSES:  # classes widen towards the tail, where single tokens are too rare to judge
            edges = np.unique([0, *np.geomspace(1, symbols - 1, _CLASSES - 1).round().astype(int), symbols])
            return cls(strata, length, edges, 1)
        cells = min(_SEQUENCES, _ALL_SEQUENCES // strata)
        prefix = max(n for n in range(1, min(length, 12) + 1) if n == 1 or symbols**n <= cells)
        return cls(strata, length, np.arange(symbols + 1), prefix)

    @property
    def classes(self) -> int:
        return len(self.edges) - 1

    @property
    def pooled(self) -> bool:
        return self.classes < self.edges[-1]

    @property
    def class_of(self) -> np.ndarray:
        """The class of each symbol, as [symbols]."""
        return np.repeat(np.arange(self.classes), np.diff(self.edges))

    def pool(self, table: np.ndarray) -> np.ndarray:
        """Add a table [..., symbols] up by class, into [..., classes]."""
        return np.add.reduceat(table, self.edges[:-1], axis=-1)


class Breach(NamedTuple):
    """Records something that a verifier must never do. A tally keeps the one from the earliest chunk."""

    chunk: int
    reason: str
    file: str = ""  # relative to the verifier's source, where the line is known
    line: int = 0
    code: str = "contract"
    facts: tuple[tuple[str, str | int], ...] = ()

    @classmethod
    def of(cls, error: ContractBreach, chunk: int, file: str | None) -> "Breach":
        """Record an error that was raised in `file`, a path in the verifier's source, if that is known."""
        line = (error.line or 0) if file else 0
        return cls(chunk, str(error), file or "", line, error.code, tuple(error.facts.items()))


class Exhibit(NamedTuple):
    """Holds an example that a check has found.

    Of several with one name, a tally keeps the highest in rank.
    """

    rank: float
    content: str


@dataclass(frozen=True)
class Tally:
    """Holds the counts of some trials. All the tables are int64, and one that is absent counts as zeros.

    Of every trial:
        sequences    [S, classes ** prefix]
        positions    [S, L, classes]
        transitions  [S, contexts, symbols], over all positions
        twins        [S, 2]: neighbouring pairs of trials, and how many of them gave the same sequence

    Of scored chunks: what the checks collect, in `UNIT`s. Of every chunk: what their watchers count.
    """

    trials: int = 0
    rounds: int = 0  # request-rounds
    accepted: int = 0
    scored_rounds: int = 0
    tables: dict[str, np.ndarray] = field(default_factory=dict)
    breach: Breach | None = None
    cut_short: bool = False  # the breach left no way to finish the chunk
    exhibits: dict[str, Exhibit] = field(default_factory=dict)

    def __add__(self, other: "Tally") -> "Tally":
        tables = self.tables | {name: t + self.tables.get(name, 0) for name, t in other.tables.items()}
        return Tally(
            self.trials + other.trials,
            self.rounds + other.rounds,
            self.accepted + other.accepted,
            self.scored_rounds + other.scored_rounds,
            tables,
            min(filter(None, (self.breach, other.breach)), default=None),
            self.cut_short or other.cut_short,
            self.exhibits | {name: max(e, self.exhibits.get(name, e)) for name, e in other.exhibits.items()},
        )

    def including(self, tables: dict[str, np.ndarray]) -> "Tally":
        return replace(self, tables=self.tables | tables)


View = Literal["tokens", "keys", "rounds", "traffic"]
"""What can be seen of an engine: each trial's output, the random words of a request, every round, or how its
own loop serves any requests."""
