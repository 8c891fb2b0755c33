"""Defines the flags of every command that runs cases, and takes such a run from its start to its reports."""

import argparse
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from draftaudit import backends
from draftaudit.cases import limits
from draftaudit.cli import program
from draftaudit.errors import AuditError
from draftaudit.execution.workers import TIME_LIMIT, Workers
from draftaudit.plan.options import RunOptions, Shard
from draftaudit.run.folder import claimed

if TYPE_CHECKING:
    from draftaudit.cases.schema import Suite
    from draftaudit.report.model import Report
    from draftaudit.report.terminal import Terminal

Closing = Callable[["Report"], Iterable[str]]


def options_from(arguments: argparse.Namespace) -> RunOptions:
    return RunOptions(
        out=arguments.out,
        matching=tuple(arguments.k),
        cases=tuple(arguments.case),
        quick=arguments.quick,
        trials=arguments.trials,
        tolerance=arguments.tolerance,
        baseline=arguments.baseline,
        fail_fast=arguments.fail_fast,
        seed=arguments.seed,
        backend=arguments.backend,
        time_limit=arguments.time_limit,
        diagnose=not arguments.no_diagnosis,
        resume=arguments.resume,
        shard=arguments.shard,
        ray=arguments.ray,
        engine=arguments.engine,
        full=arguments.full,
        explore=arguments.explore,
        program=program(),
    )


def integer(low: int, high: int) -> Callable[[str], int]:
    """Return a parser of whole numbers in this range, which may be written as in a suite."""

    def parse(word: str) -> int:
        try:
            number = int(word)
        except ValueError:
            number = _as_in_a_suite(word)
        if not low <= number <= high:
            raise argparse.ArgumentTypeError(f"{word} is out of range. Give {low:,} to {high:,}.")
        return number

    return parse


def trials(word: str) -> int | Literal["auto"]:
    return "auto" if word.lower() == "auto" else integer(1, limits.TRIALS)(word)


def _as_in_a_suite(word: str) -> int:
    from draftaudit.cases.parsing.mistakes import Mistake
    from draftaudit.cases.parsing.numbers import to_integer

    try:
        return to_integer(word)
    except Mistake as mistake:
        raise argparse.ArgumentTypeError(str(mistake)) from None


def _tolerance(word: str) -> float:
    with suppress(ValueError):
        if 0 < float(word) < 1:
            return float(word)
    raise argparse.ArgumentTypeError(
        f"{word!r} isn't a tolerance. Give a number between 0 and 1, such as 0.1."
    )


def _shard(word: str) -> Shard:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", word)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(
            f"{word!r} isn't a shard. Write I/N with I from 1 to N, such as 2/4."
        )
    return Shard(int(match[1]), int(match[2]))


FLAGS: dict[str, dict[str, Any]] = {
    "--out": dict(metavar="DIR", type=Path, default=Path("reports/latest"), help="for reports (%(default)s)"),
    "-k": dict(metavar="SUBSTRING", action="append", default=[], help="run the cases whose name has this"),
    "--case": dict(metavar="NAME", action="append", default=[], help="run this case; may be repeated"),
    "--quick": dict(action="store_true", help="run only the cases that catch most for their cost"),
    "--trials": dict(metavar="N", type=trials, help="trials for each case, such as 1e6, or `auto`"),
    "--tolerance": dict(
        metavar="X", type=_tolerance, help="the largest bias bound that passes, in every case"
    ),
    "--engine": dict(action="store_true", help="run the engine's own loop, even where it would be left out"),
    "--full": dict(action="store_true", help="give every case its usual trials and all its studies"),
    "--explore": dict(
        metavar="SECONDS",
        type=integer(1, 10**7),
        default=0,
        help="after the plan, try new scenarios in the engine's loop for about this long",
    ),
    "--seed": dict(metavar="N", type=integer(-(2**63), 2**64), default=0, help="the run's seed (0)"),
    "--workers": dict(metavar="N", type=integer(1, limits.WORKERS), help="worker processes (one a core)"),
    "--backend": dict(type=str.lower, choices=("auto", *backends.NAMES), default="auto", help="runs kernels"),
    "--time-limit": dict(
        metavar="SECONDS",
        type=integer(1, 10**6),
        default=TIME_LIMIT,
        help="for one chunk, before its kernel counts as hung (%(default)g)",
    ),
    "--no-diagnosis": dict(action="store_true", help="don't search for the cause of a bias"),
    "--baseline": dict(metavar="REPORT", type=Path, help="the failures that this report has are known"),
    "--fail-fast": dict(action="store_true", help="stop at the first failure that sets exit code 1"),
    "--verbose": dict(action="store_true", help="give every case a line, as a suite's run always does"),
    "--resume": dict(action="store_true", help="go on from what was saved in DIR"),
    "--shard": dict(metavar="I/N", type=_shard, help="count only the Ith of N shares, for `merge`"),
    "--ray": dict(metavar="ADDRESS", help="count on this Ray cluster"),
}


def add_flags(parser: argparse.ArgumentParser, *flags: str) -> None:
    """Add the named `FLAGS` to the parser, or all of them if none is named."""
    for flag in flags or FLAGS:
        parser.add_argument(flag, **FLAGS[flag])


def run_suite(
    load: Callable[[Workers], "Suite"],
    options: RunOptions,
    count: int | None,
    closing: Closing | None = None,
    verbose: bool = True,
) -> int:
    """Run the suite that `load` gives on `count` workers, write its reports, and return the exit code.

    `closing` gives the lines that the terminal ends on.
    """
    assert options.out
    with claimed(options.out, options.resume) as kept_counts:
        if kept_counts:
            print("note: The last run here didn't finish. Its own command with --resume still takes it up.")
        with Workers(count, options.time_limit) as workers:
            workers.describe("native" if options.ray else options.backend)  # it imports torch while we go on
            suite = load(workers)

            from draftaudit.report.terminal import Terminal
            from draftaudit.run.audit import audit

            with Terminal(verbose) as terminal:
                try:
                    report = audit(suite, options, workers, terminal)
                except KeyboardInterrupt as interrupt:
                    interrupt.add_note("The same command with --resume goes on from the saved counts.")
                    raise
        if not options.shard:
            return publish(report, options.out, terminal, closing)
    for doubt in report.doubts:
        terminal.note(doubt)
    terminal.say(f"Shard {options.shard} has no verdict of its own. Give every shard's folder to `merge`.")
    return report.exit_code


def publish(report: "Report", out: Path, terminal: "Terminal", closing: Closing | None = None) -> int:
    """Write the reports, print the answer, and return the exit code."""
    from draftaudit.report import github
    from draftaudit.report.files import write_reports

    lines = list(closing(report)) if closing else []
    try:
        write_reports(report, out)
        lines.append(f"Reports: {out / 'report.html'}, with report.json, junit.xml and summary.md beside it.")
    except AuditError as error:
        if report.exit_code != 1:
            raise
        lines.append(f"error: {error}")  # a full disk doesn't undo a fault that was found
    finally:  # the result can still be read in the log
        github.publish(report, out)
        terminal.conclude(report, lines, out)
    return report.exit_code
