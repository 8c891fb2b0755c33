"""Runs a suite: a few cases at a time, on workers that they share."""

import os
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from draftaudit.cases.schema import Case, Suite
from draftaudit.coverage.model import Coverage
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.messages import Machine
from draftaudit.execution.workers import Workers
from draftaudit.faults.baseline import KnownFailures
from draftaudit.plan.options import WHOLE, RunOptions
from draftaudit.plan.suites import select_cases, validate_suite
from draftaudit.report.model import CaseResult, LeftOut, Provenance, Report
from draftaudit.report.terminal import Listener
from draftaudit.run import folder, forecast, saved
from draftaudit.run.case_run import CaseRun
from draftaudit.run.coverage import CaseReach, coverage_of, save_coverage
from draftaudit.run.evidence import Evidence, settings_of
from draftaudit.run.resume import resumed
from draftaudit.run.verdict import assemble, outcome_of


def audit(suite: Suite, options: RunOptions, workers: Workers, listener: Listener | None = None) -> Report:
    """Raises `InputError` before anything runs, or returns a report.

    The report of a shard has only the cases that couldn't run, since the rest await the other shards.
    """
    validate_suite(suite)
    cases = select_cases(suite, options)
    baseline = KnownFailures(None if options.shard else options.baseline, options.out)
    if options.out:
        make_folder(options.out, folder.COUNTS)
    with _executors(options, workers) as (executors, fault):
        run = _Run(suite, cases, options, executors, listener or Listener(), baseline)
        outcomes = run.fail_all(fault) if fault else run.play_all()
    coverage = run.coverage(len(outcomes))
    if options.out and not fault and len(outcomes) == len(cases):
        folder.unfinished(options.out).unlink(missing_ok=True)
    skipped = (
        LeftOut(name=case.name, adapter=case.verifier.adapter, mode=case.mode, reason=reason)
        for case, reason in suite.skipped
    )
    not_reached = (case.name for case in cases[len(outcomes) :])
    return assemble(run.heading, (*outcomes, *skipped), baseline, coverage, not_reached)


class _Run:
    def __init__(
        self,
        suite: Suite,
        cases: list[Case],
        options: RunOptions,
        executors: Executors,
        listener: Listener,
        baseline: KnownFailures,
    ) -> None:
        self._suite, self._cases, self._options, self._executors = suite, cases, options, executors
        self._listener, self._baseline = listener, baseline
        self._forecast: set[str] | None = set()  # the cases that have had one, until there is a warning
        self._ended: list[float] = []  # each ended case's seconds
        absent = [name for name in baseline.cases if name not in suite.places]
        self._notes = (
            (f"This suite lacks {len(absent):,} of the baseline's cases, such as {absent[0]}.",)
            if absent
            else ()
        )
        self._unsaved = False
        # An interrupted case saves its counts when its last chunk is back, wherever the caller is by then.
        self._out = options.out and options.out.absolute()
        self._reached: dict[str, CaseReach] = {}
        self.heading = saved.RunHeader(
            suite=str(suite.path),
            alpha=suite.alpha,
            seed=options.seed,
            cases=tuple(case.name for case in cases) if options.shard else (),
            notes=(*suite.notes, *self._notes),
            doubts=suite.doubts,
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
        for note in self._notes:
            listener.note(note)
        # More cases than workers, so that none is idle while a case is judged, fetched or studied.
        threads = ThreadPoolExecutor(at_once + 2)
        outcomes = []
        try:
            futures = [threads.submit(self._play, *pair) for pair in zip(self._cases, runs, strict=True)]
            del runs  # so that a finished case's tally is let go
            for case, future in zip(self._cases, futures, strict=True):
                outcomes.append(outcome := future.result())
                listener.finished(case.name, outcome)
                self._ended.append(outcome.seconds if isinstance(outcome, CaseResult) else 0)
                if self._options.fail_fast and isinstance(outcome, CaseResult) and outcome.contradicted:
                    break
        finally:
            executors.stopping.set()
            threads.shutdown(wait=False, cancel_futures=True)
        return outcomes

    def coverage(self, played: int) -> tuple[Coverage, ...]:
        """Of the first `played` cases."""
        names = (case.name for case in self._cases[:played] if case.expect == "pass")
        coverage = coverage_of(filter(None, map(self._reached.get, names)), self._listener.note)
        if self._options.shard and self._options.out:
            try:
                save_coverage(self._options.out, coverage)
            except OSError as error:
                self._listener.note(f"Can't save the coverage in {self._options.out}: {error.strerror}.")
        return coverage

    def _open(self, number: int, case: Case, resume: bool) -> CaseRun:
        options, spec = self._options, case.verifier
        dispatcher = Dispatcher(case, self._executors, number)
        unloaded = Provenance(label=spec.package or str(spec.path or spec.adapter), adapter=spec.adapter)
        settings = settings_of(case, self._suite, options, self._executors.machine.backend)
        evidence = Evidence(settings, unloaded, options.shard or WHOLE)
        if resume and options.out:
            evidence = resumed(evidence, options.out, dispatcher, self._listener.note)
        return CaseRun(dispatcher, evidence, self._record)

    def _play(self, case: Case, run: CaseRun) -> CaseResult | LeftOut | None:
        run.gather()
        self._reached[case.name] = CaseReach(case.verifier, run.evidence.provenance, run.evidence.reach)
        if self._options.shard and not (run.evidence.error or run.evidence.left_out):
            return None
        outcome = outcome_of(run.evidence, self._baseline)
        return (
            run.diagnosed(outcome) if isinstance(outcome, CaseResult) and self._options.diagnose else outcome
        )

    def _warn_if_far(self, evidence: Evidence) -> None:
        name, seen = evidence.settings.name, self._forecast
        if seen is not None and name not in seen and forecast.can_forecast(evidence):
            seen.add(name)
            warning = forecast.warning(evidence, len(self._cases) - len(self._ended), self._ended)
            if warning and self._forecast is not None:
                self._forecast = None
                self._listener.note(warning)

    def _record(self, evidence: Evidence) -> None:
        if evidence.plan and not self._executors.stopping.is_set():
            self._warn_if_far(evidence)
            total = None if evidence.settings.stops_early else evidence.plan.trials // evidence.shard.of
            self._listener.progressed(evidence.settings.name, evidence.tally.trials, total)
        if not self._out:
            return
        path = saved.file_of(self._out, evidence.settings.name)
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
    made = out / inside
    try:
        made.mkdir(parents=True, exist_ok=True)
        if not os.access(made, os.W_OK):
            raise PermissionError(0, "Permission denied")
    except OSError as error:
        raise InputError(f"Can't write to {out}: {error.strerror}. Choose another --out.") from None
