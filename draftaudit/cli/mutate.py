"""Make small edits to the code that a verifier runs, and list those that the battery doesn't catch."""

import argparse
import textwrap
from dataclasses import replace

from draftaudit.cli._running import add_flags, integer
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import select_cases
from draftaudit.plan.suites import battery
from draftaudit.report.terminal import Terminal
from draftaudit.run.folder import locked
from draftaudit.tools.mutate.campaign import FILE, MutateOptions, mutate
from draftaudit.tools.mutate.results import MutantResult
from draftaudit.verifiers.detect import detect

_STYLES = {
    "survived": "bold red",
    "unchanged": "yellow",
    "unreached": "yellow",
    "caught": "green",
    "broken": "dim",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("verifier", help="NAME==VERSION, a checkout, a wheel, or FILE.py:FUNCTION")
    add("--adapter", metavar="NAME", help="use only this adapter (all that fit)")
    add("--count", metavar="N", type=integer(1, 10**6), default=100, help="mutants to try (%(default)s)")
    add("--file", metavar="SUBSTRING", action="append", default=[], help="edit the files whose path has this")
    add_flags(parser, "-k", "--case", "--seed", "--workers", "--time-limit", "--resume", "--out")
    parser.set_defaults(time_limit=60)


def run(arguments: argparse.Namespace) -> int:
    commits: dict[str, str] = {}
    suite = battery(detect(arguments.verifier, arguments.adapter, commits=commits), probes=True)
    cases = select_cases(suite, RunOptions(matching=tuple(arguments.k), cases=tuple(arguments.case)))
    suite = replace(suite, cases=tuple(cases), commits=commits)
    choices = MutateOptions(
        out=arguments.out,
        count=arguments.count,
        files=arguments.file,
        seed=arguments.seed,
        resume=arguments.resume,
    )
    terminal = Terminal()

    def tell(mutant: MutantResult) -> None:
        terminal.say(_line(mutant), _STYLES[mutant.fate])

    terminal.say("First the battery runs on the verifier as it is, and then on each mutant.")
    with locked(arguments.out), Workers(arguments.workers, arguments.time_limit) as workers:
        try:
            results = mutate(suite, choices, workers, tell)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("The same command with --resume goes on from the saved results.")
            raise
    for name, reason in results.baseline.unusable.items():
        terminal.note(f"{name} couldn't catch anything, as the original doesn't pass it: {reason}")
    terminal.say()
    for mutant in results.mutants:
        if mutant.fate == "survived":
            tell(mutant)
    for line in [*results.summary(), f"Results: {arguments.out / FILE}"]:
        terminal.say(line)
    return 0


def _line(mutant: MutantResult) -> str:
    before, after = (textwrap.shorten(code, 60, placeholder=" ...") for code in (mutant.before, mutant.after))
    where = ", ".join(filter(None, (mutant.case, mutant.check)))
    edit = f"{mutant.file.rpartition('/')[2]}:{mutant.line}  {before} -> {after}"
    line = f"{mutant.fate.upper():10}{edit}"
    return f"{line}  ({where})" if where else line
