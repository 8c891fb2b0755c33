"""Makes the plan of a run from a suite and the run's flags. Every command gets its cases from here."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from draftaudit.cases.fields import same_name
from draftaudit.cases.parsing.mistakes import shown, unknown
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.recorded import RecordedTarget
from draftaudit.cases.schema import Case, Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import InputError, SourceError
from draftaudit.execution.dispatch import Executors
from draftaudit.omissions import Omission, gravest_first
from draftaudit.plan import sizing
from draftaudit.plan.adapting import Fitter
from draftaudit.plan.autotuning import with_each_configuration
from draftaudit.plan.fingerprints import fingerprint
from draftaudit.plan.model import Plan, PlannedCase, ResolvedSource
from draftaudit.plan.options import RunOptions
from draftaudit.plan.scenarios import drawn, named_scenarios
from draftaudit.verifiers.loading import at_commits, driver_of

REPEAT_FOLDER = "reports/repeat"
"""The `--out` of the command that repeats a case, so that it never replaces the report of a whole run."""


def make_plan(suite: Suite, options: RunOptions, executors: Executors) -> Plan:
    """Return the plan. A selected case has the trials, seeds and alpha that it has in the whole suite."""
    sized = without_unsuited_cases(suite, options)
    selected = select_cases(sized, options)
    resolved, unreachable = _resolved(selected, suite.commits)
    is_slow = sizing.slowness(suite, executors)
    keeps_sizes = options.full or options.trials is not None or options.tolerance is not None
    fitter, cases = Fitter(executors), []
    for case in map(drawn, selected):
        fitted, omissions = fitter.fitted(changed(case, verifier=resolved[case.verifier]))
        case = changed(fitted, verifier=case.verifier)
        if not keeps_sizes and case.name in suite.battery and is_slow(case.verifier):
            case, omissions = sizing.loosened(case), (*omissions, sizing.FEWER_TRIALS)
        # The fingerprint is of the branch's name: a commit that leaves the loaded files alone can be resumed.
        planned = plan_case(case, sized, options, executors.machine.backend)
        at_its_commit = changed(case, verifier=resolved[case.verifier])
        cases.append(planned.model_copy(update={"case": at_its_commit, "omissions": omissions}))
    names = {case.name for case in selected}
    return Plan(
        suite=str(suite.path),
        alpha=suite.alpha,
        seed=options.seed,
        sources={
            _source_name(written): ResolvedSource(package=found.package, path=found.path, plugin=found.plugin)
            for written, found in resolved.items()
        },
        cases=tuple(with_each_configuration(cases, executors)),
        unselected=tuple(case.name for case in suite.cases if case.name not in names),
        omissions=gravest_first((*_omissions(sized, options, selected), *unreachable)),
        notes=suite.notes,
    )


def plan_case(case: Case, suite: Suite, options: RunOptions, backend: str) -> PlannedCase:
    """Plan one case of the suite, just as it is given."""
    is_recorded = isinstance(case.target, RecordedTarget)
    return PlannedCase(
        case=case,
        place=suite.places[case.name],
        fingerprint=fingerprint(case),
        seed=options.seed,
        alpha=suite.alpha / len(suite.cases),
        driver=driver_of(case.verifier.adapter).name,
        reference="teacher-forced" if case.is_shrunk else "recorded-rows" if is_recorded else "exact-law",
        device=backend,
        rerun=_rerun(case.name, suite, options),
    )


def with_named_scenarios(suite: Suite, options: RunOptions) -> Suite:
    """Add the scenarios that `--case` names and the suite lacks, so that an explored one can be repeated."""
    for case, template in list(named_scenarios(suite, options.cases)):
        extra = suite.extra | {case.name} if template.name in suite.extra else suite.extra
        places = suite.places | {case.name: suite.places[template.name]}
        suite = replace(suite, cases=(*suite.cases, case), places=places, extra=extra)
    return suite


def select_cases(suite: Suite, options: RunOptions) -> list[Case]:
    """Return the cases that `--case`, `-k` and `--quick` select, with the sizes that the flags set."""
    names = {same_name(case.name) for case in suite.cases}
    for name in options.cases:
        if same_name(name) not in names:
            advice = unknown("case", name, [case.name for case in suite.cases])
            raise InputError(f"{suite.path}: {advice}", code="input.unknown-case", case=name)
    cases = [imposed(case, options) for case in suite.cases if _is_selected(case.name, options)]
    if not cases:
        raise InputError(
            f"{suite.path}: no {'selected case' if options.cases else 'case'} has "
            f"{' or '.join(map(shown, options.matching))} in its name. `draftaudit validate` lists them.",
            code="input.nothing-selected",
        )
    if options.quick and not (cases := [case for case in cases if case.quick]):
        raise InputError(
            f"{suite.path}: no selected case has `quick: true`. Leave out --quick.",
            code="input.nothing-selected",
        )
    for case in cases:
        if options.shard and case.trials == "auto":
            raise InputError(
                f"{suite.places[case.name]}: case {shown(case.name)} has `trials: auto`, and a shard can't "
                "know when to stop. Give it a number of trials, or pass --trials.",
                code="input.open-ended-shard",
            )
    return cases


def imposed(case: Case, options: RunOptions) -> Case:
    """Return the case with `--trials`, `--tolerance` and `--full` applied."""
    flags = {"trials": options.trials, "tolerance": options.tolerance}
    changes: dict[str, object] = {key: value for key, value in flags.items() if value is not None}
    if options.full or options.tolerance:
        changes["paired_tolerance"] = None
    if options.full:
        changes["studies"] = "always"
    return changed(case, **changes)


def _resolved(
    cases: Sequence[Case], commits: dict[str, str]
) -> tuple[dict[VerifierSpec, VerifierSpec], list[Omission]]:
    """Name each verifier's git sources by commit. A repository that can't be reached gives an omission."""
    resolved, unreachable = {}, []
    for verifier in dict.fromkeys(case.verifier for case in cases):
        try:
            resolved[verifier] = at_commits(verifier, commits)
        except SourceError as error:
            resolved[verifier] = verifier
            unreachable.append(Omission(kind="verifier", cause="failed", what=str(error)))
    return resolved, unreachable


def _source_name(verifier: VerifierSpec) -> str:
    name = verifier.package or str(verifier.path or verifier.adapter)
    return f"{name} with {verifier.plugin}" if verifier.plugin else name


def _is_selected(name: str, options: RunOptions) -> bool:
    name = same_name(name)
    if options.cases and name not in map(same_name, options.cases):
        return False
    return not options.matching or any(same_name(part) in name for part in options.matching)


def without_unsuited_cases(suite: Suite, options: RunOptions) -> Suite:
    """Take out the extra cases if a flag doesn't suit them, unless the user asks for those very cases."""
    selected = [case.name for case in suite.cases if _is_selected(case.name, options)]
    extra = tuple(name for name in selected if name in suite.extra)
    asked_for = options.engine or (extra and (options.cases or len(extra) == len(selected)))
    if asked_for or not (reason := _reason_against_extra_cases(options)):
        return suite
    omission = Omission(
        kind="loop",
        cause="requested",
        what=f"The engine's own loop didn't run, because {reason}.",
        remedy="--engine runs the loop all the same.",
        cases=extra,
    )
    cases = tuple(case for case in suite.cases if case.name not in suite.extra)
    return replace(suite, cases=cases, omissions=(*suite.omissions, omission) if extra else suite.omissions)


