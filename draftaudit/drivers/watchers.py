"""Lets a check see every round of every chunk, by standing between the round loop and whoever plays it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from torch import Tensor

from draftaudit.drivers.batch import Committed
from draftaudit.drivers.round_loop import DraftedRound, RoundLoop
from draftaudit.drivers.tally import Tally
from draftaudit.rounds import Requests


class Player(Protocol):
    """Plays the two halves of a round, as a `RoundLoop` does."""

    def draft(self, requests: Requests) -> DraftedRound: ...

    def settle(self, drafted: DraftedRound) -> Committed: ...


class Watcher(Player, Protocol):
    """Observes rounds as it hands them on to another player. It must change nothing of what that does."""

    def tally(self, tokens: Tensor) -> Tally:
        """Return its tables and exhibits, once the chunk has ended with `tokens` [trials, length]."""


Watch = Callable[[RoundLoop, Player], AbstractContextManager[Watcher]]
"""Puts a watcher around a player, for the length of one chunk."""
