"""Writes the answer that every report opens with: is it lossless, why not, and what should be done?"""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from draftaudit.omissions import Omission, sentence
from draftaudit.report import real_models, text, traffic
from draftaudit.report.bounds import bounds
from draftaudit.report.model import SPECULATION_OFF, CaseResult, Fault, RecognisedFault, Report
from draftaudit.report.replays import replay_file
from draftaudit.report.symptoms import BIASED, own_mistake, symptom, telling_checks

_LISTED = 3
_SEE_BELOW = "Each cause below says what can be done about it."
_MOST_CONDITIONS = 4  # A longer list only describes the case, and says nothing of the cause.
_LONGEST, _BRIEF = 400, 120  # characters of a sentence that is quoted from a case, and of a minor omission


class Point(NamedTuple):
    """Explains one cause of failed or undecided cases, with the command that repeats it."""

    title: str
    sentences: list[str]
    command: str
    steps: tuple[str, ...] = ()
    """How to bring it about, if it was found in a scenario."""


class Answer(NamedTuple):
    """Holds the opening of a report."""

    verdict: str
    advice: str
    """What to do, and what passed. It is empty unless a fault was found."""
    points: list[Point]
    limits: list[str]
    """How far the answer reaches: the omissions, the gravest first, and then the bounds. None may be cut."""

    @property
    def lead(self) -> str:
        return f"{self.verdict} {self.advice}".rstrip()

    def lines(self, room: int) -> list[str]:
        """Return the answer in about `room` lines. Points shrink to one line, and then to a count."""
        room -= 2 + len(self.limits)
        lines: list[str] = []
        for number, point in enumerate(self.points):
            later = len(self.points) - number - 1
            sentences = [line for sentence in point.sentences for line in sentence.split("\n")[:_LISTED]]
            steps = (f"{count}. {step}" for count, step in enumerate(point.steps, 1))
            whole = ["", point.title, *sentences, *steps, f"Repeat it: {point.command}"]
            if not number or len(lines) + len(whole) + min(later, _LISTED) <= room:
                lines += whole
            elif len(lines) + (2 if later else 1) <= room:
                lines.append(f"{point.title} {point.sentences[-1].splitlines()[0]}")
            else:
                lines.append(f"report.html has {text.counted(later + 1, 'more cause')}.")
                break
        indented = [line and f"  {line}" for line in lines]
        return [self.lead, *indented, "", *self.limits] if lines else [self.lead, *self.limits]


def answer(report: Report, out: Path = Path()) -> Answer:
    """Return the answer. `out` is the folder of the reports, as the commands in it should name that."""
    if report.real_model:
        verdict, parts, limits = real_models.opening(report, report.real_model)
        return Answer(verdict, "", [Point(*part) for part in parts], limits)
    cases = {case.name: case for case in report.cases}
    points = [_fault(fault, cases, out) for fault in report.faults]
    news = sum(not fault.in_baseline for fault in report.faults)
    grouped = {name for fault in report.faults for name in fault.cases}
    points[news:news] = _unsettled(case for case in text.worst_first(report) if case.name not in grouped)
    first, *others = _verdict(report, cases)
    new = [fault for fault in report.faults if not fault.in_baseline]
    advice = " ".join([_what_to_do(new, cases), *_acquittal(report)]) if new else ""
    quoted = _for_the_first_sentence(report)
    verdict = " ".join([_qualified(first, quoted, report.exit_code), *others])
    limits = [*_omissions(report, quoted), *bounds(report), *filter(None, [traffic.sentence(report.cases)])]
    return Answer(verdict, advice, points, limits)


def _verdict(report: Report, cases: dict[str, CaseResult]) -> list[str]:
    new = [fault for fault in report.faults if not fault.in_baseline]
    labels = {case.verifier.label for case in report.cases}
    plain = all(text.outcome(case) == "pass" for case in report.cases)
    if report.ok and plain and len(labels) == 1:
        scope = f" in the {text.counted(len(cases), 'case')} that it supports" if report.left_out else ""
        return [f"{labels.pop()} shows no fault{scope}."]
    if not new:
        return [f"{text.headline(report)}."]
    return _accusations(new, cases)[:_LISTED]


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