def _reason_against_extra_cases(options: RunOptions) -> str | None:
    """Say which flag doesn't suit a loop, which is a thousand times slower and must run on this machine."""
    for flag in ("trials", "tolerance", "ray"):
        if getattr(options, flag) is not None:
            return f"--{flag} is meant for the kernels' cases"
    return "it needs the native backend" if options.backend == "interpreter" else None


def _omissions(suite: Suite, options: RunOptions, selected: Sequence[Case]) -> Iterator[Omission]:
    """Yield the suite's omissions that bear on the selected cases."""
    for omission in suite.omissions:
        cases = tuple(name for name in omission.cases if _is_selected(name, options))
        if cases or not omission.cases or omission.cause == "failed":
            yield omission.model_copy(update={"cases": cases})
    if options.quick:
        what = f"This was the quick check, which runs {len(selected):,} of the {len(suite.cases):,} cases."
        yield Omission(kind="case", cause="requested", what=what, remedy="Without --quick, all of them run.")
    has_probes = any(case.probes for case in suite.cases if case.name in suite.battery)
    if has_probes and not any(case.probes for case in selected):
        yield Omission(kind="check", cause="unsupported", what="No probe ran, as no selected case has one.")


def _rerun(name: str, suite: Suite, options: RunOptions) -> str:
    words = [*options.program, *(suite.command or [str(suite.path)])]
    words += [f"--case={name}"] if name.startswith("-") else ["--case", name]
    words += ["--seed", str(options.seed)]
    if options.trials is not None:
        words += ["--trials", str(options.trials)]
    if options.tolerance is not None:
        words += ["--tolerance", str(options.tolerance)]
    if options.backend != "auto":
        words += ["--backend", options.backend]
    words += [f"--{flag}" for flag in ("engine", "full") if getattr(options, flag)]
    return shlex.join([*words, "--out", REPEAT_FOLDER])
