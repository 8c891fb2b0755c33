"""What pairing adds to a tally. The main process reads it, so nothing here imports torch."""

from typing import NamedTuple

import numpy as np

from draftaudit.checks.tables import class_name
from draftaudit.drivers.tally import Tally, TallyLayout
from draftaudit.toy.law import Law

COUNTS = "paired"
"""[the fields of `PairedCounts`, kinds of request]"""
DISCORDANT = "paired_events"
"""[kinds, 2, positions, events]: the trials where only the verifier's text has it, then the shadow's."""
POSITIONS = 16  # of a text, at most
ROUNDING_UNIT = 2**-32


class PairedCounts(NamedTuple):
    """Each is [kinds of request]."""

    trials: np.ndarray
    diverged: np.ndarray
    beyond_rounding: np.ndarray
    """Diverged on the verifier's own words, and by no close call."""
    rereading: np.ndarray
    """Needed a word whose key had been drawn before."""
    rounding: np.ndarray
    """The trials times the bias that rounding may give an event, in `ROUNDING_UNIT`s."""
    chunks: np.ndarray

    @classmethod
    def of(cls, tally: Tally) -> "PairedCounts | None":
        return cls(*tally.tables[COUNTS]) if COUNTS in tally.tables else None


def event_name(law: Law, layout: TallyLayout, position: int, event: int) -> str:
    named = ("one that the proposal favours, with q above p", "the target's likeliest")
    name = named[event] if event < len(named) else class_name(law, layout, event - len(named))
    return f"token {position + 1} is {name}"
