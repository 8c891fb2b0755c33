"""Find the two neighbouring releases, or commits, between which the verdict of a case changes.

Either end may be the older. It exits 0 if it names one step, and 3 if a range is left or an end is wrong.
"""

import argparse
from functools import partial
from pathlib import Path

from draftaudit.cases.schema import Suite
from draftaudit.cli._running import add_flags
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import select_cases, with_named_scenarios
from draftaudit.plan.suites import open_suite, standard_suite
from draftaudit.report.text import counted, for_log
from draftaudit.tools.bisect.search import narrow
from draftaudit.tools.bisect.verdicts import Examiner, Tried
from draftaudit.tools.bisect.versions import Candidate, Span, span

_WORDS = {True: "passes", False: "FAILS", None: "skipped"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a package's name, a checkout, FILE.py:FUNCTION in one, or git+URL")
    add("--good", metavar="A", required=True, help="a version or revision on which the case passes")
    add("--bad", metavar="B", required=True, help="one on which it fails")
    add("--case", metavar="NAME", required=True, help="as `check` names it on the bad end")
    add("--suite", metavar="SUITE.yaml", type=Path, help="take the case from this suite, not the battery")
    add("--adapter", metavar="NAME", help="use only this adapter (all that fit)")
    add("--plugin", metavar="SOURCE", help="a hardware plug-in, laid over every version")
    add("--probes", action="store_true", help="run the probes of the battery's case too")
    add_flags(parser, "--trials", "--tolerance", "--full", "--seed", "--workers", "--backend", "--time-limit")


def run(arguments: argparse.Namespace) -> int:
    flags = {name: getattr(arguments, name) for name in ("trials", "tolerance", "seed", "backend", "full")}
    options = RunOptions(cases=(arguments.case,), diagnose=False, **flags)
    if arguments.suite and arguments.plugin:
        raise InputError("With --suite, the plug-in is that of the case's verifier. Leave out --plugin.")
    if suite := arguments.suite and with_named_scenarios(open_suite(arguments.suite), options):
        select_cases(suite, options)
    versions = span(arguments.source, arguments.good, arguments.bad)
    candidates, tried = versions.candidates, dict[int, Tried]()
    last = len(candidates) - 1
    suite = suite or with_named_scenarios(_standard_suite(candidates[last], arguments), options)
    _say(f"Searching {counted(len(candidates), versions.noun)} of {arguments.source} with {arguments.case}.")
    with Workers(arguments.workers, arguments.time_limit) as workers:
        examiner = Examiner(suite, options, workers, arguments.adapter if arguments.suite else None)

        def passes(number: int) -> bool | None:
            sought = tried[last].symptoms if last in tried else frozenset()
            found = tried[number] = examiner.examine(candidates[number], sought, is_end=number in (0, last))
            _say(f"  {candidates[number].name:12}{_WORDS[found.passes]:9}{found.reason}")
            return found.passes

        at_bad_end = passes(last)
        _check_ends(passes(0), at_bad_end, arguments)
        good, bad = narrow(len(candidates), passes)
    _conclude(versions, good, bad, tried[bad].reason)
    return 0 if bad == good + 1 else 3


def _standard_suite(bad: Candidate, arguments: argparse.Namespace) -> Suite:
    """Return the cases of `check` on the bad end, since that is where the user has seen the case's name."""
    suite_for = partial(standard_suite, bad.source(), arguments.adapter, arguments.plugin, arguments.probes)
    suite = suite_for()
    if arguments.case not in suite.places and any(one.kind == "loop" for one in suite.omissions):
        return suite_for(engine=True)
    return suite


def _check_ends(good: bool | None, bad: bool | None, arguments: argparse.Namespace) -> None:
    if (good, bad) == (False, True):
        raise AuditError("The case fails on --good and passes on --bad. Swap them.")
    for flag, found, due in (("good", good, True), ("bad", bad, False)):
        if found != due:
            what = "has no verdict" if found is None else _WORDS[found].lower()
            raise AuditError(f"The case {what} on --{flag} {getattr(arguments, flag)}. Choose another end.")


def _conclude(versions: Span, good: int, bad: int, failure: str) -> None:
    stretch = versions.candidates[good : bad + 1]
    older, *suspects = stretch if versions.good_is_older else stretch[::-1]
    newer, change = suspects[-1], "brought the fault in" if versions.good_is_older else "fixed the fault"
    print()
    if len(suspects) == 1:
        _say(f"The verdict changes between {older.name} and {newer.name}: {_named(newer)} {change}.")
    else:
        _say(
            f"The verdict changes somewhere between {older.name} and {newer.name}. "
            f"{counted(len(suspects) - 1, versions.noun)} between them gave none, "
            f"so any of these may have {change}:"
        )
        for candidate in suspects:
            _say(f"  {_named(candidate)}")
    _say(f"On {stretch[-1].name}, {failure}")


def _named(candidate: Candidate) -> str:
    return f"{candidate.name} ({candidate.subject})" if candidate.subject else candidate.name


def _say(line: str) -> None:
    print(for_log(line), flush=True)
