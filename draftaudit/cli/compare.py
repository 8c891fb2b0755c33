"""Say what changed between two reports: verdicts, checks, bias bounds, acceptance and source files.

The exit code is 1 if a case got worse, or is new and not as expected, and 3 if the reports share no case.
"""

import argparse
from pathlib import Path

from draftaudit.report.comparison import compare, regressions, share_a_case
from draftaudit.report.files import read_report
from draftaudit.report.text import for_log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD.json", type=Path, help="a report.json, or the folder of one")
    parser.add_argument("new", metavar="NEW.json", type=Path, help="the same, after the change")


def run(arguments: argparse.Namespace) -> int:
    old, new = read_report(arguments.old), read_report(arguments.new)
    print("\n".join(map(for_log, compare(old, new))))
    return 1 if regressions(old, new) else 0 if share_a_case(old, new) else 3
