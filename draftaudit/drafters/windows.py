"""DSpark's schedulers as a window policy for the round loop."""

import numpy as np
import torch
from torch import Tensor

from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.drafters.dspark import schedule
from draftaudit.errors import InputError
from draftaudit.rounds import Drafts, Requests, Window


class Scheduled:
    def __init__(self, spec: ScheduledWindow, ids: np.ndarray, slots: int, device: str) -> None:
        """`ids` holds the id that each of the toy's tokens has in the verifier's vocabulary."""
        self._spec = spec
        rows = range(1, spec.group * (spec.max + 1) + 1)
        speeds = spec.speeds or [1 / (1 + count / (4 * spec.group)) for count in rows]
        self._speeds = torch.tensor(speeds, dtype=torch.float64, device=device)
        self._ids = torch.tensor(ids, device=device)
        self._table = None
        if spec.confidence:
            table = np.stack([np.broadcast_to(row, len(ids)) for row in spec.confidence])
            self._table = torch.tensor(table, dtype=torch.float32, device=device)
        # One place more than the lag, so that a round that is played again finds the same old confidences.
        self._past = torch.ones(slots, spec.lag + 1, spec.max, device=device)

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        depth = self._depth(requests, self._confidence(requests, drafts))
        full = torch.full_like(depth, self._spec.max)
        if self._spec.capped:
            return Window(full, full, depth)
        return Window(full if self._spec.dead_rows else depth, depth)

    def _confidence(self, requests: Requests, drafts: Drafts) -> Tensor:
        """[B, K]"""
        if self._table is not None:
            previous = torch.cat([requests.last[:, None], drafts.tokens[:, :-1]], dim=1)
            own = torch.searchsorted(self._ids, previous).clamp(max=len(self._ids) - 1)
            return self._table.T.gather(0, own)
        if drafts.confidence is None:
            raise InputError(
                "the window reads the drafts' confidences, and the proposal gave none. "
                "Return them with the drafts, or give the window a 'confidence' table."
            )
        return drafts.confidence.float()

    def _depth(self, requests: Requests, confidence: Tensor) -> Tensor:
        spec = self._spec
        if spec.kind == "threshold":
            return schedule.threshold(confidence, spec.threshold)
        groups, group = (requests.trial // spec.group).unique(return_inverse=True)
        seat = group, requests.trial % spec.group

        def seated(values: Tensor) -> Tensor:
            return values.new_zeros(len(groups), spec.group, *values.shape[1:]).index_put_(seat, values)

        present = seated(torch.ones_like(group, dtype=torch.bool))
        if spec.kind == "early-stop":
            return schedule.early_stop(seated(confidence), self._speeds, present)[seat]
        forecast = confidence if spec.kind == "look-ahead" else self._lagged(requests, confidence)
        return schedule.budgeted(seated(confidence), seated(forecast), self._speeds, present)[seat]

    def _lagged(self, requests: Requests, confidence: Tensor) -> Tensor:
        """The confidences of `lag` rounds ago, or ones for a request that is too new to have them."""
        lag, age = self._spec.lag, requests.age
        self._past[requests.slot, age % (lag + 1)] = confidence
        return self._past[requests.slot, (age - lag) % (lag + 1)].where(age[:, None] >= lag, 1)
