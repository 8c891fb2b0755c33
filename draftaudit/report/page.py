"""Renders a report as one HTML file, which loads nothing and runs no script."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import jinja2

from draftaudit.report import charts, coverage, real_models, text
from draftaudit.report.answers import answer
from draftaudit.report.model import CaseResult, Report

_FOR_PLOTS, _FOR_SECTIONS = 250_000, 450_000
"""Once the cases' sections have taken so many characters, the next have no plots, and then only a row."""
_MOST_PASSES = 12
"""With more passes than this, each gets only a row."""


class Listing(NamedTuple):
    """Holds some cases as they are shown: the first ones in full, and the others in a table."""

    sections: list[str]
    rows: list[CaseResult]


def to_html(report: Report, out: Path = Path()) -> str:
    """Return the page. `out` is the folder of the reports, as the commands in it should name that."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("draftaudit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(real_models=real_models, text=text, charts=charts, coverage=coverage)
    section = vars(environment.get_template("case.html").module)["case_section"]
    # The simplest case of each fault comes first, so that every fault has its plots.
    leading = [fault.cases[0] for fault in report.faults]
    cases = sorted(text.worst_first(report), key=lambda case: [*leading, case.name].index(case.name))
    failures = _listing((case for case in cases if not case.as_expected), section, 0)
    expected = [case for case in cases if case.as_expected]
    passes = Listing([], expected)
    if len(expected) <= _MOST_PASSES:
        passes = _listing(expected, section, sum(map(len, failures.sections)))
    page = environment.get_template("report.html")
    return page.render(report=report, answer=answer(report, out), failures=failures, passes=passes)


def _listing(cases: Iterable[CaseResult], section: Callable[..., str], spent: int) -> Listing:
    listing = Listing([], [])
    for case in cases:
        if spent < _FOR_SECTIONS:
            is_open = not listing.sections and not case.as_expected
            listing.sections.append(section(case, open=is_open, plotted=spent < _FOR_PLOTS))
            spent += len(listing.sections[-1])
        else:
            listing.rows.append(case)
    return listing


def _printable(value: object) -> object:
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return "\n".join(map(text.printable, value.split("\n")))
    return value
