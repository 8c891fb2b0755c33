"""Audit the cases of a suite."""

import argparse
from typing import TYPE_CHECKING

from draftaudit.cli._running import add_flags, options_from, run_suite

if TYPE_CHECKING:
    from draftaudit.cases.schema import Suite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suite", metavar="SUITE.yaml", help="a suite, or builtin:NAME for one that is shipped"
    )
    add_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    def load(_: object) -> "Suite":
        from draftaudit.plan.suites import open_suite

        return open_suite(arguments.suite, arguments.engine)

    return run_suite(load, options_from(arguments), arguments.workers)
