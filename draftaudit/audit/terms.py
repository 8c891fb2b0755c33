"""Which of a suite's cases a run takes, and what it asks of each."""

import shlex

from draftaudit.audit.evidence import Terms, fingerprint
from draftaudit.audit.options import Options
from draftaudit.cases.fields import same_name
from draftaudit.cases.mistakes import shown, unknown
from draftaudit.cases.schema import Case, Parameters, Suite
from draftaudit.errors import InputError
from draftaudit.simulate.chunks import strata
from draftaudit.simulate.variants import changed


def select_cases(suite: Suite, options: Options) -> list[Case]:
    names = {same_name(case.name) for case in suite.cases}
    for name in options.cases:
        if same_name(name) not in names:
            raise InputError(f"{suite.path}: {unknown('case', name, [case.name for case in suite.cases])}")
    wanted, parts = set(map(same_name, options.cases)), [same_name(part) for part in options.matching]
    cases = [
        case if options.trials is None else changed(case, trials=options.trials)
        for case in suite.cases
        if not wanted or same_name(case.name) in wanted
        if not parts or any(part in same_name(case.name) for part in parts)
    ]
    if not cases:
        raise InputError(
            f"{suite.path}: no {'selected ' * bool(wanted)}case has "
            f"{' or '.join(map(shown, options.matching))} in its name. `draftaudit validate` lists the cases."
        )
    for case in cases if options.shard else ():
        if case.trials == "auto":
            raise InputError(
                f"{suite.places[case.name]}: case {shown(case.name)} has `trials: auto`, and a shard can't "
                "know when to stop. Give it a number of trials, or pass --trials."
            )
    return cases


def terms_of(case: Case, suite: Suite, options: Options, backend: str) -> Terms:
    place, count = suite.places[case.name], strata(case)
    return Terms(
        name=case.name,
        fingerprint=fingerprint(case),
        seed=options.seed,
        backend=backend,
        alpha=suite.alpha / len(suite.cases),
        tolerance=case.tolerance,
        expected_failures=() if case.expect == "pass" else case.expect.fail,
        mode=case.mode,
        length=case.length,
        strata=tuple(_stratum_name(case, stratum) for stratum in range(count)),
        greedy=tuple(
            stratum for stratum in range(count) if not case.mix[stratum % len(case.mix)].temperature
        ),
        stops_early=case.trials == "auto",
        suite_file=str(place.file),
        suite_line=place.line,
        rerun=_rerun(case, suite, options),
    )


def _stratum_name(case: Case, stratum: int) -> str:
    """By what sets it apart from the others."""
    parameters = case.mix[stratum % len(case.mix)]
    varied = [name for name in Parameters._fields if len(set(getattr(case, name))) > 1]
    names = (
        [f"at {' and '.join(f'{name} {getattr(parameters, name):g}' for name in varied)}"] if varied else []
    )
    if case.group > 1:
        names.append(f"for request {stratum % case.group + 1} of each group")
    return ", ".join(names)


def _rerun(case: Case, suite: Suite, options: Options) -> str:
    words = list(options.command or ("draftaudit", str(suite.path)))
    words += [f"--case={case.name}"] if case.name.startswith("-") else ["--case", case.name]
    words += ["--seed", str(options.seed)]
    if options.trials is not None:
        words += ["--trials", str(options.trials)]
    if options.backend != "auto":
        words += ["--backend", options.backend]
    return shlex.join(words)
