"""Names the tables that pairing adds to a tally. The main process reads them, so nothing imports torch."""

import math
from typing import NamedTuple

import numpy as np

from draftaudit.cases.schema import Case
from draftaudit.checks.tables import as_id, class_name, ordinal
from draftaudit.drivers.chunks import strata
from draftaudit.drivers.tally import Tally, TallyLayout
from draftaudit.toy.law import Law

COUNTS = "paired"
"""[the fields of `PairedCounts`, kinds of request]"""
DISCORDANT = "paired_events"
"""[kinds, 2, positions, events]: the trials where only the verifier's text has it, then the shadow's."""
BY_REQUEST = "paired_by_request"
"""[3, kinds]: the trials, those that diverged or aliased, and those that aliased. See `request_kinds`.

A trial *aliased* if two different keys gave it the same word.
"""
REMEMBERED = 16  # of a trial's words, which each new one is compared with
POSITIONS = 16  # of a text, at most
ROUNDING_UNIT = 2**-32


class PairedCounts(NamedTuple):
    """Counts the paired trials by how they came out. Each field is [kinds of request]."""

    trials: np.ndarray
    diverged: np.ndarray
    beyond_rounding: np.ndarray
    """The trials that diverged on the verifier's own words, and by no close call."""
    rereading: np.ndarray
    """The trials that needed a word whose key had been drawn before."""
    rounding: np.ndarray
    """The trials times the bias that rounding may give an event, in `ROUNDING_UNIT`s."""
    chunks: np.ndarray

    @classmethod
    def of(cls, tally: Tally) -> "PairedCounts | None":
        return cls(*tally.tables[COUNTS]) if COUNTS in tally.tables else None


def request_kinds(case: Case) -> int:
    """Return how many trials pass before parameters, logprobs and place in a group repeat."""
    return math.lcm(strata(case), len(case.wanted_logprobs))


def event_name(law: Law, layout: TallyLayout, position: int, event: int) -> str:
    named = ("one that the drafter favours more than the target does", "the target's likeliest")
    name = named[event] if event < len(named) else as_id(class_name(law, layout, event - len(named)))
    return f"the {ordinal(position + 1)} token is {name}"
