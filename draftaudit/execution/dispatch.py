"""Sends one case's jobs to the workers, and takes its chunks back in their order."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from draftaudit.cases.schema import Case
from draftaudit.checks.base import Study
from draftaudit.drivers.chunks import Chunk, ChunkPlan, plan_chunks
from draftaudit.errors import AuditError, Stopped
from draftaudit.execution.messages import CountedChunk, Machine, PackedCase, PlannedWatcher, PreparedCase
from draftaudit.execution.workers import Executor, Job
from draftaudit.verifiers.loading import driver_of

_PER_REQUEST_TOKENS = 512  # in a chunk: a few seconds, at 5 ms a call


@dataclass(frozen=True)
class Executors:
    """Holds the local workers, and the cluster if there is one, that do a run's jobs."""

    workers: Executor
    cluster: Executor | None  # takes over the counting, if there is one
    machine: Machine  # that counts the trials
    run: int
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when the run needs no more jobs. Its workers may go on to serve another run."""


class Dispatcher:
    """Submits the jobs of one case."""

    def __init__(self, case: Case, executors: Executors, priority: int) -> None:
        self.case, self.executors, self.priority = case, executors, priority
        # With a cluster, this machine may have no GPU of its own.
        self._near = "native" if executors.cluster else executors.machine.backend
        self._packed = PackedCase.of(case, executors.machine.backend, executors.run)
        self.has_played = False
        """Whether the verifier has answered a round of this case."""
        self._busy: list[tuple[float, float]] = []
        # Not `cached_property`, whose lock on Python 3.11 would make all cases wait for each other.
        self._prepared: PreparedCase | None = None
        self._per_request: bool | None = None
        self._shipped: PackedCase | None = None

    def submit(
        self, function: str, *arguments: object, backend: str | None = None, slow: bool = False
    ) -> Future:
        """Run a job on this machine, by default on the backend that counts."""
        if self.executors.stopping.is_set():
            raise Stopped
        packed = self._packed._replace(backend=backend or self._near)
        return self.executors.workers.submit(
            Job(function, (packed, *arguments), packed.backend, self.priority, slow)
        )

    def submit_counting(self, function: str, *arguments: object, slow: bool = False) -> Future:
        """Run a job where the trials are counted."""
        if not self.executors.cluster:
            return self.submit(function, *arguments, slow=slow)
        job = Job(function, (self._with_its_source(), *arguments), self._packed.backend, slow=slow)
        return self.executors.cluster.submit(job)

    def study(self, study: Study) -> Future:
        """Run a study, on the cluster if it needs a GPU. The future's result is an `Examined`."""
        arguments = ("examine", study.function, *study.arguments)
        slow = self.per_request or driver_of(self.case.verifier.adapter).patient
        if study.backend == "cuda":
            return self.submit_counting(*arguments, slow=slow)
        return self.submit(*arguments, backend=study.backend, slow=slow)

    @property
    def per_request(self) -> bool:
        """Whether the verifier is a user's function that takes its requests one at a time."""
        if not self.prepared.own_code or self.executors.machine.backend == "interpreter":
            return False
        if self._per_request is None:
            self._per_request = self.submit_counting(
                "study", "draftaudit.drivers.pace:is_per_request"
            ).result()
            self.has_played = True
        return self._per_request

    @property
    def prepared(self) -> PreparedCase:
        """What a worker found when it loaded the case, which is done once."""
        if self._prepared is None:
            self._prepared = self.submit("prepare", slow=True).result()
        return self._prepared

    def can_play(self) -> bool:
        """Return whether the case's first chunk runs without an error."""
        try:
            list(self.count([self.plan(seed=0).chunk(0)]))
        except AuditError:
            return False
        return True

    def plan(self, seed: int, backend: str | None = None) -> ChunkPlan:
        """Cut the case's trials into chunks that suit the verifier and the backend."""
        backend = backend or self.executors.machine.backend
        memory = self.executors.machine.gpu_bytes if backend == "cuda" else None
        if self.per_request:
            limit = max(1, _PER_REQUEST_TOKENS // self.case.length)
            return replace(plan_chunks(self.case, seed, limit=limit, gpu_bytes=memory), all_scored=True)
        return plan_chunks(self.case, seed, limit=self.prepared.chunk_limits[backend], gpu_bytes=memory)

    def count(
        self, chunks: Iterable[Chunk], collectors: Sequence[str] = (), watchers: Sequence[PlannedWatcher] = ()
    ) -> Iterator[CountedChunk]:
        """Yield the chunks' counts in order. Only a few are under way at once, to bound the memory."""
        ahead = 2 * (self.executors.cluster or self.executors.workers).capacity(
            self.executors.machine.backend
        )
        waiting, running = iter(chunks), deque[Future]()
        slow = driver_of(self.case.verifier.adapter).patient
        try:
            while True:
                for chunk in itertools.islice(waiting, ahead - len(running)):
                    running.append(self.submit_counting("count", chunk, collectors, watchers, slow=slow))
                    running[-1].add_done_callback(self._clock)
                if not running:
                    return
                counted = running[0].result()
                running.popleft()
                self.has_played = True
                yield counted
        finally:
            for future in running:
                future.cancel()

    @property
    def seconds(self) -> float:
        """The wall time during which at least one of its chunks was being simulated."""
        total = reached = 0.0
        for start, end in sorted(self._busy):
            total += max(0.0, end - max(start, reached))
            reached = max(reached, end)
        return total

    def _clock(self, future: Future) -> None:
        if not future.cancelled() and not future.exception():
            now = time.monotonic()
            self._busy.append((now - future.result().seconds, now))

    def _with_its_source(self) -> PackedCase:
        if self._shipped is None:
            self._shipped = self._packed._replace(shipped=self.submit("bundle", slow=True).result())
        return self._shipped
