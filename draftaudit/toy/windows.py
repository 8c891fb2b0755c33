"""Window policies that never look at the drafts."""

import numpy as np
import torch

from draftaudit.cases.windows import VaryingWindow
from draftaudit.rounds import Drafts, Requests, Window

_HISTORIES = 256


class Fixed:
    def __init__(self, size: int) -> None:
        self._size = size

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        rows = torch.full_like(requests.slot, self._size)
        return Window(rows, rows)


class Varying:
    """Looks the window up by the number of tokens committed and the last of them."""

    def __init__(self, spec: VaryingWindow, device: str) -> None:
        # Irrational strides spread even the first few histories evenly over all the pairs allowed.
        history = np.arange(_HISTORIES)
        rows = spec.max - (history * 0.618034 % 1 * (spec.max - spec.min + 1)).astype(np.int64)
        short = spec.min + ((0.5 + history * 0.414214) % 1 * (rows - spec.min + 1)).astype(np.int64)
        if spec.capped:
            tables = [np.full_like(rows, spec.max)] * 2 + [rows]
        else:
            tables = [rows, short if spec.dead_rows else rows]
        self._tables = [torch.tensor(table, device=device) for table in tables]

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        history = torch.add(requests.last, requests.generated, alpha=3).bitwise_and_(_HISTORIES - 1)
        return Window(*(table.index_select(0, history) for table in self._tables))
