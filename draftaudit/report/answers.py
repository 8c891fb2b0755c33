"""The plain answer that every report opens with: is it lossless, why not, and what should be done?"""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from draftaudit.report import text
from draftaudit.report.model import CaseResult, Fault, Report

_BIAS = ("rows", "keys", "window", "law", "paired")
_LISTED = 3
_LONGEST = 400  # characters of a sentence that is quoted from a case


class Point(NamedTuple):
    """One cause of failures, or of cases with no verdict."""

    title: str
    sentences: list[str]
    command: str


class Answer(NamedTuple):
    lead: str
    points: list[Point]
    limits: list[str]
    """How far the answer reaches."""

    def lines(self, room: int) -> list[str]:
        """Points are cut to one line, and then left to the report, until all fits."""
        room -= 2 + len(self.limits)
        lines: list[str] = []
        for number, point in enumerate(self.points):
            later = len(self.points) - number - 1
            sentences = [line for sentence in point.sentences for line in sentence.split("\n")[:_LISTED]]
            whole = ["", point.title, *sentences, f"Repeat it: {point.command}"]
            if not number or len(lines) + len(whole) + min(later, _LISTED) <= room:
                lines += whole
            elif len(lines) + 1 + bool(later) <= room:
                lines.append(f"{point.title} {point.sentences[-1].splitlines()[0]}")
            else:
                lines.append(f"report.html has {text.counted(later + 1, 'more cause')}.")
                break
        return [self.lead, *(line and f"  {line}" for line in lines), *[""] * bool(lines), *self.limits]


def answer(report: Report) -> Answer:
    cases = {case.name: case for case in report.cases}
    points = [_fault(fault, [cases[name] for name in fault.cases]) for fault in report.faults]
    news = sum(not fault.in_baseline for fault in report.faults)
    grouped = {name for fault in report.faults for name in fault.cases}
    points[news:news] = _unsettled(case for case in text.worst_first(report) if case.name not in grouped)
    return Answer(_lead(report, cases), points, list(_limits(report)))


def _lead(report: Report, cases: dict[str, CaseResult]) -> str:
    sources = defaultdict(list)
    for fault in report.faults:
        if not fault.in_baseline:
            sources[fault.label].append(fault)
    sentences = [_accusation(label, faults, cases) for label, faults in sources.items()][:_LISTED]
    labels = {case.verifier.label for case in report.cases}
    plain = all(text.outcome(case) == "pass" for case in report.cases)
    if report.ok and plain and len(labels) == 1:
        return f"{labels.pop()} shows no fault."
    if not sentences:
        return f"{text.headline(report)}."
    return " ".join([*sentences, *_acquittal(report)])


def _acquittal(report: Report) -> Iterator[str]:
    """A method is named only if each fault needs another. Otherwise it may just have lacked the case."""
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
    return f"{label} {verdict} {', or '.join(when[:_LISTED])}{', among others' * (len(when) > _LISTED)}."


def _fault(fault: Fault, cases: Sequence[CaseResult]) -> Point:
    first, known = cases[0], fault.recognised
    parts = dict.fromkeys(case.verifier.title or "the verifier" for case in cases)
    title = f"{fault.label}, in {_joined(parts)}"
    title += f", with {_joined(fault.conditions)}" * bool(fault.conditions)
    title += f": {text.counted(len(cases), 'case')} failed{', as in the baseline' * fault.in_baseline}."
    failures = sorted(first.telling_failures, key=lambda name: (*_BIAS, name).index(name))
    if "law" in failures and "paired" in failures:
        failures.remove("paired")  # it says the same, at length
    sentences = [f"{name}: {_short(first.findings[name].reason or 'it failed')}" for name in failures[:2]]
    if not known:
        cures = [sentence for label, sentence in text.explanation(first) if label == "cause"]
        return Point(title, sentences + [f"cause: {cure}" for cure in cures[:1]], text.rerun(first))
    others = len(cases) - known.cases
    unsure = f" {others:,} of these cases lack its marks, and may have another cause." * bool(others)
    sentences.append(f'This is the known fault "{known.name}". {known.what}{unsure}')
    advice = ["upgrade"] * bool(known.fixed_in) + [known.avoid] * bool(known.avoid)
    fixed = f"It is fixed in {known.fixed_in}." if known.fixed_in else "No release is known to fix it."
    sentences.append(fixed + f" To avoid it, {', or '.join(filter(None, advice))}." * bool(advice))
    return Point(title, sentences, text.rerun(first))


def _unsettled(cases: Iterable[CaseResult]) -> Iterator[Point]:
    """A verifier that can't be loaded gives every case the same error, which is worth reading once."""
    alike = defaultdict(list)
    for case in cases:
        if not case.acceptable:
            alike[text.outcome(case), case.error or next(iter(text.reasons(case)), ("",))[0]].append(case)
    for (outcome, _), (first, *others) in alike.items():
        names = first.name + f" and {text.counted(len(others), 'other case')}" * bool(others)
        title = f"{first.verifier.label}, {names}: {text.OUTCOMES[outcome]}."
        yield Point(title, [text.summary(first)], text.rerun(first))


def _limits(report: Report) -> Iterator[str]:
    if report.doubts:
        yield f"In doubt: {'; '.join(doubt.rstrip('.') for doubt in report.doubts)}."
    if passed := [case for case in report.cases if text.outcome(case) == "pass" and case.bias_bound]:
        bounds = text.span([case.bias_bound or 0 for case in passed])
        if paired := [case.paired_bound for case in passed if case.paired_bound]:
            bounds += f", and in the {len(paired):,} paired, {text.paired(*paired)}"
        yield f"In the {text.counted(len(passed), 'case')} that passed, the bias is at most {bounds}."
    if reasons := Counter(case.reason.rstrip(".") for case in report.left_out):
        listed = (f"{_short(reason)} ({count:,})" for reason, count in reasons.most_common())
        yield f"Left out, {text.counted(len(report.left_out), 'case')}: {_first(list(listed), 'reason')}."
    if layers := Counter(layer for case in report.cases for layer in case.verifier.not_run):
        yield f"Not run: {_first([layer for layer, _ in layers.most_common()], 'layer')}."


def _first(items: Sequence[str], noun: str) -> str:
    rest = len(items) - _LISTED
    more = [f"and {text.counted(rest, f'more {noun}')} in report.html"] * (rest > 0)
    return "; ".join([*items[:_LISTED], *more])


def _joined(words: Iterable[str]) -> str:
    *most, last = [*words] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def _short(sentence: str) -> str:
    return sentence if len(sentence) <= _LONGEST else textwrap.shorten(sentence, _LONGEST, placeholder="...")
