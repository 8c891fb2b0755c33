"""Runs a suite: a few cases at a time, on workers that they share."""

import os
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from draftaudit.audit import saved
from draftaudit.audit.case_run import CaseRun
from draftaudit.audit.evidence import Evidence, settings_of
from draftaudit.audit.options import WHOLE, RunOptions
from draftaudit.audit.resume import resumed
from draftaudit.audit.suites import select_cases, validate_suite
from draftaudit.audit.verdict import assemble, left_out
from draftaudit.cases.schema import Case, Suite
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.messages import Machine
from draftaudit.execution.workers import Workers
from draftaudit.report.model import CaseResult, LeftOut, Provenance, Report
from draftaudit.report.terminal import Listener


def audit(suite: Suite, options: RunOptions, workers: Workers, listener: Listener | None = None) -> Report:
    """Raises `InputError` before anything runs, or returns a report.

    The report of a shard has only the cases that couldn't run, since the rest await the other shards.
    """
    validate_suite(suite)
    cases = select_cases(suite, options)
    if options.out:
        make_folder(options.out, saved.FOLDER)
    with _executors(options, workers) as (executors, fault):
        run = _Run(suite, cases, options, executors, listener or Listener())
        outcomes = run.fail_all(fault) if fault else run.play_all()
        return assemble(run.heading, outcomes)


class _Run:
    def __init__(
        self, suite: Suite, cases: list[Case], options: RunOptions, executors: Executors, listener: Listener
    ) -> None:
        self._suite, self._cases, self._options, self._executors = suite, cases, options, executors
        self._listener = listener
        self._unsaved = False
        self.heading = saved.RunHeader(
            suite=str(suite.path),
            alpha=suite.alpha,
            seed=options.seed,
            cases=tuple(case.name for case in cases) if options.shard else (),
            notes=suite.notes,
            versions=executors.machine.versions,
            device=executors.machine.device,
        )

    def fail_all(self, fault: AuditError) -> list[CaseResult | LeftOut | None]:
        self._listener.note(str(fault))
        runs = [self._open(number, case, resume=False) for number, case in enumerate(self._cases)]
        for run in runs:
            run.evidence.error = str(fault)
        return [run.result(with_causes=False) for run in runs]

    def play_all(self) -> list[CaseResult | LeftOut | None]:
        executors, listener = self._executors, self._listener
        at_once = (executors.cluster or executors.workers).capacity(executors.machine.backend)
        runs = [self._open(number, case, self._options.resume) for number, case in enumerate(self._cases)]
        listener.started(self._suite, len(runs), executors.machine.backend, executors.machine.device, at_once)
        # More cases than workers, so that none is idle while a case is judged, fetched or studied.
        threads = ThreadPoolExecutor(at_once + 2)
        outcomes = []
        try:
            futures = [threads.submit(self._play, run) for run in runs]
            del runs  # so that a finished case's tally is let go
            for case, future in zip(self._cases, futures, strict=True):
                outcomes.append(future.result())
                listener.finished(case.name, outcomes[-1])
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return outcomes

    def _open(self, number: int, case: Case, resume: bool) -> CaseRun:
        options, spec = self._options, case.verifier
        dispatcher = Dispatcher(case, self._executors, number)
        unloaded = Provenance(label=spec.package or str(spec.path or spec.adapter), adapter=spec.adapter)
        settings = settings_of(case, self._suite, options, self._executors.machine.backend)
        evidence = Evidence(settings, unloaded, options.shard or WHOLE)
        if resume and options.out:
            evidence = resumed(evidence, options.out, dispatcher, self._listener.note)
        return CaseRun(dispatcher, evidence, self._record)

    def _play(self, run: CaseRun) -> CaseResult | LeftOut | None:
        run.gather()
        if self._options.shard and not run.evidence.error:
            return left_out(run.evidence)
        return left_out(run.evidence) or run.result(self._options.diagnose)

    def _record(self, evidence: Evidence) -> None:
        if evidence.plan:
            total = None if evidence.settings.stops_early else evidence.plan.trials // evidence.shard.of
            self._listener.progressed(evidence.settings.name, evidence.tally.trials, total)
        if not self._options.out:
            return
        path = saved.file_of(self._options.out, evidence.settings.name)
        try:
            saved.save(path, self.heading, evidence)
        except OSError as error:
            problem = f"Can't save counts in {path.parent}: {error.strerror}."
            if self._options.shard and evidence.finished:  # they are all that a shard yields
                evidence.error = f"{problem} Make room, and run again with --resume."
            elif not self._unsaved:
                self._unsaved = True
                self._listener.note(
                    f"{problem} The run goes on, and --resume would start from the last save."
                )


@contextmanager
def _executors(options: RunOptions, workers: Workers) -> Iterator[tuple[Executors, AuditError | None]]:
    """Where jobs go, and the reason if the backend can't run here."""
    with ExitStack() as stack:
        cluster = None
        if options.ray:
            from draftaudit.execution.cluster import Cluster

            cluster = stack.enter_context(Cluster(options.ray, options.time_limit))
        try:
            machine, fault = (cluster or workers).describe(options.backend).result(), None
        except AuditError as error:
            machine, fault = Machine(options.backend, "", None, {}), error
        yield Executors(workers, cluster, machine, run=random.SystemRandom().getrandbits(64)), fault


def make_folder(out: Path, inside: str = "") -> None:
    folder = out / inside
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "Permission denied")
    except OSError as error:
        raise InputError(f"Can't write to {out}: {error.strerror}. Choose another --out.") from None
