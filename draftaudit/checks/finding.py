"""Defines what a check concludes. The fields are those of report.json."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from draftaudit.checks.real_figures import Exhibit, GreedyFigures, SampledFigures

Status = Literal["pass", "fail", "inconclusive", "skipped"]
WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass", "skipped")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class SourceLine(Record):
    file: str
    """The path, relative to the root of the verifier's source."""
    line: int


class Cell(Record):
    """Holds one cell of a table: its share of the samples, as observed and as it should be."""

    where: str
    """The table's row, such as "token 2" or "after 0 1"."""
    outcome: str
    """The table's column, such as "0", or "tokens 512 to 1023" where they are pooled."""
    observed: float
    expected: float
    samples: int
    low: float
    high: float
    """A correct verifier's `observed` lies between `low` and `high` in all the cells of a table at once,
    except with probability alpha, the case's share of the run's false-alarm budget."""


class Witness(Record):
    """Describes one random key that decided two rounds of a request."""

    key: str
    """The draw as the source writes it, such as "tl.rand(seed, 38)"."""
    seed: int
    rounds: tuple[int, int]
    """The two rounds, counted from 1."""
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


class DivergedRound(Record):
    """Holds a round where the verifier and the exact sampler gave different tokens for the same words."""

    seed: int
    round: int
    """The round's number in its request, from 1."""
    start: int
    drafts: tuple[int, ...]
    verifier: tuple[int, ...]
    exact: tuple[int, ...]
    choice: str
    """Where they parted: at a "draft", at its "coin", or at the last token, a "residual" or a "bonus"."""
    step: int
    """That choice's place in the round, from 1."""
    token: int
    """The exact sampler's token there. `p`, `q` and `uniform` are this token's."""
    p: float
    q: float
    uniform: float
    threshold: float | None = None
    """What a coin's uniform must be below."""
    margin: float
    """The round's closest call. Near 1e-7, rounding explains the divergence."""
    replaced: str | None = None
    """If fresh noise stood in for a word of the round: that was "missing", or its key was "drawn before"."""

    @property
    def sentence(self) -> str:
        numbers = f"p = {self.p:.8g}, q = {self.q:.8g} and the uniform {self.uniform:.8g}"
        outcome = f"{'draft' if self.choice == 'draft' else 'token'} {self.step} is {self.token}"
        if self.threshold is not None:
            passes = "passes" if self.uniform < self.threshold else "fails"
            outcome = f"draft {self.step} {passes} the test against {self.threshold:.8g}"
        closest = f"a word was {self.replaced}" if self.replaced else f"margin {self.margin:.2g}"
        return (
            f"In round {self.round} of seed {self.seed}, with {numbers}, {outcome}: the verifier gave "
            f"{list(self.verifier)}, and exact arithmetic gives {list(self.exact)} ({closest})"
        )


class RowFigures(Record):
    """Says how much a fault matters on recorded rows. A bias is a total variation, or 0 if none was found."""

    positions: int
    affected: int
    mean_bias: float
    """The mean over all the positions, affected or not."""
    largest_bias: float
    worst_row: int | None = None
    samples: int
    """The number of tokens drawn from each row."""
    by_logprobs: bool
    """Whether the verifier's processed logprobs were read too, which show far smaller faults of p."""
    tied: int
    """Rows in which a cut lands on a tie. The tokens at the tie aren't judged."""

    @property
    def sentence(self) -> str:
        how = f"{self.samples:,} samples of each"
        if self.by_logprobs:
            how += ", with logprobs"
        if not self.affected:
            return f"none of {self.positions:,} recorded positions stands out ({how})"
        return (
            f"{self.affected:,} of {self.positions:,} recorded positions "
            f"({self.affected / self.positions:.1%}) are affected, with a bias of "
            f"{self.mean_bias * self.positions / self.affected:.2g} on average there and "
            f"{self.largest_bias:.2g} in row {self.worst_row} ({how})"
        )


class TrafficFigures(Record):
    """Says what the generated requests of a case covered."""

    requests: int
    tokens: int
    compared: int
    """The tokens that came with logprobs, which were compared with their exact rows."""
    twinned: int
    """The replies that were compared with those of a run without CUDA graphs."""
    events: dict[str, int]
    """How many replies met each event."""
    accepted: tuple[int, ...] = ()
    """With a shrunk model, how many rounds accepted 0, 1, 2... drafts, and were followed by another."""
    features: str = ""
    """The features that were drawn, with spaces between them. Only a generated scenario draws any."""
    refused: str = ""
    """The features that the engine refuses when it is booted in this way."""
    met: dict[str, str] = {}
    """For each event, the features that some request had when it met that event."""


class Counterexample(Record):
    """Holds a scenario that shows a failure, shrunk as far as it would go."""

    code: str
    reason: str
    conditions: tuple[str, ...]
    """The conditions of the shrunk scenario, in the words of a case's."""
    needs: tuple[str, ...] = ()
    """The engine's settings without which it went away, such as "speculation" or "CUDA graphs"."""
    without_speculation: bool | None = None
    """Whether it shows with speculation off too, if that is known."""
    steps: tuple[str, ...]
    """Sentences that a maintainer can follow."""
    suite: str
    """The text of a suite that replays it."""


class Finding(Record):
    status: Status
    reason: str | None = None
    """Why it failed, is inconclusive or was skipped, in one sentence."""
    code: str | None = None
    """Names the kind of failure, such as "contract.out-of-bounds". Programs match it, not `reason`."""
    facts: dict[str, str | int] = {}
    """The particulars that go with `code`, such as a tensor's name."""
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
    # calls: how many were made
    calls: int | None = None
    # paired, whose bound assumes an ideal generator; and calls, whose bound is on the chance of one token
    bound: float | None = None
    diverged: int | None = None
    trials: int | None = None
    divergence: DivergedRound | None = None
    # events: how often each that the case awaits happened
    events: dict[str, int] | None = None
    # rows
    rows: RowFigures | None = None
    # scenario and state: the first counterexample gives the finding its code and its reason
    traffic: TrafficFigures | None = None
    counterexamples: tuple[Counterexample, ...] | None = None
    # a real model
    sampled: SampledFigures | None = None
    greedy: GreedyFigures | None = None
    exhibit: Exhibit | None = Field(default=None, exclude=True, repr=False)
    # probes
    probes: dict[str, "Finding"] | None = None

    def turned(
        self, status: Status, reason: str | None, code: str | None = None, **facts: str | int
    ) -> "Finding":
        """Return the same evidence with another conclusion, whose code and facts replace the old ones."""
        return self.model_copy(update={"status": status, "reason": reason, "code": code, "facts": facts})
