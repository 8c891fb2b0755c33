"""How a suite describes a proposal."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal
from draftaudit.cases.fields import Number, Options, Part, Rows, Some, Token
from draftaudit.cases.mistakes import Mistake

if TYPE_CHECKING:
    from draftaudit.cases.schema import Case

Noise = Literal["fresh", "engine"]


class FixedProposal(Part):
    """Deterministic drafts. The verifier gets no q."""

    kind: Literal["fixed"]
    next: Some[Token]
    """The draft that follows each token, or one draft that follows them all."""

    def check_in(self, case: "Case") -> None:
        tokens = case.target.tokens
        if len(self.next) not in (1, tokens):
            message = f"the target has {tokens} tokens, and this list {len(self.next)}."
            raise Mistake(f"{message} Give the draft after each token, or one for all.", "proposal", "next")
        if max(self.next) >= tokens:
            message = f"the target has no token {max(self.next)}. Give 0 to {tokens - 1}."
            raise Mistake(message, "proposal", "next")


class SampledProposal(Part):
    """Drafts sampled from a table."""

    kind: Literal["sampled"]
    rows: Rows
    """The q that the verifier is told: one row per previous token, or one row for all."""
    draw_from: Rows | None = None
    """Rows that the drafts really come from, as a negative control."""
    noise: Noise = "fresh"
    """New randomness each round, or the engine's own draft sampler and keys."""

    def check_in(self, case: "Case") -> None:
        tokens = case.target.tokens
        for key, rows in (("rows", self.rows), ("draw_from", self.draw_from)):
            if rows and (len(rows) not in (1, tokens) or len(rows[0]) != tokens):
                raise Mistake(
                    f"this table is {len(rows)} by {len(rows[0])}, and the target has {tokens} tokens. "
                    f"Make it {tokens} by {tokens}, or 1 by {tokens}.",
                    "proposal",
                    key,
                )


class PowerProposal(Part):
    """Drafts sampled from the target's own logits times `power`. It suits a target of any size or order."""

    kind: Literal["power"]
    power: Annotated[Number, Field(ge=-100, le=100)]
    """1 gives q = p, 0 a flat q, and a negative power favours what the target avoids."""
    noise: Noise = "fresh"


class PluginProposal(Part):
    """A proposal from another package."""

    kind: str
    """An entry point of the group `draftaudit.proposals`, or `module:attribute`."""
    options: Options = {}
    has_confidence: ClassVar[bool] = True  # it may have; that shows when it runs
    noise: Noise = "fresh"


TableProposal = FixedProposal | SampledProposal | PowerProposal
ProposalSpec = TableProposal | DSparkProposal | FlashMapProposal | PluginProposal
