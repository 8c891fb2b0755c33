"""Names the conditions that a case can put in a verifier's way. Reports store these words."""

import re
from enum import StrEnum
from typing import get_args

from draftaudit.cases.engine import EngineEvent
from draftaudit.cases.sampling import Parameters


class Condition(StrEnum):
    """A feature of a case. Sampling parameters and an engine's events are conditions too, by their names."""

    STANDARD = "standard verification"
    BLOCK = "block verification"
    TREE = "tree verification"
    SAMPLED_DRAFTS = "sampled drafts"
    FIXED_DRAFTS = "fixed drafts"
    NGRAM_DRAFTS = "n-gram drafts"
    ENGINE_DRAFTS = "the engine's drafts"
    GREEDY = "greedy requests"
    TOP_P_CUTS_NOTHING = "a top_p that cuts nothing"
    LOGPROBS = "logprobs"
    CHOSEN_LOGPROBS = "logprobs of chosen tokens"
    UNSEEDED = "unseeded requests"
    VARYING_WINDOWS = "windows that vary"
    DEAD_ROWS = "dead rows"
    FLOAT16 = "float16 logits"
    BFLOAT16 = "bfloat16 logits"
    NARROW_Q = "a narrower q"
    PADDED_ROWS = "padded rows"
    WIDE_VOCABULARY = "a wide vocabulary"
    SMALL_BATCHES = "small batches"
    LONG_TEXTS = "long texts"
    STOP_STRINGS = "stop strings"
    ATTENTION = "real attention"
    SLIDING = "a sliding window"
    RECURRENT = "a recurrent state"
    ASYNC = "async scheduling"
    PREFIX_CACHE = "the prefix cache"


METHODS = frozenset({Condition.STANDARD, Condition.BLOCK, Condition.TREE})
DRAFTS = frozenset(
    {Condition.SAMPLED_DRAFTS, Condition.FIXED_DRAFTS, Condition.NGRAM_DRAFTS, Condition.ENGINE_DRAFTS}
)
MODES = METHODS | DRAFTS
"""Every case has a method and a kind of drafts. One with no other condition is plain sampling."""


def speculator_condition(name: str) -> str:
    """Return the condition of an engine's speculator. Plug-ins add speculators, so they can't be listed."""
    return f"the {name} speculator"


def is_speculator(condition: str) -> bool:
    return bool(re.fullmatch(speculator_condition(r"\S+"), condition))


def known_condition(name: str) -> str:
    """Return the name if a case can have such a condition, and otherwise raise `ValueError`."""
    listed = (*Condition, *Parameters._fields, *get_args(EngineEvent))
    if name not in listed and not is_speculator(name):
        raise ValueError(f"no case has the condition {name!r}")
    return name
