"""Plays rounds for the round loop, and keeps the random words of each, from kernels and from torch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from draftaudit.backends.tracing import Captured, Uniforms
from draftaudit.checks.paired.roles import Purpose
from draftaudit.checks.paired.torch_draws import TorchDraws
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import DraftedRound
from draftaudit.drivers.watchers import Player
from draftaudit.rounds import Requests


class Recorder:
    def __init__(self, player: Player, kernels: Captured, torch: TorchDraws | None, drafts: bool) -> None:
        self._player, self._kernels, self._torch, self._drafts = player, kernels, torch, drafts
        self._drafting: dict[str, Uniforms] = {}
        self._verifying: dict[str, Uniforms] = {}

    def words(self, purpose: Purpose) -> dict[str, Uniforms]:
        """Return, by site, what the last round drew while it drafted, or while it verified."""
        return self._drafting if purpose is Purpose.DRAFT else self._verifying

    def draft(self, requests: Requests) -> DraftedRound:
        self._drafting, self._verifying = {}, {}
        with self._watching() if self._drafts else nullcontext():
            drafted = self._player.draft(requests)
        self._drafting = self._take()
        return drafted

    def settle(self, drafted: DraftedRound) -> Committed:
        with self._watching():
            committed = self._player.settle(drafted)
        self._verifying = self._take()
        return committed

    def _watching(self) -> AbstractContextManager[None]:
        return self._torch.watching() if self._torch else nullcontext()

    def _take(self) -> dict[str, Uniforms]:
        drawn = self._kernels() | (self._torch.take() if self._torch else {})
        return {site: _stacked(calls) for site, calls in drawn.items()}


@contextmanager
def recording(
    loaded: LoadedCase, player: Player, columns: Callable[[str], int], torch: bool = True
) -> Iterator[Recorder]:
    """Record the words that `player` draws, keeping as many `columns` of each site as that function says.

    Without `torch`, only kernels are watched.
    """
    with loaded.backend.capturing(columns) as kernels:
        yield Recorder(player, kernels, TorchDraws(columns) if torch else None, loaded.case.engine_noise)


def _stacked(calls: list[Uniforms]) -> Uniforms:
    """Join a site's calls into one table of rows, as for a verifier that takes its requests one at a time."""
    first = calls[0]
    alike = [
        call.cells
        for call in calls
        if call[1:] == first[1:] and call.cells.shape[1:] == first.cells.shape[1:]
    ]
    return first._replace(cells=np.concatenate(alike)) if len(alike) > 1 else first
