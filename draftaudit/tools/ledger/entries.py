"""Reduces a row's report to what the ledger shows of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal

from draftaudit.checks.finding import Finding, Record
from draftaudit.report import text
from draftaudit.report.model import CaseResult, Report
from draftaudit.tools.ledger.plan import PROBES, LedgerPlan, LedgerRow


class Cell(Record):
    """Holds the result of one group of cases on one release."""

    status: Literal["pass", "fail", "inconclusive", "error", "unsupported"]
    faults: tuple[str, ...] = ()
    """The known faults that explain its failures."""
    unconfirmed: bool = False
    """Whether it has a failure that no known fault explains."""
    share: tuple[int, int] | None = None
    """How many cases passed, and of how many, if the others were left out."""
    bound: float | None = None
    """The largest of the cases' bounds, where each case gives the tighter of its counted and paired ones."""
    paired: bool = False
    """Whether `bound` rests on a paired bound, and so assumes an ideal generator."""


class Entry(Record):
    """Holds one row. ledger.json keeps these, so that a row can be run without the others."""

    cells: dict[str, Cell]
    """By the name of the group of cases."""
    run: str
    """On what, and with which versions, the row was run."""
    complete: bool
    """Whether every case has a verdict, and every failure a known fault."""


def entry_of(plan: LedgerPlan, row: LedgerRow, report: Report) -> Entry:
    """Return the entry that shows a row's report."""
    cells = {}
    for group, names in plan.groups().items():
        cases = [case for case in report.cases if plan.belongs(case.name, group)]
        cells[group] = _cell(partial(plan.explaining, row, report), cases, len(names), group == PROBES)
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    run = (
        f"on {report.device}, with {versions}. The seed is {report.seed}, and the chance of a false alarm "
        f"in a row is at most {report.alpha:g}."
    )
    return Entry(cells=cells, run=run, complete=not any(loose_ends(plan, row, report)))


def loose_ends(plan: LedgerPlan, row: LedgerRow, report: Report) -> Iterator[str]:
    """Yield what keeps a row from being published: failures and missing verdicts that no fault explains."""
    for case in report.cases:
        for check, finding in (_findings(case, probes=False) | _findings(case, probes=True)).items():
            if finding.status == "fail" and not plan.explaining(row, report, case.name, check):
                yield f"{case.name} fails {check}: {finding.reason}"
        undecided = [check for check, finding in case.checks.items() if finding.status == "inconclusive"]
        is_known = undecided and all(plan.sighted(row, case.name, check) for check in undecided)
        if case.verdict == "error" or (case.verdict == "inconclusive" and not is_known):
            yield f"{case.name} has no verdict: {text.summary(case)}"


def _cell(
    explaining: Callable[[str, str], list[str]], cases: Sequence[CaseResult], planned: int, probes: bool
) -> Cell:
    findings = [(case.name, *item) for case in cases for item in _findings(case, probes).items()]
    if failures := [(case, check) for case, check, finding in findings if finding.status == "fail"]:
        explained = [explaining(*failure) for failure in failures]
        names = dict.fromkeys(name for faults in explained for name in faults)
        return Cell(status="fail", faults=tuple(names), unconfirmed=not all(explained))
    if any(case.error for case in cases):
        return Cell(status="error")
    loose = not probes and any((case.best_bound or 1) > case.tolerance for case in cases)
    if loose or any(finding.status == "inconclusive" for _, _, finding in findings):
        return Cell(status="inconclusive")
    passed = len({case for case, _, finding in findings if finding.status == "pass"})
    if not passed:
        return Cell(status="unsupported")
    share = None if passed == planned else (passed, planned)
    if probes:
        return Cell(status="pass", share=share)
    counted = max(case.bias_bound or 0 for case in cases)
    best = max(case.best_bound or 0 for case in cases)
    return Cell(status="pass", share=share, bound=best, paired=best < counted)


def _findings(case: CaseResult, probes: bool) -> dict[str, Finding]:
    """Return the findings of each probe, or else those of the other checks."""
    checks = dict(case.checks)
    probed = checks.pop("probes", None)
    if not probes:
        return checks
    return (probed.probes or {"probes": probed}) if probed else {}