def _accusations(faults: Sequence[Fault], cases: dict[str, CaseResult]) -> list[str]:
    """Return a sentence for each thing that a source does wrong. A bias of speculation's comes first."""
    alike, mistakes = defaultdict(list), []
    for fault in faults:
        first = _first(fault, cases)
        if mistake := own_mistake(first):
            mistakes.append(f'The case "{first.name}" failed: {mistake}.')
        else:
            alike[fault.label, symptom(first), bool(fault.without_speculation)].append(fault)
    ranked = sorted(alike.items(), key=lambda item: (item[0][2], item[0][1] != BIASED))
    sentences, last = [], None
    for (label, does, without_speculation), some in ranked:
        sentences.append(_accusation("It also" if label == last else label, does, without_speculation, some))
        last = label
    return sentences + mistakes


def _accusation(label: str, does: str, without_speculation: bool, faults: Sequence[Fault]) -> str:
    if without_speculation and does == BIASED:
        does = "samples wrongly"
    broadest = [one for one in faults if not any(set(o.conditions) < set(one.conditions) for o in faults)]
    when = list(dict.fromkeys(map(_when, broadest)))
    said = f"{label} {does}"
    if all(when):
        said += f" {', or '.join(when[:_LISTED])}{', among others' if len(when) > _LISTED else ''}"
    return f"{said}, with or without speculation." if without_speculation else f"{said}."


def _when(fault: Fault) -> str:
    if fault.recognised and fault.recognised.when:
        return fault.recognised.when
    if len(fault.conditions) > _MOST_CONDITIONS:
        return f"in the case {fault.cases[0]}"
    return f"with {_joined(fault.conditions)}" if fault.conditions else ""


def _what_to_do(faults: Sequence[Fault], cases: dict[str, CaseResult]) -> str:
    if unknown := [fault for fault in faults if not fault.recognised]:
        first = _first(unknown[0], cases)
        lines = (first.findings[name].source for name in telling_checks(first))
        if line := next(filter(None, lines), None):
            return f"Look first at {line.file}:{line.line}."
        return "To track it down, start with the command that repeats it, below."
    known = [fault.recognised for fault in faults if fault.recognised]
    steps, it = [], "it" if len(faults) == 1 else "these faults"
    is_one_source = len({fault.label for fault in faults}) == 1
    fixes = [one.fixed_in for one in known if one.fixed_in and is_one_source]
    ways = dict.fromkeys(one.avoid for one in known)
    has_one_way = len(ways) == 1 and all(ways)
    if len(fixes) == len(known):
        source = cases[faults[0].cases[0]].verifier
        how = "take the fix from" if source.root or source.patched else "upgrade to"
        steps.append(f"{how} {max(fixes, key=Version)}")
    elif fixes and not has_one_way:
        rest = _to_avoid(one for one in known if not one.fixed_in)
        advice = f"Release {max(fixes, key=Version)} fixes {len(fixes)} of these {len(known)} faults."
        return f"{advice} For the rest, {rest}." if rest else f"{advice} {_SEE_BELOW}"
    if (has_one_way or not steps) and (way := _to_avoid(known)):
        steps.append(way)
    if steps:
        return f"To avoid {it}, {', or '.join(steps)}."
    return "No fix is known." if len(faults) == 1 else _SEE_BELOW


def _to_avoid(known: Iterable[RecognisedFault]) -> str | None:
    """Return the steps that avoid all these faults, if each has one and they are few enough to list."""
    ways = dict.fromkeys(one.avoid for one in known)
    return ", and ".join(map(str, ways)) if all(ways) and len(ways) <= _LISTED else None


