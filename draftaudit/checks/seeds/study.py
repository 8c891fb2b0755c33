"""Has many unseeded requests write texts that chance would never repeat, and counts the repeats."""

import numpy as np
from scipy import special

from draftaudit.cases.parts import FixedProposal, MarkovTarget, SampledProposal, TableProposal
from draftaudit.cases.schema import Case
from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop

_TOKENS, _LENGTH = 31, 9  # so there are 2^44 texts, all equally likely
_ENOUGH_SEEDS = 2**31
_LEVEL = 1e-9
"""The chance of a false alarm. That is too small to need a share of alpha, which every case would pay."""


def count_repeats(loaded: LoadedCase, chunk: Chunk) -> Finding:
    """Fail if more texts are equal than seeds of 31 bits would explain."""
    tally, texts = RoundLoop(loaded.with_case(_flat(loaded.case)), chunk).play()
    if tally.breach:
        return breached(tally.breach)
    repeats = len(texts) - len(np.unique(texts.cpu().numpy(), axis=0))
    pairs = len(texts) * (len(texts) - 1) / 2
    by_chance = pairs * (1 / _ENOUGH_SEEDS + _TOKENS**-_LENGTH)
    if not repeats or special.pdtrc(repeats - 1, by_chance) > _LEVEL:
        return Finding(status="pass", trials=len(texts))
    reason = (
        f"{repeats:,} of {len(texts):,} requests without a seed wrote the very same text as another, so the "
        "engine gives such requests too few different seeds"
    )
    return Finding(status="fail", reason=reason, code="seeds.too-few", trials=len(texts))


def _flat(case: Case) -> Case:
    """Return a case of the same mode, whose texts depend on nothing but the engine's own draws."""
    proposal: TableProposal = FixedProposal(kind="fixed", next=(0,))
    if case.has_q:
        proposal = SampledProposal(kind="sampled", rows=((1.0,) + (0.0,) * (_TOKENS - 1),))
    return Case.model_construct(
        name=case.name,
        target=MarkovTarget.model_construct(rows=((1 / _TOKENS,) * _TOKENS,)),
        proposal=proposal,
        length=_LENGTH,
        **{name: getattr(case, name) for name in ("verifier", "method", "window", "dtype", "seeds")},
    )
