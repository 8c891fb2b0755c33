"""Puts a target on a device, to give raw logits for a batch of contexts and the law that they imply."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from draftaudit.cases.sampling import ORDER, with_tokens
from draftaudit.cases.schema import Case
from draftaudit.toy.law import OTHER, exact_law


def rows_of(table: Tensor, index: Tensor) -> Tensor:
    """Return `table[index]`, several times faster on a CPU."""
    return table.index_select(0, index.reshape(-1)).view(index.shape + table.shape[1:])


class Target:
    """Serves a toy's logits.

    Tokens are ids of the verifier's vocabulary, and symbols are columns of the law.
    """

    def __init__(self, case: Case, device: str, order: Sequence[str] = ORDER) -> None:
        self.chain, self.law = exact_law(case, order)
        self.device = device
        self.dtype: torch.dtype = getattr(torch, case.dtype)
        self.first = self.chain.first
        self.vocabulary = case.vocabulary_size
        rows = self.law.probabilities if self.law.unstopped is None else self.law.unstopped
        self.probabilities = torch.tensor(rows, device=device)
        """[kinds, contexts, symbols]: the p that a verifier should work out from each row of logits."""
        self.mix = tuple(with_tokens(kind, lambda token: int(self.law.ids[token])) for kind in case.mix)

        ids = self.law.ids[self.law.ids != OTHER]
        symbols = np.full(self.vocabulary, len(ids))
        symbols[ids] = np.arange(len(ids))
        self.ids = torch.tensor(ids, device=device)
        self._symbols = torch.tensor(symbols, device=device) if case.vocabulary else None
        self._logits = self.served(self.chain.logits[:, : len(ids)])
        self._successor = torch.tensor(self.chain.successor, device=device)
        self._first_order = bool((self.chain.successor == np.arange(len(self.law.ids))).all())

    def logits(self, context: Tensor) -> Tensor:
        """Return the raw logits [..., V] of these contexts."""
        return rows_of(self._logits, context)

    def follow(self, context: Tensor, tokens: Tensor) -> Tensor:
        """Return the context after one more token."""
        if self._first_order:
            return self.symbols(tokens)
        cell = torch.add(self.symbols(tokens), context, alpha=self._successor.shape[1])
        return rows_of(self._successor.view(-1), cell)

    def walk(self, context: Tensor, tokens: Tensor) -> Tensor:
        """Return the contexts [B, n + 1]: `context` [B], then the one after each of `tokens` [B, n]."""
        if self._first_order:
            return torch.cat([context[:, None], self.symbols(tokens)], dim=1)
        contexts = [context]
        for column in tokens.unbind(1):
            contexts.append(self.follow(contexts[-1], column))
        return torch.stack(contexts, dim=1)

    def branch(self, context: Tensor, tokens: Tensor, parents: Tensor) -> Tensor:
        """Walk a tree, in which node i + 1 holds token i and follows its parent in `parents` [B, n + 1]."""
        contexts = self.walk(context, tokens)
        for node in range(2, parents.shape[1]) if not self._first_order else ():
            before = contexts.gather(1, parents[:, node, None])[:, 0]
            contexts[:, node] = self.follow(before, tokens[:, node - 1])
        return contexts

    def symbols(self, tokens: Tensor) -> Tensor:
        return tokens if self._symbols is None else rows_of(self._symbols, tokens)

    def tokens(self, symbols: Tensor) -> Tensor:
        return symbols if self._symbols is None else rows_of(self.ids, symbols)

    def served(self, logits: np.ndarray) -> Tensor:
        """Spread a table of logits [rows, the toy's tokens] over the vocabulary, in the case's dtype."""
        table = torch.full((len(logits), self.vocabulary), -torch.inf, dtype=self.dtype, device=self.device)
        table[:, self.ids] = torch.tensor(logits, dtype=self.dtype, device=self.device)
        return table
