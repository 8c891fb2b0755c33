"""Audit a release, a checkout or a function with the standard battery, and answer for each mode."""

import argparse
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from draftaudit.cli._running import add_flags, options_from, run_suite
from draftaudit.execution.workers import Workers

if TYPE_CHECKING:
    from draftaudit.cases.schema import Suite
    from draftaudit.report.model import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "verifier", help="NAME==VERSION, a checkout, a wheel, git+URL@REV or FILE.py:FUNCTION"
    )
    parser.add_argument("--adapter", metavar="NAME", help="use only this adapter (all that fit)")
    parser.add_argument(
        "--probes", action="store_true", help="also try inputs that sampling would never meet"
    )
    parser.add_argument(
        "--engine", action="store_true", help="the engine's own loop must run too (it runs if it can)"
    )
    add_flags(parser)


def _against_engine(arguments: argparse.Namespace) -> str | None:
    """The loop is a thousand times slower than a kernel, and needs a whole engine on this machine."""
    for flag in ("trials", "tolerance", "ray"):
        if getattr(arguments, flag) is not None:
            return f"--{flag} is meant for the kernels' cases"
    return "it needs a C compiler" if arguments.backend == "interpreter" else None


def run(arguments: argparse.Namespace) -> int:
    def load(workers: Workers) -> "Suite":
        from draftaudit.audit.engine_suites import with_engine_loop
        from draftaudit.audit.suites import battery
        from draftaudit.verifiers.detect import detect, runs_own_loop

        with warnings.catch_warnings(record=True) as caught:
            verifiers = detect(arguments.verifier, arguments.adapter)
            suite = battery(verifiers, arguments.probes)
            if not arguments.adapter or (arguments.engine and not runs_own_loop(verifiers[0].adapter)):
                suite = with_engine_loop(suite, verifiers[0], arguments.engine, _against_engine(arguments))
        warned = dict.fromkeys(str(warning.message) for warning in caught)
        return replace(suite, notes=(*suite.notes, *warned))

    def closing(report: "Report") -> Iterable[str]:
        from draftaudit.report.coverage import summary

        yield from map(summary, report.coverage)
        if not arguments.probes:
            yield "Probes weren't run. --probes adds forced draws, q = 0, and NaN and empty rows."
        elif not any(case.checks["probes"].probes for case in report.cases):
            yield "No probe ran: none of these cases has one that applies."

    command = [
        "check",
        arguments.verifier,
        *["--probes"] * arguments.probes,
        *["--engine"] * arguments.engine,
    ]
    if arguments.adapter:
        command += ["--adapter", arguments.adapter]
    verbose = arguments.verbose or bool(arguments.shard)
    return run_suite(load, options_from(arguments, *command), arguments.workers, closing, verbose)
