"""A report as one HTML file, which loads nothing and runs no script."""

import jinja2

from draftaudit.report import charts, text
from draftaudit.report.model import Report

_PLOTTED = 200  # cases, whose plots take some 40 kB each


def to_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("draftaudit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(text=text, charts=charts)
    return environment.get_template("report.html").render(report=report, plotted=_PLOTTED)


def _printable(value: object) -> object:
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return "\n".join(map(text.printable, value.split("\n")))
    return value
