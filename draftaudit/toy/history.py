"""Pairs each context of a target with what the sampling parameters read of the tokens generated so far."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from draftaudit.cases.sampling import Parameters, Reads
from draftaudit.errors import InputError
from draftaudit.toy.chain import Chain

_MAX_CELLS = 2**22


class Thought(NamedTuple):
    """Tracks where a text stands with the two thinking markers. No token is in them twice."""

    spent: int = -1  # tokens since it was opened, or -1 if it isn't open
    begun: tuple[int, ...] = (0, 0)  # how much of each marker the text ends with

    def after(self, token: int, reads: Reads) -> "Thought":
        if not reads.markers:
            return self
        (start, end), spent = reads.markers, min(self.spent + (self.spent >= 0), reads.thought)
        opening, closing = (
            matched + 1 if token == marker[matched] else int(token == marker[0])
            for marker, matched in zip(reads.markers, self.begun, strict=True)
        )
        spent = 0 if opening == len(start) else -1 if closing == len(end) else spent
        return Thought(spent, (opening % len(start), closing % len(end)))

    def forces(self, kind: Parameters) -> int:
        """Return the next token of the closing marker if the budget is spent, or else -1."""
        return kind.thinking_markers[1][self.begun[1]] if 0 < kind.thinking_budget <= self.spent else -1


class History(NamedTuple):
    """Holds as much of a request's output as `Reads` asks for."""

    counts: tuple[int, ...]  # of each token
    suffix: tuple[int, ...]
    length: int
    states: tuple[int, ...]  # of each grammar. A token that a state doesn't allow leaves it as it is.
    thought: Thought

    def after(self, token: int, reads: Reads, horizon: int) -> "History":
        """Return the history after one more token.

        No row is verified beyond `horizon` tokens, so counts that can pass 1 stop there.
        """
        counts = list(self.counts)
        if counts and counts[token] < reads.counts and (reads.counts == 1 or sum(counts) < horizon):
            counts[token] += 1
        return History(
            tuple(counts),
            (*self.suffix, token)[-reads.suffix :] if reads.suffix else (),
            min(self.length + 1, reads.length),
            tuple(rules[at].get(token, at) for rules, at in zip(reads.grammars, self.states, strict=True)),
            self.thought.after(token, reads),
        )

    def forces(self, kind: Parameters) -> int:
        """Return the token that must come next, or else -1."""
        if self.length < len(kind.forced_tokens):
            return kind.forced_tokens[self.length]
        return self.thought.forces(kind)

    def __str__(self) -> str:
        tokens = [token for token, count in enumerate(self.counts) for _ in range(count)]
        facts = {
            f"having generated {tokens}": tokens,
            f"with an output that ends in {list(self.suffix)}": self.suffix,
            f"with {self.length} or more generated": self.length,
            f"in state {' or '.join(map(str, self.states))} of the grammar": self.states,
            f"{self.thought.spent} or more tokens into a thought": self.thought.spent >= 0,
        }
        return "".join(f", {fact}" for fact, known in facts.items() if known)


class Histories(NamedTuple):
    """Gives the history that belongs to each context of a chain."""

    distinct: list[History]
    of_context: np.ndarray
    reads: Reads

    def table(self, entry: Callable[[History], Any]) -> np.ndarray:
        """Apply `entry` to each context's history, and return the results as [contexts, ...]."""
        return np.array([entry(history) for history in self.distinct])[self.of_context]


def histories_along(prompt: Sequence[int], reply: Sequence[int], tokens: int, reads: Reads) -> Histories:
    """Return the history before each token of one reply. The target has this many `tokens`."""
    thought = reduce(lambda thought, token: thought.after(token, reads), prompt, Thought())
    empty = History((0,) * tokens if reads.counts else (), (), 0, (0,) * len(reads.grammars), thought)
    after = partial(History.after, reads=reads, horizon=len(reply))
    return Histories(list(accumulate(reply[:-1], after, initial=empty)), np.arange(len(reply)), reads)


def with_history(chain: Chain, reads: Reads, horizon: int, prompt: int) -> tuple[Chain, Histories]:
    """Return a chain whose contexts are pairs of a context and a history, and the history of each."""
    contexts, tokens = chain.logits.shape
    counts, thought = (0,) * tokens if reads.counts else (), Thought().after(prompt, reads)
    empty = History(counts, (), 0, (0,) * len(reads.grammars), thought)
    if not any(reads):
        return chain, Histories([empty], np.zeros(contexts, dtype=int), reads)
    tallies = math.comb(horizon + tokens, horizon) if reads.counts > 1 else 2 ** (tokens * reads.counts)
    states = math.prod(map(len, reads.grammars)) * (1 if reads.counts > 1 else reads.length + 1)
    thoughts = (reads.thought + 2) * sum(map(len, reads.markers)) or 1
    if tallies * tokens**reads.suffix * states * thoughts * contexts * tokens > _MAX_CELLS:
        raise InputError(
            "with these sampling parameters the law depends on the output so far, in too many ways to list. "
            "Use a Markov target of about ten tokens or fewer, shorter bad words, or a shorter length.",
            code="input.too-many-histories",
        )
    histories, after = _automaton(empty, tokens, reads, horizon)
    successor = (after[:, None] * contexts + chain.successor).reshape(-1, tokens)
    # Version 1 of that format, which knew only this much history, also lists pairs that can't come up.
    kept = np.arange(len(successor)) if reads == Reads(counts=1) else reachable(successor, chain.first)
    history, context = np.divmod(kept, contexts)
    endings = list(map(str, histories))
    names = tuple(
        chain.names[c] + endings[h] for c, h in zip(context.tolist(), history.tolist(), strict=True)
    )
    first = int(np.searchsorted(kept, chain.first))
    paired = Chain(chain.logits[context], np.searchsorted(kept, successor[kept]), first, names)
    return paired, Histories(histories, history, reads)


@lru_cache(maxsize=64)
def _automaton(empty: History, tokens: int, reads: Reads, horizon: int) -> tuple[list[History], np.ndarray]:
    """Return every history, and the number of the one that follows it, [histories, tokens]."""
    following: dict[History, list[History]] = {}
    pending = [empty]
    while pending:
        if (history := pending.pop()) not in following:
            following[history] = [history.after(token, reads, horizon) for token in range(tokens)]
            pending += following[history]
    # Saved counts are indexed by context, so this order is part of their format.
    histories = sorted(following, key=lambda history: (history != empty, history.counts[::-1], *history[1:]))
    number = {history: index for index, history in enumerate(histories)}
    return histories, np.array([[number[then] for then in following[history]] for history in histories])


def reachable(successor: np.ndarray, first: int) -> np.ndarray:
    """Return the contexts that some sequence of tokens leads to, in ascending order."""
    seen, newest = np.zeros(len(successor), dtype=bool), np.array([first])
    while len(newest):
        seen[newest] = True
        newest = np.unique(successor[newest])
        newest = newest[~seen[newest]]
    return np.flatnonzero(seen)
