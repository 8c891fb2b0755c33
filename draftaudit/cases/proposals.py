"""How a suite describes a proposal."""

from typing import Literal

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal
from draftaudit.cases.fields import Number, Options, Part, Rows, Some, Token

Noise = Literal["fresh", "engine"]


class FixedProposal(Part):
    """Deterministic drafts. The verifier gets no q."""

    kind: Literal["fixed"]
    next: Some[Token]
    """The draft that follows each token, or one draft that follows them all."""


class SampledProposal(Part):
    """Drafts sampled from a table."""

    kind: Literal["sampled"]
    rows: Rows
    """The q that the verifier is told: one row per previous token, or one row for all."""
    draw_from: Rows | None = None
    """Rows that the drafts really come from, as a negative control."""
    noise: Noise = "fresh"
    """New randomness each round, or the engine's own draft sampler and keys."""


class PowerProposal(Part):
    """Drafts sampled from the target's own logits times `power`. It suits a target of any size or order."""

    kind: Literal["power"]
    power: Number
    noise: Noise = "fresh"


class PluginProposal(Part):
    """A proposal from another package."""

    kind: str
    """An entry point of the group `draftaudit.proposals`, or `module:attribute`."""
    options: Options = {}
    noise: Noise = "fresh"


ProposalSpec = (
    FixedProposal | SampledProposal | PowerProposal | DSparkProposal | FlashMapProposal | PluginProposal
)
