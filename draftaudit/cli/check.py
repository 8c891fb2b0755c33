"""Audit a release, a checkout or a function with the standard battery, or one deployment of it."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from draftaudit.cli._running import add_flags, options_from, run_suite
from draftaudit.errors import InputError
from draftaudit.execution.workers import Workers

if TYPE_CHECKING:
    from draftaudit.cases.schema import Suite
    from draftaudit.report.model import Report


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
        "--serve", metavar="COMMAND", help="audit only what this launch line of vLLM or SGLang would run"
    )
    parser.add_argument(
        "--request",
        metavar="JSON",
        action="append",
        default=[],
        help="with --serve: a request's sampling fields; may be repeated",
    )
    parser.add_argument("--gpu", metavar="NAME", help="with --serve: the deployment's accelerator (h100)")
    add_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    def closing(report: "Report") -> Iterable[str]:
        from draftaudit.report.coverage import summary

        return map(summary, report.coverage) if arguments.serve is None else ()

    verbose = arguments.verbose or bool(arguments.shard)
    return run_suite(
        partial(suite_of, arguments), options_from(arguments), arguments.workers, closing, verbose
    )


def suite_of(arguments: argparse.Namespace, workers: Workers) -> "Suite":
    """Return the cases that these arguments stand for."""
    from draftaudit.plan.suites import standard_suite

    if arguments.serve is not None:
        return _deployment(arguments, workers)
    if arguments.request:
        raise InputError("--request describes the requests to a server. Give its launch line with --serve.")
    if arguments.gpu is not None:
        raise InputError("--gpu names a server's accelerator. Give its launch line with --serve.")
    return standard_suite(
        arguments.verifier, arguments.adapter, arguments.plugin, arguments.probes, arguments.engine
    )


def _deployment(arguments: argparse.Namespace, workers: Workers) -> "Suite":
    from draftaudit.plan.deployment import deployment_suite
    from draftaudit.verifiers.detect import detect
    from draftaudit.verifiers.loading import at_commits

    if arguments.adapter or arguments.plugin or arguments.probes:
        raise InputError("--serve chooses what runs, so it takes no --adapter, --plugin or --probes.")
    commits: dict[str, str] = {}
    source = at_commits(detect(arguments.verifier, commits=commits)[0], commits)
    suite = deployment_suite(source, arguments.serve, arguments.request, workers, arguments.gpu)
    return replace(suite, command=("check", arguments.verifier, *suite.command))
