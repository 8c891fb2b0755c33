"""Writes the answer that every report opens with: is it lossless, why not, and what should be done?"""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from draftaudit.omissions import Omission
from draftaudit.report import text
from draftaudit.report.model import CaseResult, Fault, Report

_BIAS = ("rows", "keys", "window", "law", "paired", "calls")
_SCOPES = {
    "sequence": "for the whole sequence",
    "transitions": "averaged over positions",
    "pooled tokens": "for pooled tokens averaged over positions",
}
_LISTED = 3
_LONGEST = 400  # characters of a sentence that is quoted from a case


class Point(NamedTuple):
    """Explains one cause of failed or undecided cases, with the command that repeats it."""

    title: str
    sentences: list[str]
    command: str


class Answer(NamedTuple):
    """Holds the opening of a report."""

    lead: str
    points: list[Point]
    limits: list[str]
    """How far the answer reaches: the omissions, the gravest first, and then the bounds. None may be cut."""

    def lines(self, room: int) -> list[str]:
        """Return the answer in about `room` lines. Points shrink to one line, and then to a count."""
        room -= 2 + len(self.limits)
        lines: list[str] = []
        for number, point in enumerate(self.points):
            later = len(self.points) - number - 1
            sentences = [line for sentence in point.sentences for line in sentence.split("\n")[:_LISTED]]
            whole = ["", point.title, *sentences, f"Repeat it: {point.command}"]
            if not number or len(lines) + len(whole) + min(later, _LISTED) <= room:
                lines += whole
            elif len(lines) + (2 if later else 1) <= room:
                lines.append(f"{point.title} {point.sentences[-1].splitlines()[0]}")
            else:
                lines.append(f"report.html has {text.counted(later + 1, 'more cause')}.")
                break
        indented = [line and f"  {line}" for line in lines]
        return [self.lead, *indented, "", *self.limits] if lines else [self.lead, *self.limits]


def answer(report: Report) -> Answer:
    cases = {case.name: case for case in report.cases}
    points = [_fault(fault, [cases[name] for name in fault.cases]) for fault in report.faults]
    news = sum(not fault.in_baseline for fault in report.faults)
    grouped = {name for fault in report.faults for name in fault.cases}
    points[news:news] = _unsettled(case for case in text.worst_first(report) if case.name not in grouped)
    first, *others = _verdict(report, cases)
    quoted = _for_the_first_sentence(report)
    lead = " ".join([_qualified(first, quoted, report.exit_code), *others])
    return Answer(lead, points, [*_omissions(report, quoted), *_bounds(report)])


def _verdict(report: Report, cases: dict[str, CaseResult]) -> list[str]:
    sources = defaultdict(list)
    for fault in report.faults:
        if not fault.in_baseline:
            sources[fault.label].append(fault)
    sentences = [_accusation(label, faults, cases) for label, faults in sources.items()][:_LISTED]
    labels = {case.verifier.label for case in report.cases}
    plain = all(text.outcome(case) == "pass" for case in report.cases)
    if report.ok and plain and len(labels) == 1:
        scope = f" in the {text.counted(len(cases), 'case')} that it supports" if report.left_out else ""
        return [f"{labels.pop()} shows no fault{scope}."]
    if not sentences:
        return [f"{text.headline(report)}."]
    return [*sentences, *_acquittal(report)]


def _for_the_first_sentence(report: Report) -> list[Omission]:
    """Return every omission of a verifier, and the gravest others that bear on the run's result."""
    quoted: list[Omission] = []
    for omission in report.omissions:
        bears = (
            omission.qualifies_a_pass if report.ok else omission.cause == "failed" and report.exit_code == 3
        )
        if omission.kind == "verifier" or (bears and len(quoted) < _LISTED):
            quoted.append(omission)
    return quoted


def _qualified(verdict: str, omissions: Sequence[Omission], exit_code: int) -> str:
    if not omissions:
        return verdict
    listed = "; ".join(one.what.rstrip(".") for one in omissions)
    if omissions[0].cause == "failed" and exit_code == 3:
        return f"{verdict[:-1]}: {listed}."
    return f"{verdict[:-1]}, with {'this limit' if len(omissions) == 1 else 'these limits'}: {listed}."


def _acquittal(report: Report) -> Iterator[str]:
    """Say what passed. A method is cleared only if each fault needs another method."""
    methods = defaultdict(list)
    for case in report.cases:
        methods[case.mode.partition(",")[0]].append(text.outcome(case) == "pass")
    clean = [method for method, passed in methods.items() if all(passed)]
    if clean and all(methods.keys() & fault.conditions for fault in report.faults):
        yield f"No fault shows in {_joined(clean)}."
    elif passes := sum(map(sum, methods.values())):
        yield f"No fault shows in {text.counted(passes, 'other case')}."