def _first(fault: Fault, cases: dict[str, CaseResult]) -> CaseResult:
    """Return the simplest case that shows the fault."""
    case, example = cases[fault.cases[0]], fault.counterexample
    return case.as_shrunk(example) if example else case


def _fault(fault: Fault, by_name: dict[str, CaseResult], out: Path) -> Point:
    first, known, example = _first(fault, by_name), fault.recognised, fault.counterexample
    cases = [by_name[name] for name in fault.cases]
    command, steps = text.rerun(first), example.steps if example else ()
    if example and example.suite:
        command = text.command(["draftaudit", str(replay_file(out, example)), "--out", "reports/repeat"])
    parts = dict.fromkeys(case.verifier.title or "the verifier" for case in cases)
    title = f"{fault.label}, in {_joined(parts)}"
    if when := _when(fault):
        title += f", {when}"
    title += f": {text.counted(len(cases), 'case')} failed"
    title += ", as in the baseline." if fault.in_baseline else "."
    sentences = [_finding(first, name) for name in telling_checks(first)[: 1 if known else 2]]
    if example and (needs := [need for need in example.needs if need != "speculation"]):
        sentences.append(f"It goes away without {' or without '.join(needs)}.")
    if first.changed_failures:
        sentences.append("The baseline fails this case too, but less or differently.")
    if not known:
        cures = (one for one in first.causes if one.law == "pass" and one.change != SPECULATION_OFF)
        causes = [f"With {cure.change} the bias goes away, so {cure.meaning}." for cure in cures][:1]
        return Point(title, [*sentences, *_with_speculation_off(fault, first), *causes], command, steps)
    named = f'This is the known fault "{known.name}". {known.what}'
    if others := len(cases) - known.cases:
        named += f" {others:,} of these cases only resemble it, and may have another cause."
    fix = f"It is fixed in {known.fixed_in}." if known.fixed_in else "No release is known to fix it."
    if known.avoid:
        fix += f" To avoid it{' without upgrading' if known.fixed_in else ''}, {known.avoid}."
    ending = " ".join([*_with_speculation_off(fault, first), fix])
    return Point(title, [*sentences, named, ending], command, steps)


def _finding(case: CaseResult, check: str) -> str:
    """Return a finding's reason as a sentence. A probe is named, since its input isn't an ordinary one."""
    reason = _short(case.findings[check].reason or f"the check `{check}` failed")
    if check.startswith("probes/"):
        return sentence(f"In the probe {check.partition('/')[2]}, {reason}")
    return sentence(reason, capital=reason.split()[0].isalpha())


def _with_speculation_off(fault: Fault, first: CaseResult) -> list[str]:
    if fault.without_speculation is not None:
        return [
            "It is there without speculation too." if fault.without_speculation else "It needs speculation."
        ]
    is_an_engine = first.verifier.title and not own_mistake(first)
    return ["It wasn't tried without speculation."] if is_an_engine else []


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
        if kind == "case":
            absent = {left.name for left in report.left_out}
            adapted = {name for one in omissions for name in one.cases} - absent
            counts = {"Left out": absent, "Run without a feature": adapted}
            said = [f"{how}, {text.counted(len(names), 'case')}" for how, names in counts.items() if names]
            reasons = " ".join(_short(one.what, _BRIEF) for one in omissions[:2])
            yield f"{'. '.join(said) or 'Left out'}: {reasons}{_more(len(omissions) - 2)}"
        else:
            first = (_short(text.omission(one), 2 * _BRIEF) for one in omissions[:2])
            yield " ".join(first) + _more(len(omissions) - 2)


def _more(number: int) -> str:
    return f" report.html has {number:,} more." if number > 0 else ""


def _joined(words: Iterable[str]) -> str:
    *most, last = [*words] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def _short(words: str, longest: int = _LONGEST) -> str:
    return words if len(words) <= longest else textwrap.shorten(words, longest, placeholder="...")
