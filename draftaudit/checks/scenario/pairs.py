"""Counts which features of a request have met which events of the engine's loop. It doesn't import torch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from draftaudit.cases.engine import EngineEvent
from draftaudit.checks.finding import TrafficFigures

Pair = tuple[str, str]
"""A feature of a request, and an event that happened to that request."""

NEEDS_FEATURE = {
    "stop-in-round": "stop_tokens",
    "stop-string-in-round": "stop_strings",
    "min-tokens-in-round": "min_tokens",
    "budget-in-round": "thinking_budget",
}
_EXCLUSIVE = (
    {"greedy", "temperature"},
    {"greedy", "n"},
    {"greedy", "top_k", "top_p", "min_p"},  # engines differ on the order of the cuts
    {"min_tokens", "stop_strings"},  # and on whether the first holds the second back
    {"thinking_budget", "grammar"},  # the grammar would refuse a forced token
    {"thinking_budget", "min_tokens"},
)


def compatible(features: Iterable[str]) -> list[str]:
    """Return the features without those that can't go with an earlier one."""
    kept: list[str] = []
    for feature in dict.fromkeys(features):
        if not any(feature in group and group.intersection(kept) for group in _EXCLUSIVE):
            kept.append(feature)
    return kept


def possible_pairs(features: Sequence[str]) -> list[Pair]:
    """Return the pairs that could meet, given requests with any of these features."""
    pairs = []
    for event in get_args(EngineEvent):
        for feature in features:
            needed = NEEDS_FEATURE.get(event, feature)
            if needed in features and needed in compatible([feature, needed]):
                pairs.append((feature, event))
    return pairs


class PairCount(NamedTuple):
    met: set[Pair]
    unmet: set[Pair]

    @classmethod
    def of(cls, figures: Iterable[TrafficFigures]) -> "PairCount":
        """Add up the pairs of several scenarios."""
        met: set[Pair] = set()
        possible: set[Pair] = set()
        for one in figures:
            possible.update(possible_pairs(one.features.split()))
            met.update(
                (feature, event) for event, features in one.met.items() for feature in features.split()
            )
        return cls(met & possible, possible - met)
