"""Compares two runs of the same seeded requests, one with CUDA graphs and one without."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from draftaudit.loop.messages import Reply


class Parting(NamedTuple):
    """Holds the first round in which twins differ."""

    request: int
    number: int  # of the round, from 1
    one: list[int]
    other: list[int]


def first_parting(ones: Sequence[Reply], others: Sequence[Reply]) -> Parting | None:
    """Return where the runs first commit different tokens.

    Return None if they never do, or if they were scheduled differently by then, which may change any draw.
    """
    if len(ones) != len(others):
        return None
    partings = []
    for one, other in zip(ones, others, strict=True):
        for number, (mine, theirs) in enumerate(zip(_rounds(one), _rounds(other), strict=False)):
            if mine != theirs:
                partings.append((one.steps[number], Parting(one.request, number + 1, mine[1], theirs[1])))
                break
    if not partings:
        return None
    step, parting = min(partings)
    return parting if _schedule(ones, step) == _schedule(others, step) else None


def is_confirmed(ones: Sequence[Reply], others: Sequence[Reply], again: Sequence[Reply]) -> bool:
    """Return whether a repeat of the second run parts from the first alike, and never from the second.

    If not, the engine isn't deterministic anyway. Only tokens count, as a cache may evict by the clock.
    """
    return first_parting(ones, again) == first_parting(ones, others) and not first_parting(others, again)


def _rounds(reply: Reply) -> list[tuple[int, list[int]]]:
    """Return how many tokens each round committed, with those of them that the reply holds."""
    return [
        (end - start, reply.tokens[start:end]) for start, end in pairwise(accumulate(reply.rounds, initial=0))
    ]


def _schedule(replies: Sequence[Reply], last: int) -> list[list[tuple[int, int, bool]]]:
    """Return each request's steps up to the `last`, with their drafts and whether they sampled at all."""
    turns = (zip(one.steps, one.drafts, map(bool, one.rounds), strict=True) for one in replies)
    return [[turn for turn in own if turn[0] <= last] for own in turns]
