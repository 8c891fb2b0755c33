"""Pairs each context of a target with what the sampling parameters read of the tokens generated so far."""

import math
from typing import NamedTuple

import numpy as np

from draftaudit.cases.sampling import Reads
from draftaudit.errors import InputError
from draftaudit.toy.chain import Chain

_MAX_CELLS = 2**22


class History(NamedTuple):
    """As much of a request's output as `Reads` asks for."""

    counts: tuple[int, ...]  # of each token
    suffix: tuple[int, ...] = ()

    def after(self, token: int, reads: Reads, horizon: int) -> "History":
        """No row is verified beyond `horizon` tokens, so counts that can pass 1 stop there."""
        counts = list(self.counts)
        if counts[token] < reads.counts and (reads.counts == 1 or sum(counts) < horizon):
            counts[token] += 1
        return History(tuple(counts), (*self.suffix, token)[-reads.suffix :] if reads.suffix else ())

    def __str__(self) -> str:
        tokens = [token for token, count in enumerate(self.counts) for _ in range(count)]
        return f", having generated {tokens}" * bool(tokens) + f", ending in {list(self.suffix)}" * bool(
            self.suffix
        )


def with_history(chain: Chain, reads: Reads, horizon: int) -> tuple[Chain, list[History]]:
    """The chain whose context h * n + c is context c of the n given, after history h. And those histories."""
    contexts, tokens = chain.logits.shape
    empty = History((0,) * tokens)
    if not any(reads):
        return chain, [empty]
    tallies = math.comb(horizon + tokens, horizon) if reads.counts > 1 else 2 ** (tokens * reads.counts)
    if tallies * tokens**reads.suffix * contexts * tokens > _MAX_CELLS:
        raise InputError(
            "a penalty makes the law depend on the output so far, in too many ways to list. "
            "Use a Markov target of about ten tokens or fewer, or a shorter length."
        )
    following: dict[History, list[History]] = {}
    pending = [empty]
    while pending:
        if (history := pending.pop()) not in following:
            following[history] = [history.after(token, reads, horizon) for token in range(tokens)]
            pending += following[history]
    # Saved counts are indexed by context, so this order is part of their format.
    histories = sorted(following, key=lambda history: (history.counts[::-1], history.suffix))
    number = {history: index for index, history in enumerate(histories)}
    after = np.array([[number[then] for then in following[history]] for history in histories])
    successor = (after[:, None] * contexts + chain.successor).reshape(-1, tokens)
    names = tuple(f"{name}{history}" for history in histories for name in chain.names)
    return Chain(np.tile(chain.logits, (len(histories), 1)), successor, chain.first, names), histories
