"""Defines the ways to get a chunk of trials out of an engine. What each shows decides which checks apply."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from draftaudit.backends import Backend
from draftaudit.cases.schema import Case
from draftaudit.drivers.batch import Committed, trial_seeds
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.coverage import take_kernels_reach
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.logprobs import compare
from draftaudit.drivers.reach import Reach
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.scoring import Collector, Scorer, count_tokens
from draftaudit.drivers.tally import UNIT, Tally, View
from draftaudit.drivers.watchers import Player, Watch
from draftaudit.errors import GAVE_UP, AuditError, Unsupported
from draftaudit.rounds import Requests
from draftaudit.toy.law import Law
from draftaudit.verifiers.loading import LoadedEngine
from draftaudit.verifiers.protocol import Generated
from draftaudit.verifiers.traits import Traits

# Trials in a chunk, where each takes milliseconds or more.
_INTERPRETED, _SLOW, _FROM_OUTSIDE = 16, 1024, 128


class Driver(ABC):
    shows: ClassVar[frozenset[View]]
    loaded: LoadedCase
    traits: Traits

    @property
    def law(self) -> Law | None:
        """The exact law of the case's trials, if it has one."""
        return None if self.loaded.case.is_shrunk else self.loaded.target.law

    @abstractmethod
    def chunk_limit(self, backend: str) -> int | None:
        """Return the most trials that a chunk should have on that backend, or None if they aren't slow."""

    @abstractmethod
    def play(
        self, chunk: Chunk, collectors: Sequence[Collector], watches: Sequence[Watch] = ()
    ) -> tuple[Tally, Tensor]:
        """Play a chunk, and return the counts of its rounds and each trial's tokens, [trials, length]."""

    def take_reach(self) -> Reach:
        """Return the lines of the engine that have run since the last call."""
        return take_kernels_reach(self.loaded)

    def count(
        self, chunk: Chunk, collectors: Sequence[Collector] = (), watches: Sequence[Watch] = ()
    ) -> Tally:
        tally, tokens = self.play(chunk, collectors, watches)
        return (
            tally.including(count_tokens(tokens, self.loaded.target, self.loaded.layout))
            if self.law
            else tally
        )


class RoundLoopDriver(Driver):
    """Calls the engine's verifier from draftaudit's own round loop."""

    shows = frozenset({"tokens", "keys", "rounds"})

    def __init__(self, case: Case, engine: LoadedEngine, backend: Backend) -> None:
        _refuse_engine_key(case, engine)
        self.loaded = LoadedCase(case, engine, backend)
        with backend.running():
            self.traits = engine.start(self.loaded.setup(case.group)).traits
        self.loaded.proposal(case.group)  # a drafter may have to be fitted, which is no chunk's time

    def chunk_limit(self, backend: str) -> int | None:
        return _INTERPRETED if backend == "interpreter" else _SLOW if self.traits.slow else None

    def play(
        self, chunk: Chunk, collectors: Sequence[Collector], watches: Sequence[Watch] = ()
    ) -> tuple[Tally, Tensor]:
        loop = RoundLoop(self.loaded, chunk)
        player: Player = loop
        watchers, played = [], False

        def step(requests: Requests) -> Committed:
            nonlocal played
            committed = scorer.step(requests) if scorer else player.settle(player.draft(requests))
            played = True
            return committed

        with playing_on(lambda: played), ExitStack() as stack:
            for watch in watches:
                player = watcher = stack.enter_context(watch(loop, player))
                watchers.append(watcher)
            scorer = Scorer(loop, collectors, player) if chunk.scored else None
            tally, tokens = loop.play(step)
        if tally.cut_short:
            return tally, tokens
        if scorer:
            tally = replace(tally, scored_rounds=tally.rounds, tables=scorer.tables)
        return sum((watcher.tally(tokens) for watcher in watchers), tally), tokens


class OutsideDriver(Driver):
    """Asks for whole trials from an engine that runs its own rounds, as a server does."""

    shows = frozenset({"tokens"})

    def __init__(self, case: Case, engine: LoadedEngine, backend: Backend) -> None:
        _refuse_engine_key(case, engine)
        self.loaded = LoadedCase(case, engine, backend, device="cpu")
        engine.require(self.loaded.setup(case.group))
        self.traits = engine.adapter.describe(case)

    def chunk_limit(self, backend: str) -> int:
        return _FROM_OUTSIDE

    def play(
        self, chunk: Chunk, collectors: Sequence[Collector], watches: Sequence[Watch] = ()
    ) -> tuple[Tally, Tensor]:
        case, noise = self.loaded.case, torch.Generator().manual_seed(chunk.seed)
        seeds = trial_seeds(case, chunk.first + torch.arange(chunk.trials), noise)
        generated = Generated(*self.loaded.engine.adapter.generate(case, seeds.tolist()))
        tokens, drafted, accepted, rounds, logprobs = generated
        if (
            tokens.shape != (chunk.trials, case.length)
            or tokens.min() < 0
            or tokens.max() >= case.vocabulary_size
        ):
            raise AuditError(f"The engine didn't give {case.length} tokens of the toy for each trial.")
        # Its rounds can't be seen, but it can be required to have verified and accepted drafts.
        events = np.array([[drafted, accepted, 0, 0], [drafted, drafted, 0, 0], [0] * 4]) * UNIT
        tables = {"events": events}
        if logprobs:  # each reply is judged as one long round
            trials = torch.arange(chunk.trials)
            first, lengths = (torch.full_like(trials, n) for n in (self.loaded.target.law.first, case.length))
            sums = compare(self.loaded, trials, first, tokens, lengths, logprobs)
            tables["logprobs"] = (sums * UNIT).round().long().numpy()
        return Tally(chunk.trials, rounds or 0, accepted, tables=tables), tokens


@contextmanager
def playing_on(has_played: Callable[[], bool]) -> Iterator[None]:
    """Turn `Unsupported` into an error once a round has been played.

    A verifier may decline only before that.
    """
    try:
        yield
    except Unsupported as error:
        if has_played():
            raise AuditError(f"{GAVE_UP}: {error}") from error
        raise


def open_driver(case: Case, engine: LoadedEngine, backend: Backend) -> Driver:
    """Return the driver that the engine's adapter declares. Raise `Unsupported` if it can't play the case."""
    return pkgutil.resolve_name(engine.adapter.driver.implemented_by)(case, engine, backend)


def _refuse_engine_key(case: Case, engine: LoadedEngine) -> None:
    if case.engine:
        raise Unsupported(
            f"The adapter {engine.name} doesn't run an engine's own loop, so it takes no `engine`"
        )
