"""Check a suite and list its cases. No kernel is run."""

import argparse
from dataclasses import replace

from draftaudit.cases.load import load_suite
from draftaudit.cases.schema import Case, Suite
from draftaudit.errors import SourceError
from draftaudit.omissions import gravest_first
from draftaudit.plan.suites import open_suite, validate_suite
from draftaudit.report import text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites", metavar="SUITE.yaml", nargs="+", help="a suite, or builtin:NAME for one that is shipped"
    )


def run(arguments: argparse.Namespace) -> int:
    for path in arguments.suites:
        suite = _opened(path)
        validate_suite(suite, strict=True)
        lines = [
            *text.columns([("case", "verifier", "mode", "trials", "expect"), *map(_row, suite.cases)]),
            *(f"note: {text.omission(omission)}" for omission in gravest_first(suite.omissions)),
            *(f"note: {note}" for note in suite.notes),
            f"{path} is valid: {text.counted(len(suite.cases), 'case')}, alpha {suite.alpha:g}.",
        ]
        print("\n".join(map(text.for_log, lines)))
    return 0


def _opened(path: str) -> Suite:
    """Open the suite. If its source can't be reached, give just the cases that are written in it."""
    try:
        return open_suite(path)
    except SourceError as error:
        suite = load_suite(path)
        return replace(suite, notes=(*suite.notes, f"A run may add the cases of further adapters. {error}"))


def _row(case: Case) -> tuple[str, ...]:
    spec = case.verifier
    source = spec.package or (spec.path and spec.path.name)
    return (
        case.name,
        f"{spec.adapter}{f' ({source})' if source else ''}{', patched' if spec.patches else ''}",
        case.mode,
        "auto" if case.trials == "auto" else f"{case.trials:,}",
        "pass" if case.expect == "pass" else f"fail {', '.join(case.expect.fail)}",
    )
