"""Write a script that shows a failed case's fault with only the engine, torch and Triton.

The script is run before it is written. If none can show the fault, it says why and exits 3.
"""

import argparse
import shlex
from pathlib import Path

from draftaudit import storage
from draftaudit.cases.fields import same_name
from draftaudit.cases.parsing.mistakes import unknown
from draftaudit.cases.schema import Case
from draftaudit.cli import check
from draftaudit.cli._running import integer
from draftaudit.errors import AuditError, InputError
from draftaudit.execution.workers import Workers
from draftaudit.plan.model import read_plan
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import select_cases, with_named_scenarios
from draftaudit.plan.suites import open_suite
from draftaudit.report.files import read_report
from draftaudit.report.model import CaseResult, Report
from draftaudit.report.text import for_log
from draftaudit.tools.reproduce import NoReproducer
from draftaudit.tools.reproduce.writing import write_reproducer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("report", metavar="REPORT", type=Path, help="a run's report.json, or its folder")
    add("case", metavar="CASE", help="the name of a case that failed in it")
    add("--out", metavar="FILE.py", type=Path, required=True, help="where the script goes")
    add("--force", action="store_true", help="replace FILE.py if it exists")
    add("--time-limit", metavar="SECONDS", type=integer(1, 10**6), default=900, help="for the script (900)")


def run(arguments: argparse.Namespace) -> int:
    out, report = arguments.out, read_report(arguments.report)
    result = _failed(report, arguments.case, arguments.report)
    if out.is_dir() or (out.exists() and not arguments.force):
        raise InputError(f"{out} exists. Choose another --out, or replace a file with --force.")
    try:
        with Workers(1) as workers:
            case = _case_of(report, result, arguments.report, workers)
            reproducer = write_reproducer(case, result, workers, report.seed % 2**30, arguments.time_limit)
    except NoReproducer as reason:
        raise AuditError(
            f"There is no script for {result.name}, as {reason}.\nThis repeats the case: {result.rerun}"
        ) from None
    try:
        storage.write_atomically(out, reproducer.text)
    except OSError as error:
        raise InputError(f"Can't write to {out}: {error.strerror}. Choose another --out.") from None
    how = "Run without draftaudit"
    if reproducer.compiled:
        how = (
            "Give it a GPU: on Triton's interpreter it is slow, and only a few trials were tried. "
            "With its kernels on draftaudit's native backend"
        )
    print(for_log(f"Wrote {out}. {how}, it printed:"))
    print("", *(f"  {for_log(line)}" for line in reproducer.output.split("\n")), sep="\n")
    return 0


def _failed(report: Report, name: str, path: Path) -> CaseResult:
    result = next((case for case in report.cases if same_name(case.name) == same_name(name)), None)
    if result is None:
        raise InputError(f"{path}: {unknown('case', name, [case.name for case in report.cases])}")
    if result.verdict != "fail":
        raise InputError(
            f"{path}: the verdict of {result.name} is {result.verdict}. Name a case that failed."
        )
    return result


def _case_of(report: Report, result: CaseResult, path: Path, workers: Workers) -> Case:
    """Return the case from the plan beside the report, if that is there and its source hasn't moved."""
    plan = read_plan(path if path.is_dir() else path.parent, report.plan)
    for planned in plan.cases if plan else ():
        source = planned.case.verifier.path
        if planned.case.name == result.name and (source is None or source.exists()):
            return planned.case
    return _case_by_command(report, result, workers)


def _case_by_command(report: Report, result: CaseResult, workers: Workers) -> Case:
    """Plan the case again from the command that repeats it. The command is parsed, and never run."""
    try:
        words = shlex.split(result.rerun)
    except ValueError:
        words = []
    words = words[2 if words[:1] == ["python"] else 1 :]
    if words[:1] == ["check"]:
        parser = argparse.ArgumentParser("the report's command")
        check.add_arguments(parser)
        suite = check.suite_of(parser.parse_args(words[1:]), workers)
    else:
        suite = open_suite(report.suite)
    options = RunOptions(cases=(result.name,))
    return select_cases(with_named_scenarios(suite, options), options)[0]
