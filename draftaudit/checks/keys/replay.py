"""Replays a paired chunk in which a request needed a key that had been drawn before, however rare that is."""

from draftaudit.checks.finding import Finding
from draftaudit.drivers.batch import Committed, differing
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.rounds import Requests

_ENDS = (0, 2**31 - 1, 2**32 - 1)


def replay_reread(loaded: LoadedCase, chunk: Chunk, trial: int, uniform: float) -> Finding:
    """Fails if changing that key's word changes two of the request's rounds."""
    word = int(uniform * 2**32)
    # As `tl.rand` folds the negative words onto the others, two more words give this uniform.
    words = [
        (generator, w) for generator in ("philox", "hash") for w in (word, word >> 1, ~(word >> 1) % 2**32)
    ]
    loop, decided, seed = RoundLoop(loaded, chunk), [], 0

    def step(requests: Requests) -> Committed:
        nonlocal seed
        if not (own := requests.trial == trial).any():
            return loop.step(requests)
        answers = []
        for end in _ENDS:
            with loop.rehearsal(), loaded.backend.tracing(dict.fromkeys(words, end), most=0):
                answers.append(loop.step(requests))
        committed, seed = loop.step(requests), int(requests.seed[own])
        if any(differing(committed, answer)[own] for answer in answers):
            decided.append(int(requests.age[own]) + 1)
        return committed

    loop.study(step)
    if len(decided) < 2:
        return Finding(status="pass", rereads=0)
    reason = (
        f"the key that gave the uniform {uniform:.8g} decided round {decided[0]} of seed {seed} "
        f"and was read again in round {decided[1]}"
    )
    return Finding(status="fail", reason=reason, code="keys.reread", rereads=1)
