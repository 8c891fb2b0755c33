"""Defines the figures that an audit of a real model adds to report.json. None of them holds a user's text."""

from pydantic import BaseModel, ConfigDict


class _Figures(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class RealModel(_Figures):
    """Says what `live` or `rollouts` audited, and what it was held to."""

    server: str | None = None
    """The audited server's address, or None for a file of rollouts."""
    reference: str
    control: str | None = None
    own_reference: bool = False
    """Whether the server was held to itself, for want of one without speculation."""


class BetFigures(_Figures):
    name: str
    tokens: str
    """The set of tokens, in words."""
    expected: float
    """The set's mean mass, by the reference."""
    drift: float
    low: float
    high: float
    """The true drift lies between `low` and `high` for all bets at once, except with probability alpha."""
    allowed_low: float
    allowed_high: float
    """A drift between these is no fault."""


class SampledFigures(_Figures):
    rollouts: int
    tokens: int
    unjudged: int
    control_tokens: int
    bound: float
    """The most by which any bet's mass differs from the control's, or without one from the reference's."""
    threshold: float
    evidence: tuple[tuple[int, float], ...]
    """The evidence after some numbers of tokens. It and `threshold` are logarithms to base 10."""
    bets: tuple[BetFigures, ...]


class GreedyFigures(_Figures):
    texts: int
    tokens: int
    unjudged: int
    differing: int
    """The texts that have a flip: a token that isn't the reference's best."""
    flips: int
    largest_gap: float
    batch: int | None = None
    """The batch size at which the noise was measured, or None for whole prefixes."""
    band: float | None = None
    """The largest gap that counts as a near tie, or None if no noise could be measured."""
    hidden: float
    """The share of positions at which the runner-up is within the band."""


class Side(_Figures):
    """Holds one column of an `Exhibit`: a text, with one part of it marked."""

    label: str
    before: str = ""
    marked: str = ""
    after: str = ""


class Exhibit(_Figures):
    """Holds the text behind a finding. It may be a user's, so only report.html shows it."""

    prompt: str = ""
    sides: tuple[Side, ...] = ()
    replay: str = ""
    """The shell command that sends the request again."""
