"""Runs jobs as Ray tasks. A task carries all that it needs, so Ray can run it again wherever it likes."""

import faulthandler
import logging
import os
import sys
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, Self

from draftaudit import backends
from draftaudit.errors import AuditError, InputError, Stopped
from draftaudit.execution.workers import PATIENCE, Job

_RETRIES = 3


class Cluster:
    """Sends jobs to a Ray cluster."""

    def __init__(self, address: str, time_limit: float) -> None:
        try:
            import ray
        except ImportError:
            raise InputError("--ray needs Ray. Install it with `pip install 'draftaudit[ray]'`.") from None
        self._ray, self._time_limit = ray, time_limit
        self._running: set[Future] = set()
        self._closed = False
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise InputError(f"Can't reach a Ray cluster at {address}: {error}") from None
        # A fault can spoil a GPU's context, so its worker must end. `.options()` can't ask Ray for that.
        self._on_cpu, self._on_gpu = ray.remote(_run), ray.remote(num_gpus=1, max_calls=1)(_run)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closed = True
        for future in list(self._running):
            with suppress(InvalidStateError):
                future.set_exception(Stopped())
        self._ray.shutdown()

    def describe(self, backend: str) -> Future:
        """Ask a node for its `Machine`. The backend `auto` means the cluster's GPUs, if it has any."""
        has_gpus = "GPU" in self._ray.cluster_resources()
        if backend == "cuda" and not has_gpus:
            raise AuditError("The Ray cluster has no GPU. Add one, or pass `--backend native`.")
        backend = backend if backend != "auto" else "cuda" if has_gpus else "native"
        return self.submit(Job("machine", (backend,), backend, slow=True))

    def capacity(self, backend: str) -> int:
        return max(1, int(self._ray.cluster_resources().get("GPU" if backend == "cuda" else "CPU", 1)))

    def submit(self, job: Job) -> Future:
        if self._closed:
            raise Stopped
        task = (self._on_gpu if job.backend == "cuda" else self._on_cpu).options(
            max_retries=_RETRIES,
            runtime_env={"env_vars": backends.environment(job.backend)},
        )
        limit = self._time_limit * (PATIENCE if job.patient else 1)
        future: Future = Future()
        self._running.add(future)
        task.remote(job, limit).future().add_done_callback(lambda answer: self._deliver(answer, future))
        return future

    def _deliver(self, answer: Future, future: Future) -> None:
        self._running.discard(future)
        with suppress(InvalidStateError):  # it was cancelled meanwhile
            if lost := answer.exception():
                tries = f"Ray couldn't finish a chunk in {_RETRIES + 1} tries; the kernel may crash or hang"
                future.set_exception(AuditError(f"{tries}: {lost}"))
            elif isinstance(result := answer.result(), AuditError):
                future.set_exception(result)
            else:
                future.set_result(result)


def _run(job: Job, limit: float) -> Any:
    """Run a job on a node. One that overruns its limit ends its process, as nothing else stops a kernel."""
    from draftaudit.execution import jobs

    jobs.settle_in(job.backend, 0)
    faulthandler.dump_traceback_later(limit, exit=True, file=sys.__stderr__ or 2)
    try:
        return jobs.call(job.function, job.arguments)
    except AuditError as error:
        return error
    finally:
        faulthandler.cancel_dump_traceback_later()
