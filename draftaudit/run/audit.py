"""Runs a plan: a few cases at a time, on workers that they share."""

import itertools
import random
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from draftaudit.cases.schema import Suite
from draftaudit.coverage.model import Coverage
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.messages import Machine
from draftaudit.execution.workers import Workers
from draftaudit.faults.baseline import KnownFailures
from draftaudit.omissions import Omission
from draftaudit.plan.fallback import is_misfit, plainest, through_the_loop
from draftaudit.plan.model import Plan, PlannedCase, save_plan
from draftaudit.plan.options import WHOLE, RunOptions
from draftaudit.plan.planner import make_plan, select_cases, with_named_scenarios
from draftaudit.plan.suites import validate_suite
from draftaudit.report.model import CaseResult, LeftOut, Report
from draftaudit.report.terminal import Listener
from draftaudit.run import folder, forecast, saved
from draftaudit.run.case_run import CaseRun
from draftaudit.run.changes import changed_first, reached_code
from draftaudit.run.coverage import CaseReach, coverage_of, save_coverage
from draftaudit.run.evidence import Evidence, Failure
from draftaudit.run.exploration import Exploration
from draftaudit.run.patches import unreached_patches
from draftaudit.run.paths import Turn, turns_of
from draftaudit.run.resume import as_it_was_counted, resumed
from draftaudit.run.verdict import assemble, outcome_of

Outcome = CaseResult | LeftOut | None
"""How a case ended. It is None for a shard's case, which has no verdict until the shards are merged."""


def audit(suite: Suite, options: RunOptions, workers: Workers, listener: Listener | None = None) -> Report:
    """Plan the suite, run the plan and return the report. Bad input raises `InputError` before any trial.

    The report of a shard has only the cases that couldn't run, since the rest await the other shards.
    """
    suite = with_named_scenarios(suite, options)
    validate_suite(suite, only=suite.cases and select_cases(suite, options))
    exploration = Exploration(suite, options) if options.explore else None
    baseline = KnownFailures(None if options.shard else options.baseline, options.out)
    if options.out:
        folder.make_folder(options.out, folder.COUNTS)
    with _executors(options, workers) as (executors, error):
        plan = changed_first(make_plan(suite, options, executors), *baseline.reached)
        run = _Run(plan, options, executors, listener or Listener(), baseline)
        outcomes = run.fail_all(error) if error else run.play_all(exploration)
    coverage = run.coverage(len(outcomes))
    if options.out and not error and len(outcomes) >= len(plan.cases):
        folder.unfinished(options.out).unlink(missing_ok=True)
    not_reached = [planned.case.name for planned in plan.cases[len(outcomes) :]]
    unexplored = exploration.omissions() if exploration else ()
    omissions = (*run.heading.omissions, *run.patches(outcomes), *unexplored)
    heading = run.heading.model_copy(update={"omissions": omissions})
    report = assemble(heading, outcomes, baseline, coverage, not_reached, plan.unselected)
    code = reached_code([case.name for case in report.cases], run.reached) if options.out else ()
    return report.model_copy(update={"reached": code})


