"""Manages the worker processes.

Kernels run only in them, so a crash or a hang costs one case, not the run.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol, Self

from draftaudit import backends
from draftaudit.errors import AuditError, Stopped

TIME_LIMIT = 120.0
_WORKER_BYTES = 10**9
PATIENCE = 10  # times the time limit, to start a worker, fetch an engine or interpret a kernel


class Job(NamedTuple):
    """Describes a call of a function in `jobs.py`. It gives the name, since that module imports torch."""

    function: str
    arguments: tuple
    backend: str
    priority: int = 0  # its case's number. The lowest goes first
    slow: bool = False

    @property
    def patient(self) -> bool:
        return self.slow or self.backend == "interpreter"


class Executor(Protocol):
    def submit(self, job: Job) -> Future: ...

    def capacity(self, backend: str) -> int:
        """Return how many jobs it runs at once."""


class Workers:
    """Keeps a pool of processes for each backend, started as they are needed. Several runs may share it."""

    def __init__(self, count: int | None = None, time_limit: float = TIME_LIMIT) -> None:
        """Start no process yet. By default there will be a worker for each core, and one for the GPU."""
        self._count, self._time_limit = count, time_limit
        self._pools: dict[str, _Pool] = {}
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools.values():
            pool.close()

    def capacity(self, backend: str) -> int:
        return self._count or (1 if backend == "cuda" else usable_cores())

    def describe(self, backend: str) -> Future:
        """Ask a worker to describe its `Machine`. Starting one takes longer than reading a suite."""
        return self.submit(Job("machine", (backend,), "native" if backend == "auto" else backend, slow=True))

    def submit(self, job: Job) -> Future:
        with self._lock:
            if self._closed:
                raise Stopped
            if job.backend not in self._pools:
                self._pools[job.backend] = _Pool(job.backend, self.capacity(job.backend))
            return self._pools[job.backend].submit(job, self._time_limit * (PATIENCE if job.patient else 1))


class _Waiting(NamedTuple):
    job: Job
    limit: float
    future: Future


class _Pool:
    """Hands jobs to its workers. A case's jobs stay with one worker, unless another has nothing else to do.

    That worker has loaded the case's kernels already, and has booted its engine.
    """

    def __init__(self, backend: str, size: int) -> None:
        self._backend, self._size = backend, size
        self._changed = threading.Condition()
        self._waiting: list[_Waiting] = []
        self._owners: dict[int, _Worker] = {}  # by a job's priority, which is its case's number
        self._idle: set[_Worker] = set()
        self._workers: list[tuple[_Worker, threading.Thread]] = []
        self._closed = False

    def submit(self, job: Job, limit: float) -> Future:
        future: Future = Future()
        with self._changed:
            self._waiting.append(_Waiting(job, limit, future))
            if len(self._waiting) > len(self._idle) and len(self._workers) < self._size:
                worker = _Worker(self._backend, len(self._workers))
                thread = threading.Thread(target=self._serve, args=(worker,), daemon=True)
                self._workers.append((worker, thread))
                self._idle.add(worker)
                thread.start()
            self._changed.notify_all()
        return future

    def close(self) -> None:
        """End the workers. Every job that is waiting or running raises `Stopped`."""
        for worker, _ in self._workers:
            worker.dismiss()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for _, thread in self._workers:
            thread.join()

    def _serve(self, worker: "_Worker") -> None:
        with suppress(Exception, Stopped):  # the first job would meet the same fault, and report it
            worker.start()
        while waiting := self._next_for(worker):
            job, limit, future = waiting
            if future.set_running_or_notify_cancel():
                try:
                    answer = partial(future.set_result, worker.run(job, limit))
                except BaseException as error:
                    answer = partial(future.set_exception, error)
                with self._changed:  # before the answer, which brings the case's next job
                    self._idle.add(worker)
                answer()
        worker.stop()

    def _next_for(self, worker: "_Worker") -> _Waiting | None:
        """Wait for a job that suits the worker. Return None once the pool is closed, and has none left."""

        def owner(waiting: _Waiting) -> _Worker:
            return self._owners.get(waiting.job.priority, worker)

        def is_open(waiting: _Waiting) -> bool:
            return owner(waiting) is worker or owner(waiting) not in self._idle

        with self._changed:
            self._idle.add(worker)
            while not (jobs := list(filter(is_open, self._waiting))):
                if self._closed:
                    return None
                self._changed.wait()
            chosen = min(jobs, key=lambda waiting: (owner(waiting) is not worker, waiting.job.priority))
            self._waiting = [waiting for waiting in self._waiting if waiting is not chosen]
            self._owners.setdefault(chosen.job.priority, worker)
            self._idle.remove(worker)
            self._changed.notify_all()  # its other jobs are now open to all
            return chosen


class _Process(NamedTuple):
    popen: subprocess.Popen
    connection: Connection
    log: IO[bytes]  # a temporary file with all that it has printed


class _Worker:
    """Runs jobs in one process at a time. After a crash or a hang, the next job starts another."""

    def __init__(self, backend: str, number: int) -> None:
        self._backend, self._number = backend, number
        self._process: _Process | None = None
        self._lock = threading.Lock()
        self._dismissed = False

    def run(self, job: Job, limit: float) -> Any:
        try:
            connection = self._process.connection if self._process else self.start()
            connection.send((job.function, job.arguments))
            result, error, spoilt = _receive(connection, limit)
        except TimeoutError:
            self.stop()
            raise AuditError(
                f"The worker gave no answer within {limit:g} seconds, and was stopped. "
                "If the kernel is slow rather than stuck, raise --time-limit."
            ) from None
        except (EOFError, OSError) as lost:
            ending = self.stop() or f"couldn't start: {lost}"
            raise (Stopped() if self._dismissed else AuditError(f"The worker {ending}")) from None
        if spoilt:
            self.stop()
        if error:
            raise error
        return result

    def dismiss(self) -> None:
        """End the process. Any thread may call this."""
        with self._lock:
            self._dismissed = True
            self._kill()

    def stop(self) -> str | None:
        """End the process. Returns how it ended, with its last words."""
        with self._lock:
            if not self._process:
                return None
            self._kill()
            popen, connection, log = self._process
            self._process = None
        code = popen.wait()
        with popen, connection, log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 1000))
            words = log.read().decode(errors="replace").strip()
        ending = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        return f"{ending}. Its last output:\n{words}" if words else f"{ending}."

    def _kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.popen.pid, signal.SIGKILL)

    def start(self) -> Connection:
        # Triton and torch would each use every core, and the workers already do.
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        environment = os.environ | threads | backends.environment(self._backend)
        boot = f"import sys; sys.path[:] = {sys.path!r}; from draftaudit.execution.worker import main; main()"
        ours, theirs = socket.socketpair()
        with ours, theirs, self._lock:
            if self._dismissed:
                raise Stopped
            log = tempfile.TemporaryFile()  # noqa: SIM115
            popen = subprocess.Popen(
                [
                    sys.executable,
                    "-c",
                    boot,
                    *map(str, (theirs.fileno(), self._backend, self._number)),
                ],
                stdin=subprocess.PIPE,  # never written to: its end tells the worker that we are gone
                stdout=log,
                stderr=log,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the main process, which stops the workers itself
            )
            self._process = _Process(popen, Connection(ours.detach()), log)
        _receive(self._process.connection, PATIENCE * TIME_LIMIT)
        return self._process.connection


def _receive(connection: Connection, limit: float) -> Any:
    """Wait for a job's answer until the time limit. The clock stops while an engine is booting."""
    deadline = time.monotonic() + limit
    while connection.poll(min(deadline - time.monotonic(), 1e6)):
        if (message := pickle.loads(connection.recv_bytes())) is not True:
            return message
        stopped = time.monotonic()
        _receive(connection, PATIENCE * max(limit, TIME_LIMIT))
        deadline += time.monotonic() - stopped
    raise TimeoutError


def usable_cores() -> int:
    """Return how many workers fit in this process's cores and memory, and in its container's limits."""
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # no such file, or no limit in it
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, round(int(quota) / int(period)))
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(1, min(cores, memory // _WORKER_BYTES))
