"""Keeps a drafter's keys and values for the committed tokens."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from draftaudit.errors import InputError


class Context(NamedTuple):
    """Holds what a batch of requests attends to. Keys are already rotated, so the order of rows is free."""

    memory: Tensor  # [B, M, layers, 2, heads, head size]
    present: Tensor  # [B, M] bool
    length: Tensor  # [B]: rows committed so far, which is the anchor's position

    def positions(self, rows: int) -> Tensor:
        """Return the positions [B, rows] of a block, beginning with the anchor's."""
        return self.length[:, None] + torch.arange(rows, device=self.length.device)


class ContextEncoder(nn.Module):
    """Describes a drafter that turns the target's hidden states into keys and values."""

    def encode(self, features: Tensor, positions: Tensor) -> Tensor:
        """Turn hidden states [B, N, target layers * H] into memory [B, N, layers, 2, heads, size]."""
        raise NotImplementedError


class Cache:
    """Keeps a context for each slot. Drafting only reads it, so a rejected draft leaves nothing behind."""

    def __init__(self, drafter: ContextEncoder, slots: int, capacity: int, *, sliding: bool = False) -> None:
        """Make an empty cache. Past `capacity` rows, it forgets the oldest if `sliding`, and else raises."""
        self._drafter, self._capacity, self._sliding = drafter, capacity, sliding
        self._length = torch.zeros(slots, dtype=torch.int64, device=next(drafter.parameters()).device)
        self._memory: Tensor | None = None

    def clear(self, slots: Tensor) -> None:
        self._length[slots] = 0

    def commit(self, slots: Tensor, features: Tensor, counts: Tensor | None = None) -> None:
        """Append the first `counts` [B] rows, or all, of the target's hidden states [B, N, layers * H].

        First comes the prompt without its last token. After a round come the anchor and the accepted drafts.
        """
        rows = torch.arange(features.shape[1], device=slots.device)
        start = self._length[slots, None]
        end = start + (len(rows) if counts is None else counts.clamp(0, len(rows))[:, None])
        if not self._sliding and (end > self._capacity).any():
            raise InputError(
                f"{int(end.max())} rows don't fit a cache of {self._capacity}. Make a larger one."
            )
        positions = start + rows
        request, row = ((positions < end) & (positions >= end - self._capacity)).nonzero(as_tuple=True)
        kept = positions[request, row]
        memory = self._drafter.encode(features[request, row, None], kept[:, None])[:, 0]
        if self._memory is None:
            self._memory = memory.new_zeros(len(self._length), self._capacity, *memory.shape[1:])
        self._memory[slots[request], kept % self._capacity] = memory
        self._length[slots] = end[:, 0]

    def read(self, slots: Tensor) -> Context:
        if self._memory is None:
            raise InputError("the cache is empty. Commit the prompt's hidden states first.")
        length = self._length[slots]
        rows = torch.arange(min(int(length.max()), self._capacity), device=slots.device)
        return Context(self._memory[:, : len(rows)].index_select(0, slots), rows < length[:, None], length)
