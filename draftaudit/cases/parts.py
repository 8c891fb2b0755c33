"""Defines how a suite describes the parts of a case: its verifier, target, proposal and window."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from draftaudit import registry
from draftaudit.cases import limits
from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal, ScheduledWindow
from draftaudit.cases.fields import (
    FreeForm,
    Integer,
    Number,
    Part,
    Positive,
    ProbabilityRows,
    Some,
    Token,
    Tokens,
    to_path,
)
from draftaudit.cases.parsing.document import Scalar
from draftaudit.cases.parsing.mistakes import Mistake, shown
from draftaudit.cases.recorded import RecordedProposal, RecordedTarget
from draftaudit.cases.trees import TreeProposal

Rule = Literal["ratio", "match", "unknown"]


def _digest(written: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest := written.strip().lower()):
        raise Mistake(f"{shown(written)} isn't a SHA-256. Give its 64 hexadecimal digits.")
    return digest


def _adapter(name: str) -> str:
    """Lower the case of a built-in adapter's name. The names of plug-ins are taken as they are."""
    if ":" in name or name == name.lower() or name in registry.names(registry.ADAPTER_PLUGINS):
        return name
    return name.lower()


def _plugin(written: Any) -> Any:
    is_path = isinstance(written, Scalar) and "==" not in written and not written.startswith("git+")
    return str(to_path(written)) if is_path else written


def _without_retired(options: dict[str, Any]) -> dict[str, Any]:
    """Drop `if_it_boots`, which a suite of 0.1.0 may have. A loop that doesn't boot is always an error."""
    return {name: value for name, value in options.items() if name != "if_it_boots"}


class Patch(Part):
    """Replaces some text in a private copy of one source file."""

    file: str
    find: str
    """Must occur exactly once."""
    replace: str


class VerifierSpec(Part):
    adapter: Annotated[str, AfterValidator(_adapter)]
    """A built-in adapter, an entry point of the group `draftaudit.adapters`, or `module:attribute`."""
    package: str | None = None
    """NAME==VERSION, fetched from the package index, or git+URL@REVISION."""
    path: Path | None = None
    """A checkout, an unpacked wheel, a wheel or one Python file."""
    plugin: Annotated[str | None, BeforeValidator(_plugin)] = None
    """A hardware plug-in to lay over the engine: NAME==VERSION, git+URL@REVISION or a path."""
    sha256: dict[str, Annotated[str, AfterValidator(_digest)]] = {}
    """The hash that each of these source files must have."""
    patches: tuple[Patch, ...] = ()
    options: Annotated[FreeForm, AfterValidator(_without_retired)] = {}
    """The adapter's own settings."""
    rule: Rule | None = None
    """How drafts are accepted, if not as the adapter says: by the `ratio` p/q, or on a `match` with a
    sample of the target. With `unknown`, the acceptance check is skipped."""


class MarkovTarget(Part):
    """Describes a Markov chain by its table."""

    kind: Literal["markov"] = "markov"
    rows: ProbabilityRows
    """One row per context, giving the next token's probabilities at temperature 1. With V tokens, V rows
    make a chain of order 1, V * V rows one of order 2 (the older token first), and one row order 0."""

    @property
    def tokens(self) -> int:
        return len(self.rows[0])

    @property
    def contexts(self) -> int:
        return len(self.rows)

    @model_validator(mode="after")
    def _has_a_row_per_context(self) -> Self:
        if self.contexts not in (self.tokens**order for order in range(limits.ORDER + 1)):
            raise Mistake(
                f"{self.contexts} rows don't fit {self.tokens} tokens. Give one row per context: "
                f"{self.tokens} for order 1, {self.tokens**2} for order 2, or one row for all.",
                "rows",
            )
        return self


class RandomTarget(Part):
    """Describes a Markov chain whose rows are drawn from a Dirichlet law."""

    kind: Literal["random"]
    tokens: Tokens
    order: Annotated[Token, Field(le=limits.ORDER)] = 1
    """How many tokens make a context."""
    seed: Integer = 0
    concentration: Annotated[Number, Field(ge=1e-3, le=1e9)] = 1.0
    """Small values give skewed rows, large ones flat rows."""

    @property
    def contexts(self) -> int:
        return self.tokens**self.order

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.contexts * self.tokens > limits.TABLE:
            message = f"its table is over the limit of {limits.TABLE:,} cells."
            raise Mistake(f"{message} Use fewer tokens or a lower order, or `kind: zipf`.", "tokens")
        return self


