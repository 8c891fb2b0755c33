"""A case's jobs stay with the worker that has its kernels, unless that would leave another idle."""

import threading

import pytest

from draftaudit.execution import workers
from draftaudit.execution.workers import Job, Workers


class Numbered:
    """Stands in for a worker's process. A job waits at its barrier, if it has one, and gives our number."""

    def __init__(self, backend, number):
        self.number = number

    def run(self, job, limit):
        for barrier in job.arguments:
            barrier.wait(timeout=30)
        return self.number

    def start(self):
        pass

    stop = dismiss = start


@pytest.fixture
def together(monkeypatch):
    """Run a job of each of these cases at the same time, and return the workers that took them."""
    monkeypatch.setattr(workers, "_Worker", Numbered)
    with Workers(2) as pool:

        def run(*cases):
            barrier = threading.Barrier(len(cases))
            jobs = [pool.submit(Job("count", (barrier,), "native", priority=case)) for case in cases]
            return [job.result() for job in jobs]

        yield run


def test_a_case_keeps_its_worker(together):
    first, second = together(1, 2)
    assert first != second
    assert [together(case)[0] for case in (2, 2, 1, 2, 1, 1)] == [second, second, first, second, first, first]


def test_an_idle_worker_helps_with_anothers_case(together):
    assert sorted(together(1, 1)) == [0, 1]
