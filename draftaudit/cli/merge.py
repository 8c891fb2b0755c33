"""Add the counts of a run's shards, and judge them as one run."""

import argparse
from pathlib import Path

from draftaudit.cli._running import add_flags, publish
from draftaudit.faults.baseline import KnownFailures
from draftaudit.report.stale import set_aside
from draftaudit.report.terminal import Terminal
from draftaudit.run.folder import locked
from draftaudit.run.resume import merge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shards", metavar="SHARD_DIR", type=Path, nargs="+", help="the --out of each shard")
    add_flags(parser, "--out", "--baseline")


def run(arguments: argparse.Namespace) -> int:
    with locked(arguments.out):
        set_aside(arguments.out)
        report, terminal = (
            merge(arguments.shards, KnownFailures(arguments.baseline, arguments.out)),
            Terminal(),
        )
        for case in report.cases:
            terminal.finished(case.name, case)
        for absent in report.left_out:
            terminal.finished(absent.name, absent)
        return publish(report, arguments.out, terminal)
