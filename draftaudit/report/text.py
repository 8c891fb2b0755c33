"""Holds the wording that the renderers share. It is plain text, which each escapes for its own format."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from rich.cells import cell_len

from draftaudit.omissions import Omission
from draftaudit.report.model import SPECULATION_OFF, CaseResult, Report

CaseOutcome = Literal["fail", "missed", "error", "inconclusive", "known", "caught", "pass"]
OUTCOMES: dict[CaseOutcome, str] = {
    "fail": "failed",
    "missed": "slipped through",
    "error": "could not run",
    "inconclusive": "inconclusive",
    "known": "failed as in the baseline",
    "caught": "failed as expected",
    "pass": "passed",
}
"""How a case came out, the worst first, and the words that count it."""

# Control characters, line separators, overrides of direction, and what isn't valid in XML or UTF-8.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A CI runner obeys a line that starts with `::`, and `##[` anywhere. Wrapping can start a line anywhere.
_COMMAND = re.compile(
    r"(?<!\S):(?=:)|#(?=#(?:vso)?\[)"
    r"|:(?=:(?:error|warning|notice|debug|echo|(?:end)?group|(?:add|remove|save|set|stop)-\w+)(?:::| ))",
    re.IGNORECASE,
)


def printable(text: str) -> str:
    """Return `text` on one line, with what can't be printed spelled out as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def for_log(text: str) -> str:
    """Return `text` as one line that neither a terminal nor a CI runner can take for a command."""
    line, found = printable(text), 1
    while found:
        line, found = _COMMAND.subn(r"\g<0>\\", line)
    return line


def _shell_word(word: str) -> str:
    """Quote a word so that it means the same once it is made safe for a log. That can take bash's $'...'."""
    if for_log(quoted := shlex.quote(word)) == quoted:
        return quoted
    octets = word.encode(errors="surrogateescape")
    return "$'" + re.sub(rb"[^\w ./=-]", lambda match: rb"\x%02x" % match[0][0], octets).decode() + "'"


def p_value(p: float) -> str:
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.2g}"


def bound(value: float) -> str:
    """Write an upper bound to two digits, rounded up so that it is still a bound."""
    if value <= 0:
        return "0"
    decimals = max(1 - math.floor(math.log10(value)), 0)
    return f"{math.ceil(value * 10**decimals - 1e-9) / 10**decimals:.{decimals}f}"


def percent(value: float) -> str:
    """Write an upper bound as a percentage."""
    return f"{bound(100 * value)}%"


def scope(case: CaseResult) -> str:
    """Say what the case's bound is of. If that is an average, one position alone may be further off."""
    if case.bias_scope in ("transitions", "pooled tokens"):
        return f"{case.bias_scope}, averaged over positions"
    return str(case.bias_scope)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay a table out as aligned lines. One long cell doesn't widen its column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), 48) for column in zip(*cells, strict=True)]
    return ["  ".join(map(_padded, row, widths)).rstrip() for row in cells]


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))


def outcome(case: CaseResult) -> CaseOutcome:
    """Return the verdict, seen against what was expected. A negative control is `caught` or `missed`."""
    if case.known:
        return "known"
    if case.known_failures and not case.contradicted:
        return "error" if case.error else "inconclusive"
    if not case.expected_failures or case.verdict == "error":
        return case.verdict
    return "caught" if case.as_expected else "missed" if case.contradicted else "inconclusive"


def worst_first(report: Report) -> list[CaseResult]:
    return sorted(report.cases, key=lambda case: list(OUTCOMES).index(outcome(case)))


def totals(report: Report) -> str:
    """Count the outcomes, as in "11 cases: 1 failed, 10 passed"."""
    counts = Counter(map(outcome, report.cases))
    parts = [f"{counts[name]:,} {words}" for name, words in OUTCOMES.items() if counts[name]]
    if report.left_out:
        parts.append(f"{len(report.left_out):,} left out")
    if report.not_reached:
        parts.append(f"{len(report.not_reached):,} not reached")
    cases = len(report.cases) + len(report.left_out) + len(report.not_reached)
    return f"{counted(cases, 'case')}: {', '.join(parts) or 'none ran'}"


