"""Drives an engine that runs its own loop, in a process beside the worker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from draftaudit.backends import Backend
from draftaudit.cases.engine import EVENT, NO_SPECULATOR, OF_PROMPTS, EngineSpec
from draftaudit.cases.schema import Case
from draftaudit.drivers.base import Driver
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.coverage import in_the_loop
from draftaudit.drivers.events import events_of, verified
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.reach import Reach, combined
from draftaudit.drivers.replies import ReplyReader
from draftaudit.drivers.scoring import Collector
from draftaudit.drivers.shrunk_models import servable
from draftaudit.drivers.tally import UNIT, Breach, Tally
from draftaudit.drivers.variants import without_speculation
from draftaudit.drivers.workloads import workload_of
from draftaudit.errors import AuditError, ContractBreach
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import Replies, Reply, Workload
from draftaudit.verifiers.loading import LoadedEngine

_TRIALS = 2048  # in a chunk: seconds of work, so that a short case needs only one worker to boot
_COMPARED = 64  # greedy trials, with those of the engine that doesn't speculate


class EngineLoopDriver(Driver):
    shows = frozenset({"tokens", "keys", "traffic"})

    def __init__(self, case: Case, engine: LoadedEngine, backend: Backend) -> None:
        self._adapter: EngineLoopAdapter = engine.adapter
        case, substitutions = servable(self._adapter, case)
        self._case, self._spec = case, case.engine or EngineSpec()
        traits = self._adapter.describe(case)
        self.traits = replace(traits, omissions=(*traits.omissions, *substitutions))
        self.loaded = LoadedCase(case, engine, backend, device="cpu")
        engine.require(self.loaded.setup(case.group))

    def chunk_limit(self, backend: str) -> int:
        return _TRIALS

    def take_reach(self) -> Reach:
        adapter, taken = self._adapter, self._adapter.take_reached()
        return combined(in_the_loop(lines, adapter, adapter.sampling_code) for lines in taken)

    def play(self, chunk: Chunk, collectors: Sequence[Collector], *unused: object) -> tuple[Tally, Tensor]:
        case, reader = self._case, ReplyReader(self.loaded)
        speculates = self._spec.speculator != NO_SPECULATOR
        try:
            replies, served = self._serve(case, chunk)
        except ContractBreach as breach:
            located = Breach.of(breach, chunk.number, breach.file)
            return Tally(breach=located, cut_short=True), torch.empty(0, case.length, dtype=torch.int64)
        rounds, drafted, accepted = verified(replies)
        if not self.law:  # the `state` check judges such a case, with traffic of its own
            return Tally(chunk.trials, rounds, accepted), torch.empty(0, case.length, dtype=torch.int64)
        tokens = reader.tokens(replies, chunk.seed)
        if speculates and chunk.number == 0 and not all(kind.temperature for kind in case.mix):
            few = min(chunk.trials, _COMPARED * len(case.mix))
            reader.compare_greedy(replies, self._serve(without_speculation(case), chunk, few)[0])

        events = reader.events
        for reply in replies if self._spec.events else ():
            events.update(events_of(reply, served.steps, self._adapter.longest(case)))
        tables = {
            EVENT + event: np.array([events[event]]) for event in self._spec.events if event not in OF_PROMPTS
        }
        if speculates and self._spec.verifies:  # `law` then requires drafts, and some accepted
            tables["events"] = np.array([[drafted, accepted, 0, 0], [drafted, drafted, 0, 0], [0] * 4]) * UNIT
        if case.logprobs:
            tables["logprobs"] = (reader.logprobs(replies) * UNIT).round().long().numpy()
        found = reader.breach(chunk.number)
        return Tally(chunk.trials, rounds, accepted, tables=tables, breach=found), tokens

    def _serve(self, case: Case, chunk: Chunk, most: int | None = None) -> tuple[list[Reply], Replies]:
        """Serve the chunk's trials, or its first `most`, and return the replies in their order."""
        workload, trials = workload_of(case, chunk, self._adapter.uses_toys(case), most)
        served = self._ask(case, workload._replace(covers=self._adapter.traced_in(case)))
        if len(served.replies) != len(trials):
            raise AuditError(f"The engine gave {len(served.replies):,} replies to {len(trials):,} trials.")
        by_trial = dict(zip(trials, served.replies, strict=True))
        return [by_trial[trial] for trial in range(most or chunk.trials)], served

    def _ask(self, case: Case, workload: Workload) -> Replies:
        served = self._adapter.serve(case, workload)
        self.loaded.backend.launched |= served.kernels
        self.loaded.backend.build_seconds += served.overhead
        return served.replies
