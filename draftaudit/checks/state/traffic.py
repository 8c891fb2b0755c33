"""Adds spells to generated traffic for the moments that spoil a state, and that chance seldom brings."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.schema import Case
from draftaudit.checks.scenario.model import Reference
from draftaudit.loop.messages import EngineRequest
from draftaudit.loop.traffic import LULL
from draftaudit.models.shrunk.architectures import is_recurrent

_Planned = tuple[int, int, int]
"""A request's step of arrival, and the lengths of its prompt and its reply."""
_STAYING, _PASSING, _ENDINGS = 4, 24, 16  # requests


def with_hard_moments(
    requests: list[EngineRequest], case: Case, reference: Reference, longest: int, seed: int
) -> list[EngineRequest]:
    """Return the requests, followed by the spells that suit the case. A context has `longest` tokens."""
    spec, rng = case.engine or EngineSpec(), np.random.default_rng(seed)
    if "one-token-prompt" in spec.events:  # one goes wrong only at some moments, so many are sent
        return [
            one._replace(prompt=one.prompt[:1]) if at % 3 == 1 else one for at, one in enumerate(requests)
        ]
    planned = [
        *_churn(rng, longest),
        *(_lone_endings(rng, longest) if is_recurrent(spec.architecture) else ()),
    ]
    start = (max(request.arrives for request in requests) // LULL + 1) * LULL
    added = (
        EngineRequest(
            reference.prompt(rng, (), prompt),
            None if case.seeds == "none" else int(rng.integers(2**31)),
            kind,
            reply,
            logprobs=reference.listed,
            arrives=start + step,
        )
        for (step, prompt, reply), kind in zip(planned, cycle(case.mix))
    )
    return [*requests, *added]


def _churn(rng: np.random.Generator, longest: int) -> Iterator[_Planned]:
    """Yield long replies, and at every step a brief request, which overwrites a block that was just freed."""
    for _ in range(_STAYING):
        yield 0, int(rng.integers(4, longest // 8 + 5)), min(56, longest // 2)
    for step in range(1, _PASSING + 1):
        yield step, min(int(rng.integers(32, 48)), longest - 8), int(rng.integers(1, 3))


def _lone_endings(rng: np.random.Generator, longest: int) -> Iterator[_Planned]:
    """Yield requests that each fill the context alone, so that a whole step may have no room for drafts."""
    for spell in range(1, _ENDINGS + 1):
        reply = int(rng.integers(8, 12))  # an engine may refuse a prompt that leaves less room
        yield spell * LULL, longest - reply, reply