def headline(report: Report) -> str:
    found = set(map(outcome, report.cases))
    if report.ok:
        return "Only known faults were found" if "known" in found else "Every case came out as expected"
    if "fail" in found:
        return "A new fault was found" if report.baseline else "A fault was found"
    return "A negative control slipped through" if "missed" in found else "The audit is incomplete"


def omission(one: Omission) -> str:
    """Return an omission's sentence, followed by its remedy."""
    return f"{one.what} {one.remedy}" if one.remedy else one.what


def subject(case: CaseResult) -> str:
    """Say what the case audits, as in "vllm 0.32.0, block verification"."""
    return f"{case.verifier.label}, {case.mode}"


def evidence(case: CaseResult) -> str:
    """Give the case's figures, as in "bias at most 0.0051 (sequence), 1,000,000 trials"."""
    parts = []
    if case.bias_bound is not None:
        parts.append(f"bias at most {bound(case.bias_bound)} ({scope(case)})")
    if case.paired_bound:
        parts.append(paired(case.paired_bound))
    if case.calls_bound:
        parts.append(by_calls(case.calls_bound))
    if (rows := case.checks.get("rows")) and rows.rows:
        parts.append(rows.rows.sentence)
    if case.mean_accepted is not None:
        parts.append(f"{case.mean_accepted:.3f} accepted a round")
    return ", ".join([*parts, counted(case.trials, "trial")])


def paired(value: float) -> str:
    """Write a paired bound, which is never shown without its assumption."""
    return f"{bound(value)} with an ideal generator"


def by_calls(value: float) -> str:
    """Write the bound that assumes only that calls are independent, and not that their requests are."""
    return f"{bound(value)} a token if a fault strikes whole calls"


def summary(case: CaseResult) -> str:
    """Return the one line that says most about a case."""
    if outcome(case) == "pass" or not (found := reasons(case)):
        return evidence(case)
    return ": ".join(found[0])


def reasons(case: CaseResult) -> list[tuple[str, str]]:
    """Say why a case isn't a plain pass, in labelled sentences, the most telling first."""
    lines = []
    if outcome(case) == "missed":
        for name in case.expected_failures:
            if (status := case.checks[name].status if name in case.checks else "not run") != "fail":
                lines.append(
                    (name, f"this negative control must fail the check, but its status is: {status}")
                )
    failed, unsure, known = [], [], []
    undecided = case.verdict != "fail" or (case.known_failures and outcome(case) == "inconclusive")
    for name, finding in (case.findings if case.known_failures else case.checks).items():
        sentence = finding.reason or finding.status
        if finding.status == "fail":
            if finding.p_value is not None:
                sentence += f" ({p_value(finding.p_value)})"
            if name in case.known_failures:
                known.append((f"{name} (known)", sentence))
            else:
                failed.append((name, sentence))
        elif finding.status == "inconclusive" and (undecided or name in case.expected_failures):
            unsure.append((name, sentence))
    return lines + failed + ([("error", case.error)] if case.error else unsure) + known


def explanation(case: CaseResult) -> list[tuple[str, str]]:
    """List the reasons, what the search for a cause found, and the command that repeats the case."""
    lines = reasons(case)
    lines += [("step", step) for example in case.counterexamples[:1] for step in example.steps]
    for cause in case.causes:
        if cause.change == SPECULATION_OFF:
            lines.append(("cause", cause.meaning))
        elif cause.law == "pass":
            lines.append(("cause", f"with {cause.change} the bias goes away: {cause.meaning}"))
    if stays := [
        cause.change for cause in case.causes if cause.law == "fail" and cause.change != SPECULATION_OFF
    ]:
        lines.append(("cause", f"the bias stays with {', and with '.join(stays)}"))
    return [*lines, ("rerun", rerun(case))]


def rerun(case: CaseResult) -> str:
    return command(shlex.split(case.rerun))


def command(words: Sequence[str]) -> str:
    return " ".join(map(_shell_word, words))


def explained(case: CaseResult) -> str:
    """Return a case's whole explanation, as lines that are safe in a log."""
    lines = explanation(case)
    width = max(len(label) for label, _ in lines)
    body = [
        f"  {'' if number else label:{width}} {line}"
        for label, sentence in lines
        for number, line in enumerate(sentence.split("\n") if label == "error" else [sentence])
    ]
    return "\n".join(map(for_log, [f"{outcome(case).upper()} {case.name}  {subject(case)}", *body]))
