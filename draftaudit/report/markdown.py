"""Renders a report as a Markdown summary, for a pull request or a CI job's page."""

import html
import re
from pathlib import Path

from draftaudit.report import text
from draftaudit.report.answers import Point, answer
from draftaudit.report.model import CaseResult, Report

_EXPLAINED, _NAMED = 2, 6  # causes that are given in full, and in all
_ROWS = 10  # with more cases than this, they are left to report.html
_SENTENCE, _LIMIT = 1000, 20_000  # characters of a case's text, and of the answer's own


def to_markdown(report: Report, out: Path = Path()) -> str:
    """Return a summary that fits on a screen. `out` is the folder of the reports."""
    said = answer(report, out)
    lines = ["## draftaudit", "", _escaped(said.lead, _LIMIT), ""]
    for point in said.points[:_EXPLAINED]:
        lines += _explained(point)
    if others := [_escaped(f"{one.title} {one.sentences[-1]}") for one in said.points[_EXPLAINED:_NAMED]]:
        if unnamed := said.points[_NAMED:]:
            others.append(f"report.html has {text.counted(len(unnamed), 'more cause')}.")
        lines += ["### Other causes", *(f"- {other}" for other in others), ""]
    if 0 < len(report.cases) <= _ROWS:
        heading = "| Outcome | Case | Verifier | Bias at most | Accepted a round | Trials |"
        lines += [heading, "|---|---|---|--:|--:|--:|", *map(_row, text.worst_first(report)), ""]
    lines.append(f"**{text.headline(report)}.** {text.totals(report)}. The seed is {report.seed}.")
    lines += [f"- {_escaped(limit, _LIMIT)}" for limit in (*said.limits, *report.notes[:_EXPLAINED])]
    return "\n".join(lines) + "\n"


def _explained(point: Point) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", point.command))])
    return [
        f"### {_escaped(point.title)}",
        *(f"- {_escaped(sentence)}" for sentence in point.sentences),
        f"{fence}sh\n{text.printable(point.command)}\n{fence}",
        "",
    ]


def _row(case: CaseResult) -> str:
    bounds = [] if case.bias_bound is None else [f"{text.bound(case.bias_bound)} ({text.scope(case)})"]
    bounds += [text.paired(case.paired_bound)] if case.paired_bound else []
    bounds += [text.by_calls(case.calls_bound)] if case.calls_bound else []
    cells = (
        text.OUTCOMES[text.outcome(case)] if case.acceptable else f"**{text.OUTCOMES[text.outcome(case)]}**",
        _escaped(case.name),
        _escaped(text.subject(case)),
        _escaped(", ".join(bounds)),
        "" if case.mean_accepted is None else f"{case.mean_accepted:.3f}",
        f"{case.trials:,}",
    )
    return f"| {' | '.join(cells)} |"


def _escaped(words: str, longest: int = _SENTENCE) -> str:
    """Escape text so that it forms no markup, link, formula or table cell."""
    if len(words) > longest:
        words = f"{words[:longest]}..."
    marked = re.sub(r"[\\`*_\[\]|~$#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text.printable(words))
    return html.escape(marked, quote=False)