class _Run:
    """Carries out one run of a plan."""

    def __init__(
        self,
        plan: Plan,
        options: RunOptions,
        executors: Executors,
        listener: Listener,
        baseline: KnownFailures,
    ) -> None:
        self._plan, self._options, self._executors = plan, options, executors
        self._listener, self._baseline = listener, baseline
        self._forecast: set[str] | None = set()  # the cases that have had one, until there is a warning
        self._ended: list[float] = []  # each ended case's seconds
        self._unsaved = False
        # An interrupted case saves its counts when its last chunk is back, wherever the caller is by then.
        self._out = options.out and options.out.absolute()
        self.reached: dict[str, CaseReach] = {}
        self.heading = saved.RunHeader(
            suite=plan.suite,
            alpha=plan.alpha,
            seed=plan.seed,
            cases=tuple(planned.case.name for planned in plan.cases) if options.shard else (),
            notes=plan.notes,
            omissions=(*plan.omissions, *self._cases_only_in_the_baseline()),
            versions=executors.machine.versions,
            device=executors.machine.device,
        )

    def fail_all(self, error: AuditError) -> list[Outcome]:
        """Give every case the same error, because the backend can't run here."""
        self._listener.note(str(error))
        runs = [self._open(number, planned, resume=False) for number, planned in enumerate(self._plan.cases)]
        for run in runs:
            run.evidence.error = Failure.of(error)
        return [run.result(with_causes=False) for run in runs]

    def play_all(self, exploration: Exploration | None) -> list[Outcome]:
        """Run the cases, and return their outcomes in order. With `--fail-fast` the list may end early."""
        executors, listener, cases = self._executors, self._listener, self._plan.cases
        at_once = (executors.cluster or executors.workers).capacity(executors.machine.backend)
        runs = [self._open(number, planned, self._options.resume) for number, planned in enumerate(cases)]
        self._save_plan()
        listener.started(len(runs), executors.machine.backend, executors.machine.device, at_once)
        for note in self._plan.notes:
            listener.note(note)
        # More cases than workers, so that none is idle while a case is judged or awaits its turn.
        threads = ThreadPoolExecutor(3 * at_once + 1)
        outcomes: list[Outcome] = []
        try:
            turns = turns_of(planned.case for planned in cases)
            futures = [threads.submit(self._play, *one) for one in zip(cases, runs, turns, strict=True)]
            del runs  # so that a finished case's tally is let go
            planned = ((one.case.name, future.result()) for one, future in zip(cases, futures, strict=True))
            for name, outcome in itertools.chain(
                planned, self._explored(exploration, outcomes, threads, at_once)
            ):
                outcomes.append(outcome)
                listener.finished(name, outcome)
                self._ended.append(outcome.seconds if isinstance(outcome, CaseResult) else 0)
                if self._options.fail_fast and isinstance(outcome, CaseResult) and outcome.contradicted:
                    break
        finally:
            executors.stopping.set()
            threads.shutdown(wait=False, cancel_futures=True)
        return outcomes

    def _explored(
        self,
        exploration: Exploration | None,
        earlier: list[Outcome],
        threads: ThreadPoolExecutor,
        at_once: int,
    ) -> Iterator[tuple[str, Outcome]]:
        """Yield the names and the outcomes of new scenarios, once the planned cases have given theirs."""
        if not exploration:
            return

        def start(planned: PlannedCase) -> Future:
            run = self._open(len(earlier), planned, resume=False)
            return threads.submit(self._play, planned, run, Turn(planned.case, None))

        self._listener.note(
            f"The plan is done. New scenarios follow for {self._options.explore:,.0f} seconds."
        )
        results = [outcome for outcome in earlier if isinstance(outcome, CaseResult)]
        for result in exploration.outcomes(results, start, self._executors.machine.backend, at_once):
            yield result.name, result

    def coverage(self, played: int) -> tuple[Coverage, ...]:
        """Return what the first `played` cases reached of each source."""
        cases = (planned.case for planned in self._plan.cases[:played])
        reached = (self.reached.get(case.name) for case in cases if case.expect == "pass")
        coverage = coverage_of(filter(None, reached), self._listener.note)
        if self._options.shard and self._options.out:
            try:
                save_coverage(self._options.out, coverage)
            except OSError as error:
                self._listener.note(f"Can't save the coverage in {self._options.out}: {error.strerror}.")
        return coverage

    def patches(self, outcomes: list[Outcome]) -> Iterator[Omission]:
        """Yield an omission for each patch that no case reached, unless a case shows that it matters."""
        ran = [outcome for outcome in outcomes if isinstance(outcome, CaseResult)]
        telling = {self.reached[one.name].verifier.patches for one in ran if one.failures}
        passed = ((one.name, self.reached[one.name]) for one in ran if one.verdict == "pass")
        return unreached_patches(pair for pair in passed if pair[1].verifier.patches not in telling)

    def _cases_only_in_the_baseline(self) -> Iterator[Omission]:
        names = {*self._plan.unselected, *(planned.case.name for planned in self._plan.cases)}
        if absent := tuple(name for name in self._baseline.cases if name not in names):
            what = f"This suite lacks {len(absent):,} of the baseline's cases, such as {absent[0]}."
            yield Omission(kind="case", cause="requested", what=what, cases=absent)

    def _save_plan(self) -> None:
        if not self._out:
            return
        try:
            folder.unfinished(self._out).touch()
            self.heading = self.heading.model_copy(update={"plan": save_plan(self._plan, self._out)})
        except OSError as error:
            self._listener.note(f"Can't save the plan in {self._out}: {error.strerror}.")

    def _open(self, number: int, planned: PlannedCase, resume: bool) -> CaseRun:
        """Make a case ready to run, with its saved counts if they are to be resumed."""
        if resume and self._options.out:
            planned = as_it_was_counted(planned, self._options.out, self._options.tolerance)
        dispatcher = Dispatcher(planned.case, self._executors, number)
        evidence = Evidence.none_yet(planned, self._options.shard or WHOLE)
        if resume and self._options.out:
            evidence = resumed(evidence, self._options.out, dispatcher, self._listener.note)
        return CaseRun(dispatcher, evidence, self._record)

    def _fallen_back(self, planned: PlannedCase, run: CaseRun) -> CaseRun:
        """Run the case through the engine's own loop, if its adapter didn't fit the source."""
        misfit, number = run.evidence.error, run.dispatcher.priority
        if not misfit or run.evidence.chunks or not is_misfit(misfit.code, misfit.facts):
            return run
        substitute = through_the_loop(planned, self._options.tolerance, misfit.message)
        # If the error comes from something that the loop leaves out, the loop would only hide it.
        if not substitute or Dispatcher(plainest(planned.case), self._executors, number).can_play():
            return run
        fallback = self._open(number, substitute, resume=False)
        fallback.gather()
        # An adapter that has loaded knows the engine's features, so then the engine doesn't lack this one.
        if fallback.evidence.left_out and misfit.facts.get("stage") != "load":
            return run
        return run if fallback.evidence.error and not fallback.evidence.chunks else fallback

    def _play(self, planned: PlannedCase, run: CaseRun, turn: Turn) -> Outcome:
        """Run one case to its outcome, on a thread of its own."""
        with turn.taken(run.evidence):
            run.gather(is_covered=turn.is_covered)
        run = self._fallen_back(planned, run)
        evidence = run.evidence
        self.reached[planned.case.name] = CaseReach.of(run.dispatcher.case.verifier, evidence)
        if self._options.shard and not (evidence.error or evidence.left_out):
            return None
        outcome = outcome_of(evidence, self._baseline)
        if isinstance(outcome, CaseResult) and self._options.diagnose:
            return run.diagnosed(outcome)
        return outcome

    def _warn_if_far(self, evidence: Evidence) -> None:
        name, seen = evidence.settings.name, self._forecast
        if seen is not None and name not in seen and forecast.can_forecast(evidence):
            seen.add(name)
            warning = forecast.warning(evidence, len(self._plan.cases) - len(self._ended), self._ended)
            if warning and self._forecast is not None:
                self._forecast = None
                self._listener.note(warning)

    def _record(self, evidence: Evidence) -> None:
        """Show a case's progress, and save its counts."""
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
                evidence.error = Failure(
                    f"{problem} Make room, and run again with --resume.", "error.unsaved"
                )
            elif not self._unsaved:
                self._unsaved = True
                self._listener.note(
                    f"{problem} The run goes on, and --resume would start from the last save."
                )


@contextmanager
def _executors(options: RunOptions, workers: Workers) -> Iterator[tuple[Executors, AuditError | None]]:
    """Yield the places that run jobs, and the error if the backend can't run there."""
    with ExitStack() as stack:
        cluster = None
        if options.ray:
            from draftaudit.execution.cluster import Cluster

            cluster = stack.enter_context(Cluster(options.ray, options.time_limit))
        try:
            machine, problem = (cluster or workers).describe(options.backend).result(), None
        except AuditError as error:
            machine, problem = Machine(options.backend, "", None, {}), error
        yield Executors(workers, cluster, machine, run=random.SystemRandom().getrandbits(64)), problem
