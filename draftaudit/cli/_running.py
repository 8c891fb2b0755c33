"""Runs a suite on the terminal, and writes its reports."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from draftaudit.audit.options import Options

if TYPE_CHECKING:
    from draftaudit.cases.schema import Suite
    from draftaudit.report.model import Report
    from draftaudit.report.terminal import Terminal

Closing = Callable[["Report"], Iterable[str]]


def run_suite(
    load: Callable[[], "Suite"], options: Options, count: int | None, closing: Closing | None = None
) -> int:
    """`count` is the number of workers. `closing` gives lines to end on. Returns the exit code."""
    from draftaudit.audit.workers import Workers

    with Workers(count, options.time_limit) as workers:
        workers.describe("native" if options.ray else options.backend)  # it imports torch while we go on
        suite = load()

        from draftaudit.audit.run import audit
        from draftaudit.report.terminal import Terminal

        with Terminal() as terminal:
            try:
                report = audit(suite, options, workers, terminal)
            except KeyboardInterrupt as interrupt:
                interrupt.add_note("The same command with --resume goes on from the saved counts.")
                raise
    if options.shard:
        terminal.say(
            f"Shard {options.shard} has no verdict of its own. Give every shard's folder to `merge`."
        )
        return report.exit_code
    assert options.out
    return publish(report, options.out, terminal, closing)


def publish(report: "Report", out: Path, terminal: "Terminal", closing: Closing | None = None) -> int:
    from draftaudit.report import github
    from draftaudit.report.files import write_reports

    github.publish(report)
    terminal.conclude(report)
    write_reports(report, out)
    terminal.say(f"Reports: {out / 'report.html'}, with report.json, junit.xml and summary.md beside it.")
    for line in ["", *closing(report)] if closing else ():
        terminal.say(line)
    return report.exit_code
