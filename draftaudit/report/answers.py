"""The plain answer for each mode of each verifier in a report: is it lossless?"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from draftaudit.report import text
from draftaudit.report.model import CaseResult, Report

# What a failed check means, the most specific first.
_FAULTS = {
    "keys": "BIASED by key reuse across rounds",
    "window": "BIASED by a window that looks ahead",
    "law": "BIASED",
    "paired": "BIASED",
    "contract": "BROKEN",
    "drafts": "BROKEN drafts",
    "acceptance": "WRONG acceptance rate",
    "probes": "FAILS a probe, and no other check",
}


def answers(report: Report) -> Iterator[str]:
    """Lines of plain text."""
    verifiers: dict[tuple[str, str], list[CaseResult]] = defaultdict(list)
    for case in report.cases:
        verifiers[case.verifier.label, case.verifier.adapter].append(case)
    for (label, adapter), cases in verifiers.items():
        yield f"{label}, through the adapter {adapter}"
        for layer, count in Counter(layer for case in cases for layer in case.verifier.not_run).items():
            yield f"  not run{f' in {count} of {len(cases)} cases' * (count < len(cases))}: {layer}"
        left_out = Counter(case.reason for case in report.left_out if case.adapter == adapter)
        for reason, count in left_out.items():
            yield f"  left out, {text.counted(count, 'case')}: {reason}"
        for mode in sorted({case.mode for case in cases}):
            yield f"  {mode}: {answer([case for case in cases if case.mode == mode])}"


def answer(cases: list[CaseResult]) -> str:
    """A fault that the baseline lacks comes before any that it has."""
    news = [case for case in cases if case.contradicted]
    for check in (*_FAULTS, *cases[0].checks):
        fault = _FAULTS.get(check, f"FAILS the check {check}")
        if failed := [case for case in news or cases if _fails(case, check, anew=bool(news))]:
            count = sum(case.verdict == "fail" for case in cases)
            where = f"{failed[0].name}; {count} of {text.counted(len(cases), 'case')} failed"
            fault += ", as in the baseline" * all(case.known_failures and not news for case in failed)
            return f"{fault}: {failed[0].checks[check].reason} ({where})"
    if unsure := [case for case in cases if case.verdict != "pass"]:
        return f"no answer: {text.summary(unsure[0])} ({unsure[0].name})"
    bounds = text.span([case.bias_bound or 0 for case in cases])
    if paired := [case.paired_bound for case in cases if case.paired_bound]:
        bounds += f", and in the {len(paired):,} paired, {text.paired(*paired)}"
    return f"no fault found in {text.counted(len(cases), 'case')}; bias at most {bounds}"


def _fails(case: CaseResult, check: str, anew: bool) -> bool:
    failures = set(case.failures) - set(case.known_failures if anew else ())
    return any(name.partition("/")[0] == check for name in failures)
