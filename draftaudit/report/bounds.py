"""Says how much bias the cases that passed rule out, with what each bound covers and assumes."""

from collections.abc import Iterator

from draftaudit.cases.conditions import MODES
from draftaudit.report import text
from draftaudit.report.model import EMPTY_BOUND, CaseResult, Report

_SCOPES = {
    "sequence": "",
    "transitions": ", averaged over positions",
    "pooled tokens": ", for pooled tokens averaged over positions",
}


def bounds(report: Report) -> Iterator[str]:
    """Yield a line on the best bound and the weakest, and a line on what they assume."""
    passed = [case for case in report.cases if text.outcome(case) == "pass" and case.bias_bound]
    if not passed:
        return
    best = min(passed, key=lambda case: (len(_features(case)), case.bias_bound))
    where = f"In the case {best.name}" if _features(best) else "With plain sampling"
    said = f"{where}, any bias is {_limits(best)}."
    weakest = max(passed, key=lambda case: case.best_bound or 0)
    if weakest is not best:
        is_paired = weakest.best_bound == weakest.paired_bound
        limit = _paired(weakest) if is_paired else _counted(weakest)
        said += f" The weakest of the {len(passed):,} cases' bounds is {limit}, in {weakest.name}."
    yield said
    assumed = "These bounds take requests to be independent."
    if by_calls := [case.calls_bound for case in passed if case.calls_bound]:
        limit = text.percent(best.calls_bound or max(by_calls))
        where = "in the first of those cases" if best.calls_bound else "in the cases that test this"
        assumed += " If a fault strikes whole batches now and then, "
        assumed += f"a token's chance is off by less than {limit} {where}."
    yield assumed


def _features(case: CaseResult) -> set[str]:
    return set(case.conditions) - MODES


def _limits(case: CaseResult) -> str:
    if not case.paired_bound:
        return f"below {_counted(case)}"
    if (case.bias_bound or 1) > EMPTY_BOUND:
        return f"below {_paired(case)}"
    return f"below {_paired(case)}, and below {_counted(case, ' in any case')}"


def _paired(case: CaseResult) -> str:
    return f"{text.percent(case.paired_bound or 1)} if the random generator is sound"


def _counted(case: CaseResult, always: str = "") -> str:
    scope = _SCOPES.get(str(case.bias_scope), ", for a reply's first tokens")
    return f"{text.percent(case.bias_bound or 1)}{always}{scope}"
