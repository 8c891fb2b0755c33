"""Defines how a suite describes the DSpark and FlashMap drafters, and DSpark's window schedulers."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from draftaudit.cases import limits
from draftaudit.cases.fields import NoDecimalCommas, Number, Part, Positive, Probability, Some, Token
from draftaudit.cases.parsing.mistakes import Mistake

Size = Annotated[Positive, Field(le=1024)]


class DrafterProposal(Part):
    """Describes a neural drafter: a checkpoint, or else a small model with seeded weights."""

    SEEDED: ClassVar[tuple[str, ...]] = ("seed", "width", "layers", "fit")

    checkpoint: Path | None = None
    """A folder with config.json and safetensors, such as `draftaudit fit` writes."""
    seed: Token = 0
    width: Annotated[Size, Field(ge=4)] = 16
    """A multiple of 4. DSpark on a model target takes that model's width instead."""
    layers: Annotated[Positive, Field(le=16)] = 1
    fit: Annotated[Token, Field(le=100_000)] = 0
    """Distil the seeded drafter on the target for this many steps first. The result is cached."""
    context: Size = 4
    """How many positions before the last token the drafter keeps the target's hidden states for."""
    noise: Literal["fresh", "engine"] = "fresh"
    """What tokens are drawn with: new randomness each round, or the engine's own sampler and keys."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        for key in self.SEEDED if self.checkpoint else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise Mistake(f"a checkpoint brings its own weights and config. Remove {key!r}.", key)
        if self.width % 4:
            raise Mistake(f"{self.width} doesn't split into rotary heads. Give a multiple of 4.", "width")
        return self


class DSparkProposal(DrafterProposal):
    """Describes a DSpark drafter.

    It has a parallel backbone, a Markov head that corrects each draft by the one before, and confidences.
    """

    SEEDED = (*DrafterProposal.SEEDED, "head", "rank", "sample_from_anchor")

    has_confidence: ClassVar[bool] = True

    kind: Literal["dspark"]
    head: Literal["vanilla", "gated", "rnn"] = "vanilla"
    rank: Size = 4
    sample_from_anchor: bool = True
    calibration: Path | None = None
    """A JSON file with the confidence head's `temperatures`, one for each draft."""
    fault: Literal["q-without-markov-bias", "untempered-q"] | None = None
    """Break it on purpose, as a negative control."""


class Bank(Part):
    """Describes FlashMap's precomputed noise, which replaces its vocabulary-sized state."""

    size: Annotated[Positive, Field(le=2**20)] = 8192
    top_k: Size = 16
    seed: Token = 0


class FlashMapProposal(DrafterProposal):
    """Describes a FlashMap drafter: a flow map, which jumps from Gaussian noise to a whole block."""

    SEEDED = (*DrafterProposal.SEEDED, "block", "target_width")

    kind: Literal["flashmap"]
    block: Annotated[Positive, Field(le=limits.WINDOW)] | None = None
    """How many tokens it drafts, of which the window takes the first. By default the window's `max`."""
    target_width: Size | None = None
    """The width of a table target's hidden states. By default the drafter's own `width`."""
    jumps: Positive | None = None
    """How many jumps it makes. By default the config's `num_steps`, which is 1 for a seeded drafter."""
    bank: Bank | None = None
    draft_vocab_size: Token = 0
    """Draft only this many of the most frequent tokens. 0, or as many as there are, means all."""
    fault: Literal["q-from-other-noise", "q-averaged-over-noise", "unmapped-ids"] | None = None
    """Break it on purpose, as a negative control."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.fault == "unmapped-ids" and not self.draft_vocab_size:
            raise Mistake("only a restricted vocabulary has ids to map. Add 'draft_vocab_size'.", "fault")
        if not self.checkpoint and (self.jumps or 1) > 4:
            raise Mistake(f"a seeded drafter has no grid for {self.jumps} jumps. Give 1 to 4.", "jumps")
        return self


class ScheduledWindow(Part):
    """Chooses each window from the drafts' confidences. `look-ahead` is lossy, and is a negative control."""

    kind: Literal["threshold", "early-stop", "lagged-budget", "look-ahead"]
    max: Annotated[Positive, Field(le=limits.WINDOW)]
    group: Annotated[Positive, Field(le=64)] = 1
    """How many requests share one budget."""
    threshold: Probability = 0.5
    """A `threshold` window stops before the first draft whose confidence is below this."""
    speeds: Annotated[Some[Annotated[Number, Field(gt=0)]], NoDecimalCommas] | None = None
    """Rounds per second when a group has 1, 2, 3... rows verified; the last holds from there on.
    By default a round takes 1 + rows / (4 * group) seconds."""
    lag: Annotated[Positive, Field(le=64)] = 2
    """How many rounds old the confidences are that set a `lagged-budget` window's budget."""
    confidence: Some[Annotated[Some[Probability], NoDecimalCommas]] | None = None
    """Replaces the proposal's confidences. Each draft has one value, or one for each token before it."""
    capped: bool = False
    """Verify every draft, and cut the accepted ones to the window afterwards."""
    dead_rows: bool = False
    """Send all `max` rows, and mark those past the window as dead."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        unused = {"threshold": ("group", "speeds", "lag"), "lagged-budget": ("threshold",)}
        for key in unused.get(self.kind, ("threshold", "lag")):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise Mistake(f"a window of kind {self.kind} doesn't use {key!r}. Remove it.", key)
        if self.capped and self.dead_rows:
            raise Mistake("a capped window verifies every row, so none is dead. Remove one.", "dead_rows")
        if self.confidence and len(self.confidence) != self.max:
            message = f"there are {len(self.confidence)} entries for {self.max} drafts. Give one for each."
            raise Mistake(message, "confidence")
        return self
