"""Audit every engine release that an adapter was verified on, and write the table of their verdicts.

It exits 1 if a failure isn't explained by a confirmed fault of the plan, or a row is incomplete.
"""

import argparse
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from draftaudit import storage
from draftaudit.cli._running import add_flags
from draftaudit.errors import InputError
from draftaudit.execution.workers import Workers
from draftaudit.report.text import for_log, totals
from draftaudit.tools.ledger import table
from draftaudit.tools.ledger.entries import Entry, entry_of, loose_ends
from draftaudit.tools.ledger.plan import LedgerPlan, RowAudit
from draftaudit.verifiers.known_faults import LEDGER

_ENTRIES = TypeAdapter(dict[str, Entry])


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
    add(
        "-k",
        metavar="SUBSTRING",
        action="append",
        help="audit only these rows, and keep the rest as they are",
    )
    add_flags(parser, "--workers", "--backend")


def run(arguments: argparse.Namespace) -> int:
    plan = LedgerPlan.read(arguments.plan)
    chosen = [row for row in plan.rows() if any(part in row.name for part in arguments.k or [""])]
    if not chosen:
        raise InputError(f"No row is selected. They are {', '.join(row.name for row in plan.rows())}.")
    kept = arguments.out / "ledger.json"
    entries = _read_entries(kept)
    with Workers(arguments.workers) as workers:
        for row in plan.rows():
            job = RowAudit(plan, row, arguments.out / "latest" / "ledger", arguments.backend)
            report = job.saved() if arguments.resume or row not in chosen else None
            if report is None and row not in chosen:
                continue
            if report is None:
                report = job.run(workers)
                print(f"{row.name}: {totals(report)}", flush=True)
            for line in loose_ends(plan, row, report):
                print(for_log(f"{row.name}: {line}"), flush=True)
            entries[row.name] = entry_of(plan, row, report)
            saved = _ENTRIES.dump_json(entries, indent=1, exclude_defaults=True)
            storage.write_atomically(kept, saved + b"\n")
    storage.write_atomically(arguments.out / "ledger.md", table.render(plan, entries))
    complete = all(row.name in entries and entries[row.name].complete for row in plan.rows())
    print(f"Wrote {arguments.out / 'ledger.md'}{'' if complete else ', which is incomplete'}.")
    return 0 if complete else 1


def _read_entries(path: Path) -> dict[str, Entry]:
    try:
        return _ENTRIES.validate_json(path.read_bytes()) if path.exists() else {}
    except (OSError, ValidationError):
        raise InputError(f"{path} is damaged. Restore it, or delete it and run every row.") from None
