"""Audit a release, a checkout or a function with the standard battery, or one deployment of it."""

import argparse
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from draftaudit.cli._running import add_flags, options_from, run_suite
from draftaudit.errors import InputError
from draftaudit.execution.workers import Workers
from draftaudit.run.folder import claim

if TYPE_CHECKING:
    from draftaudit.cases.schema import Suite
    from draftaudit.report.model import Report
    from draftaudit.verifiers.launch_line import LaunchLine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "verifier", help="NAME==VERSION, a checkout, a wheel, git+URL@REV or FILE.py:FUNCTION"
    )
    parser.add_argument("--plugin", metavar="SOURCE", help="a hardware plug-in, laid over the engine")
    parser.add_argument("--adapter", metavar="NAME", help="use only this adapter (all that fit)")
    parser.add_argument(
        "--probes", action="store_true", help="also try inputs that sampling would never meet"
    )
    parser.add_argument(
        "--engine", action="store_true", help="the engine's own loop must run too (it runs if it can)"
    )
    parser.add_argument(
        "--serve", metavar="COMMAND", help="audit only what this launch line of vLLM or SGLang would run"
    )
    parser.add_argument(
        "--request",
        metavar="JSON",
        action="append",
        default=[],
        help="with --serve: a request's sampling fields; may be repeated",
    )
    parser.add_argument("--full", action="store_true", help="run every case, however slow the verifier is")
    add_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    def closing(report: "Report") -> Iterable[str]:
        from draftaudit.report.coverage import summary

        if arguments.serve is not None:
            return
        yield from map(summary, report.coverage)
        if not arguments.probes:
            yield "Probes weren't run. --probes adds forced draws, q = 0, and NaN and empty rows."
        elif not any(case.checks["probes"].probes for case in report.cases):
            yield "No probe ran: none of these cases has one that applies."

    claim(arguments.out)  # the launch line may be refused
    options = options_from(arguments, *_command(arguments))
    verbose = arguments.verbose or bool(arguments.shard)
    return run_suite(partial(suite_of, arguments), options, arguments.workers, closing, verbose)


def _command(arguments: argparse.Namespace) -> Iterator[str]:
    yield from ("check", arguments.verifier)
    yield from (f"--{flag}" for flag in ("probes", "engine") if getattr(arguments, flag))
    if arguments.plugin:
        yield from ("--plugin", arguments.plugin)
    if arguments.adapter:
        yield from ("--adapter", arguments.adapter)
    if arguments.serve is not None:
        yield from ("--serve", str(_line(arguments)))
    for request in arguments.request:
        yield from ("--request", request)


def _line(arguments: argparse.Namespace) -> "LaunchLine":
    from draftaudit.verifiers.launch_line import LaunchLine

    if arguments.adapter or arguments.plugin or arguments.probes or arguments.engine:
        raise InputError(
            "--serve chooses what runs, so it takes no --adapter, --plugin, --probes or --engine."
        )
    return LaunchLine.parse(arguments.serve)


def suite_of(arguments: argparse.Namespace, workers: Workers) -> "Suite":
    from draftaudit.plan.brief import within_reach
    from draftaudit.plan.deployment import deployment_suite
    from draftaudit.plan.engine_suites import with_engine_loop
    from draftaudit.plan.suites import battery
    from draftaudit.verifiers.detect import detect, runs_own_loop

    if arguments.request and arguments.serve is None:
        raise InputError("--request describes the requests to a server. Give its launch line with --serve.")
    with warnings.catch_warnings(record=True) as caught:
        verifiers = detect(arguments.verifier, arguments.adapter, arguments.plugin)
        if arguments.serve is not None:
            return deployment_suite(verifiers[0], _line(arguments), arguments.request, workers)
        suite = battery(verifiers, arguments.probes)
        if not arguments.adapter or (arguments.engine and not runs_own_loop(verifiers[0].adapter)):
            suite = with_engine_loop(suite, verifiers[0], arguments.engine, _against_engine(arguments))
    sizing = ("full", "k", "case", "trials", "tolerance", "shard", "ray", "baseline")
    if not any(getattr(arguments, flag) for flag in sizing):
        suite = within_reach(suite, workers, arguments.backend)
    warned = dict.fromkeys(str(warning.message) for warning in caught)
    return replace(suite, notes=(*suite.notes, *warned))


def _against_engine(arguments: argparse.Namespace) -> str | None:
    """The loop is a thousand times slower than a kernel, and needs a whole engine on this machine."""
    for flag in ("trials", "tolerance", "ray"):
        if getattr(arguments, flag) is not None:
            return f"--{flag} is meant for the kernels' cases"
    return "it needs a C compiler" if arguments.backend == "interpreter" else None
