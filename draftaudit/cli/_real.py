"""Holds what `live` and `rollouts` share: some flags, the line of progress, and the writing of reports."""

import argparse
import json
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from draftaudit.cli import program
from draftaudit.cli._running import FLAGS, add_flags, publish
from draftaudit.models.rollouts import TOLERANCE
from draftaudit.report.text import for_log
from draftaudit.run.folder import claimed

if TYPE_CHECKING:
    from draftaudit.report.model import Report

Progress = Callable[[str], None]
_SILENCE = 20  # seconds, after which a log gets a line of progress


def add_shared_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--draft", metavar="NAME", help="the draft model's weights, which make its faults show sooner")
    add(
        "--dtype",
        choices=("auto", "float32", "bfloat16", "float16"),
        default="auto",
        help="of the weights loaded here",
    )
    add(
        "--tolerance",
        metavar="X",
        type=FLAGS["--tolerance"]["type"],
        default=TOLERANCE,
        help="the largest bound on a drift that passes (%(default)s)",
    )
    add_flags(parser, "--out", "--resume")


def rerun(
    add_arguments: Callable[[argparse.ArgumentParser], None],
    arguments: argparse.Namespace,
    first: Iterable[object],
    requests: Iterable[dict],
) -> str:
    """Return the command that repeats a run. Of its requests it has only these fields, and so no prompt."""
    add_arguments(parser := argparse.ArgumentParser())
    words = [*program(), *map(str, first)]
    for name, value in vars(arguments).items():
        if name not in ("url", "file", "request", "out", "resume") and value != parser.get_default(name):
            for one in value if isinstance(value, list) else [value]:
                words += [f"--{name.replace('_', '-')}", str(one)]
    for fields in requests:
        words += ["--request", json.dumps(fields)]
    return shlex.join([*words, "--out", "reports/repeat"])


def audited(arguments: argparse.Namespace, audit: Callable[[Progress], "Report"]) -> int:
    """Run the audit in its folder, write its reports, and return the exit code."""
    with claimed(arguments.out, arguments.resume):
        try:
            with _showing_progress() as progress:
                report = audit(progress)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("The same command with --resume goes on from the sampled text so far.")
            raise

        from draftaudit.report.terminal import Terminal

        return publish(report, arguments.out, Terminal(verbose=False))


@contextmanager
def _showing_progress() -> Iterator[Progress]:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    if console.is_terminal:
        with console.status("starting") as status:
            yield lambda line: status.update(Text(for_log(line)))
        return
    spoke = -float("inf")

    def progress(line: str) -> None:
        nonlocal spoke
        if time.monotonic() > spoke + _SILENCE:
            spoke = time.monotonic()
            console.print(for_log(f"progress: {line}"))

    yield progress
