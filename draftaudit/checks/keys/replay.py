"""Replays a paired chunk in which a request needed a key that had been drawn before, however rare that is."""

from itertools import combinations, filterfalse

from draftaudit.checks.finding import Finding
from draftaudit.checks.keys.rereads import bits_that_matter
from draftaudit.drivers.batch import Committed, differing
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.rounds import Requests

_ENDS = (0, 2**31 - 1, 2**32 - 1)


def replay_reread(loaded: LoadedCase, chunk: Chunk, trial: int, uniform: float) -> Finding:
    """Fail if the word behind `uniform` decides two of the trial's rounds by the same bits."""
    word = int(uniform * 2**32)
    # As `tl.rand` folds the negative words onto the others, two more words give this uniform.
    words = word, word >> 1, ~(word >> 1) % 2**32
    keys = [(generator, each) for generator in ("philox", "hash") for each in words]
    loop, seed = RoundLoop(loaded, chunk), 0
    deciding_bits: dict[int, set[int]] = {}  # by round

    def step(requests: Requests) -> Committed:
        nonlocal seed
        if not (own := requests.trial == trial).any():
            return loop.step(requests)

        def answer(overrides: dict[tuple[str, int], int]) -> Committed:
            with loop.rehearsal(), loaded.backend.tracing(overrides, most=0):
                return loop.step(requests)

        def is_same(replacement: int) -> bool:
            return not differing(original, answer(dict.fromkeys(keys, replacement)))[own]

        original, seed = answer({}), int(requests.seed[own])
        if not _sharing(deciding_bits) and (other := next(filterfalse(is_same, _ENDS), None)) is not None:
            bits = bits_that_matter(is_same, next(filter(is_same, words), word), other, range(32))
            deciding_bits[int(requests.age[own]) + 1] = set(bits)
        return loop.step(requests)

    loop.study(step)
    if not (rounds := _sharing(deciding_bits)):
        return Finding(status="pass", rereads=0)
    reason = (
        f"one random number decided both round {rounds[0]} and round {rounds[1]} of the request with the "
        f"seed {seed}. Its value is {uniform:.8g}"
    )
    return Finding(status="fail", reason=reason, code="keys.reread", rereads=1)


def _sharing(bits: dict[int, set[int]]) -> tuple[int, int] | None:
    """Return the first two rounds that one bit helped to decide."""
    return next(((one, other) for one, other in combinations(bits, 2) if bits[one] & bits[other]), None)
