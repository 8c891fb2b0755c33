"""Keeps a toy's tables on the GPU, at addresses that never change, as a model keeps its weights.

So a CUDA graph that was captured at the boot serves every workload, whatever the size of its tables.
"""

import numpy as np
import torch
from torch import Tensor

from draftaudit.backends.graphs import as_one_kernel
from draftaudit.cases import limits
from draftaudit.loop import toy


class ResidentTables:
    """Gives the logits that `toy.ToyTables` gives, and reads no value on the host."""

    def __init__(self, device: str) -> None:
        self._target, self._draft = _Table(device), _Table(device)
        self.load(toy.ToyTables(np.zeros((1, 8)), np.zeros((1, 8))))  # for the engine's warm-up

    def load(self, tables: toy.ToyTables) -> None:
        self._target.load(tables.target)
        self._draft.load(tables.draft)

    @as_one_kernel
    def target_logits(self, hidden: Tensor, size: int) -> Tensor:
        """Return logits [T, size] for hidden states [T, FEATURES or more]."""
        toy.announce("target logits")
        is_alarm = torch.arange(size, device=hidden.device) == toy.alarm(size)
        alarming = hidden.new_full((size,), -torch.inf).masked_fill(is_alarm, 0)
        return torch.where(hidden[:, toy.FEATURES - 1, None] != 0, alarming, self._target.rows(hidden, size))

    @as_one_kernel
    def draft_logits(self, hidden: Tensor, size: int) -> Tensor:
        toy.announce("draft logits")
        return self._draft.rows(hidden, size)


class _Table:
    def __init__(self, device: str) -> None:
        self._logits = torch.zeros(limits.TABLE, dtype=torch.float64, device=device)
        self._sizes = torch.zeros(2 + toy.ORDER, dtype=torch.int64, device=device)

    @torch.inference_mode()
    def load(self, table: np.ndarray) -> None:
        contexts, tokens = table.shape
        self._logits[: table.size].copy_(torch.from_numpy(table).flatten())
        self._sizes.copy_(torch.tensor([contexts, tokens, *(tokens**power for power in range(toy.ORDER))]))

    def rows(self, hidden: Tensor, size: int) -> Tensor:
        contexts, tokens, digits = self._sizes[:1], self._sizes[1:2], self._sizes[2:]
        context = (hidden[:, : toy.ORDER].long() * digits).sum(1, keepdim=True) % contexts
        ids = torch.arange(size, device=hidden.device)
        rows = self._logits.take(context * tokens + ids.minimum(tokens - 1))
        return rows.to(hidden.dtype).masked_fill(ids >= tokens, -torch.inf)