def _accusation(label: str, faults: Sequence[Fault], cases: dict[str, CaseResult]) -> str:
    def is_bias(fault: Fault) -> bool:
        return any(check in _BIAS for name in fault.cases for check in cases[name].telling_failures)

    biases = list(filter(is_bias, faults))
    verdict, named = ("is NOT lossless", biases) if biases else ("has a fault", faults)
    if not all(fault.conditions for fault in named):
        return f"{label} {verdict}."
    broadest = (one for one in named if not any(set(o.conditions) < set(one.conditions) for o in named))
    when = list(dict.fromkeys(f"with {_joined(fault.conditions)}" for fault in broadest))
    more = ", among others" if len(when) > _LISTED else ""
    return f"{label} {verdict} {', or '.join(when[:_LISTED])}{more}."


def _fault(fault: Fault, cases: Sequence[CaseResult]) -> Point:
    first, known = cases[0], fault.recognised
    parts = dict.fromkeys(case.verifier.title or "the verifier" for case in cases)
    title = f"{fault.label}, in {_joined(parts)}"
    if fault.conditions:
        title += f", with {_joined(fault.conditions)}"
    title += f": {text.counted(len(cases), 'case')} failed"
    title += ", as in the baseline." if fault.in_baseline else "."
    failures = sorted(first.telling_failures, key=lambda name: (*_BIAS, name).index(name))
    if "law" in failures and "paired" in failures:
        failures.remove("paired")  # it says the same, at length
    sentences = [f"{name}: {_short(first.findings[name].reason or 'it failed')}" for name in failures[:2]]
    if first.changed_failures:
        sentences.append(
            f"The baseline fails {_joined(first.changed_failures)} too, but less or differently."
        )
    if not known:
        cures = [sentence for label, sentence in text.explanation(first) if label == "cause"]
        return Point(title, sentences + [f"cause: {cure}" for cure in cures[:1]], text.rerun(first))
    named = f'This is the known fault "{known.name}". {known.what}'
    if others := len(cases) - known.cases:
        named += f" {others:,} of these cases lack its marks, and may have another cause."
    fix, advice = "No release is known to fix it.", []
    if known.fixed_in:
        fix = f"It is fixed in {known.fixed_in}."
        advice.append("upgrade")
    if known.avoid:
        advice.append(known.avoid)
    if advice:
        fix += f" To avoid it, {', or '.join(advice)}."
    return Point(title, [*sentences, named, fix], text.rerun(first))


def _unsettled(cases: Iterable[CaseResult]) -> Iterator[Point]:
    """Yield a point for each reason that cases lack a verdict. Many cases may have the same error."""
    alike = defaultdict(list)
    for case in cases:
        if not case.acceptable:
            alike[text.outcome(case), case.error or next(iter(text.reasons(case)), ("",))[0]].append(case)
    for (outcome, _), (first, *others) in alike.items():
        names = f"{first.name} and {text.counted(len(others), 'other case')}" if others else first.name
        title = f"{first.verifier.label}, {names}: {text.OUTCOMES[outcome]}."
        yield Point(title, [text.summary(first)], text.rerun(first))


def _omissions(report: Report, quoted: Sequence[Omission]) -> Iterator[str]:
    """Yield a line for each grave omission, and then one for each kind of the others.

    Of those that the first sentence has `quoted`, only the remedies are given.
    """
    if remedies := dict.fromkeys(omission.remedy for omission in quoted if omission.remedy):
        yield " ".join(remedies)
    minor = defaultdict(list)
    for omission in report.omissions:
        if not omission.qualifies_a_pass:
            minor[omission.kind].append(omission)
        elif omission not in quoted:
            yield text.omission(omission)
    for kind, omissions in minor.items():
        sentences = [_short(text.omission(one)) for one in omissions[:_LISTED]]
        if len(omissions) > _LISTED:
            sentences.append(f"report.html has {len(omissions) - _LISTED:,} more.")
        if kind == "case":
            sentences.insert(0, f"Left out, {text.counted(len(report.left_out), 'case')}:")
        yield " ".join(sentences)


def _bounds(report: Report) -> Iterator[str]:
    """Yield the bounds of the cases that passed, each with what it covers and what it assumes."""
    passed = [case for case in report.cases if text.outcome(case) == "pass" and case.bias_bound]
    if not passed:
        return
    scopes = defaultdict(list)
    for case in passed:
        scopes[_SCOPES.get(str(case.bias_scope), "for a text's first tokens")].append(case.bias_bound or 0)
    spans = [
        f"{text.span(bounds)} {scope}" + (f" ({len(bounds):,})" if len(scopes) > 1 else "")
        for scope, bounds in scopes.items()
    ]
    said = f"In the {text.counted(len(passed), 'case')} that passed, the bias is at most {_joined(spans)}."
    if paired := [case.paired_bound for case in passed if case.paired_bound]:
        said += f" In the {len(paired):,} paired, it is at most {text.paired(*paired)}."
    yield said
    assumed = "These bounds take requests to be independent."
    if by_calls := [case.calls_bound for case in passed if case.calls_bound]:
        assumed += (
            f" If a fault strikes whole calls, a token's chance is off by at most {text.span(by_calls)}, "
            f"in the {text.counted(len(by_calls), 'case')} that bound this."
        )
    yield assumed


def _joined(words: Iterable[str]) -> str:
    *most, last = [*words] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def _short(sentence: str) -> str:
    return sentence if len(sentence) <= _LONGEST else textwrap.shorten(sentence, _LONGEST, placeholder="...")
