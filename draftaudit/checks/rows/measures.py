"""Defines what a study of recorded rows sends back. The main process reads it, so nothing imports torch."""

from draftaudit.checks.finding import Finding, Record

EVENTS = (
    "forbidden",
    "their row's likeliest",
    "their row's least likely",
    "in the lower half of their row",
    "ones that the draft favours",
)


class RowMeasure(Record):
    """Holds the counts of one recorded row.

    Tokens at a tie are left out, which gives the rest the same law whichever of them the engine keeps.
    """

    samples: int
    counts: tuple[int, ...]
    chances: tuple[float, ...]
    """The exact chance of each of the `EVENTS`, which `counts` counts."""
    reported: float
    """The total variation between p and what the verifier's logprobs say that it drew from."""
    doubt: float
    """How much of that a tie at a cut may explain."""


class MeasuredBlock(Finding):
    measures: tuple[RowMeasure, ...]
    samples: int
    by_logprobs: bool
