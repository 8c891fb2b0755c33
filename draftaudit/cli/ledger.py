"""Audit every engine release that an adapter was verified on, and write the table of their verdicts.

It exits 1 if a failure isn't explained by a confirmed fault of the plan, or a row is incomplete.
"""

import argparse
from pathlib import Path

from draftaudit import storage
from draftaudit.cli._running import add_flags
from draftaudit.errors import InputError
from draftaudit.execution.workers import Workers
from draftaudit.report.text import for_log, totals
from draftaudit.tools.ledger import table
from draftaudit.tools.ledger.plan import LedgerPlan, RowAudit
from draftaudit.verifiers.known_faults import LEDGER


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--plan",
        metavar="FILE",
        type=Path,
        default=LEDGER,
        help="engines, modes and faults (built in)",
    )
    add("--out", metavar="DIR", type=Path, default=Path("reports"), help="where ledger.md goes (%(default)s)")
    add("--resume", action="store_true", help="keep the rows that an earlier run saved in DIR/latest/ledger")
    add("-k", metavar="SUBSTRING", action="append", help="audit only these rows, and take the rest as saved")
    add_flags(parser, "--workers", "--backend")


def run(arguments: argparse.Namespace) -> int:
    plan = LedgerPlan.read(arguments.plan)
    chosen = [row for row in plan.rows() if any(part in row.name for part in arguments.k or [""])]
    if not chosen:
        raise InputError(f"No row is selected. They are {', '.join(row.name for row in plan.rows())}.")
    reports, complete = {}, True
    with Workers(arguments.workers) as workers:
        for row in plan.rows():
            job = RowAudit(plan, row, arguments.out / "latest" / "ledger", arguments.backend)
            report = job.saved() if arguments.resume or row not in chosen else None
            if report is None and row in chosen:
                report = job.run(workers)
                print(f"{row.name}: {totals(report)}", flush=True)
            loose = list(table.loose_ends(plan, row, report)) if report else ["not run"]
            for line in loose if row in chosen else ():
                print(for_log(f"{row.name}: {line}"), flush=True)
            complete &= not loose
            if report:
                reports[row] = report
    storage.write_atomically(arguments.out / "ledger.md", table.render(plan, reports))
    print(f"Wrote {arguments.out / 'ledger.md'}{'' if complete else ', which is incomplete'}.")
    return 0 if complete else 1