class ZipfTarget(Part):
    """Describes a long tail, in any context: token r has logit -exponent * ln(r + 1), less `gap` if r > 0."""

    kind: Literal["zipf"]
    tokens: Tokens
    exponent: Annotated[Number, Field(ge=0, le=100)] = 1.0
    gap: Annotated[Number, Field(ge=-1000, le=1000)] = 0.0


class ModelTarget(Part):
    """Describes a real, tiny causal language model, which runs through transformers."""

    kind: Literal["model"]
    tokens: Positive
    checkpoint: Path | None = None
    """A Hugging Face folder. Without it, the model is built from `architecture` and `seed`."""
    architecture: Literal["qwen3", "llama"] = "qwen3"
    seed: Integer = 0


TargetSpec = MarkovTarget | RandomTarget | ZipfTarget | ModelTarget | RecordedTarget


Noise = Literal["fresh", "engine"]


class FixedProposal(Part):
    """Drafts a fixed token after each token. The verifier gets no q."""

    kind: Literal["fixed"]
    next: Some[Token]
    """The draft that follows each token, or one draft that follows them all."""


class SampledProposal(Part):
    """Samples drafts from a table."""

    kind: Literal["sampled"]
    rows: ProbabilityRows
    """The q that the verifier is told: one row per previous token, or one row for all."""
    draw_from: ProbabilityRows | None = None
    """Rows that the drafts really come from, as a negative control."""
    noise: Noise = "fresh"
    """New randomness each round, or the engine's own draft sampler and keys."""


class PowerProposal(Part):
    """Samples drafts from the target's own logits times `power`. It suits a target of any size or order."""

    kind: Literal["power"]
    power: Annotated[Number, Field(ge=-100, le=100)]
    """1 gives q = p, 0 a flat q, and a negative power favours what the target avoids."""
    noise: Noise = "fresh"


class PluginProposal(Part):
    """Names a proposal that another package supplies."""

    kind: str
    """An entry point of the group `draftaudit.proposals`, or `module:attribute`."""
    options: FreeForm = {}
    has_confidence: ClassVar[bool] = True  # it may have; that shows when it runs
    noise: Noise = "fresh"


TableProposal = FixedProposal | SampledProposal | PowerProposal | RecordedProposal | TreeProposal
ProposalSpec = TableProposal | DSparkProposal | FlashMapProposal | PluginProposal


WindowSize = Annotated[Positive, Field(le=limits.WINDOW)]


class FixedWindow(Part):
    """Verifies every draft in every round. A suite writes it as a bare integer."""

    kind: Literal["fixed"] = "fixed"
    max: WindowSize


class VaryingWindow(Part):
    """Varies the window with the committed tokens alone, so that min <= depth <= window <= max."""

    kind: Literal["varying"]
    max: WindowSize
    min: Token = 1
    dead_rows: bool = False
    """Let the depth fall short of the window. The rows between them hold the draft id -1."""
    holes: bool = False
    """With dead rows: only the first holds -1, and stale drafts follow it."""
    capped: bool = False
    """Verify every draft, and cut the accepted ones to the window afterwards."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.min > self.max:
            raise Mistake(f"{self.min} is above max, {self.max}. Lower it, or raise max.", "min")
        if self.holes and not self.dead_rows:
            raise Mistake("a hole is a kind of dead row. Add `dead_rows: true`.", "holes")
        if self.capped and self.dead_rows:
            raise Mistake(
                "a capped window verifies every draft, so it has no dead rows. Remove one.", "capped"
            )
        if self.dead_rows and self.min == self.max:
            raise Mistake("with min equal to max, no row can be dead. Lower min, or raise max.", "dead_rows")
        return self


WindowSpec = FixedWindow | VaryingWindow | ScheduledWindow


def from_integer(value: Any) -> Any:
    return {"max": value} if isinstance(value, str | int | float) else value
