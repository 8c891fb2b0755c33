"""Renders a report as a Markdown summary, for a pull request or a CI job's page."""

import html
import re

from draftaudit.report import text
from draftaudit.report.answers import Point, answer
from draftaudit.report.model import CaseResult, Report

# GitHub drops a step summary of more than 1 MiB.
_EXPLAINED = 40
_ROWS = 300
_SENTENCE, _LIMIT = 1000, 20_000  # characters of a case's text, and of the answer's own


def to_markdown(report: Report) -> str:
    cases, (lead, points, limits) = text.worst_first(report), answer(report)
    lines = ["## draftaudit", "", _escaped(lead, _LIMIT), ""]
    for point in points[:_EXPLAINED]:
        lines += _explained(point)
    lines += [
        *(f"{_escaped(limit, _LIMIT)}\n" for limit in limits),
        f"{text.headline(report)}. {text.totals(report)}. "
        f"Suite {_escaped(report.suite)}, seed {report.seed}, alpha {report.alpha:g}.",
        "",
    ]
    lines += [
        "| Outcome | Case | Verifier | Bias at most | Accepted a round | Trials |",
        "|---|---|---|--:|--:|--:|",
        *map(_row, cases[:_ROWS]),
        "",
    ]
    if len(cases) > _ROWS:
        lines += [f"report.html has the other {text.counted(len(cases) - _ROWS, 'case')}.", ""]
    lines += [f"- Left out: {_escaped(f'{left.name}: {left.reason}')}" for left in report.left_out[:_ROWS]]
    lines += [f"- Note: {_escaped(note)}" for note in report.notes[:_EXPLAINED]]
    return "\n".join(lines).rstrip() + "\n"


def _explained(point: Point) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", point.command))])
    return [
        f"### {_escaped(point.title)}",
        "",
        *(f"- {_escaped(sentence)}" for sentence in point.sentences),
        "",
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
