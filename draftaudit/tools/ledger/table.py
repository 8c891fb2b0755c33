"""Formats the rows' reports as reports/ledger.md."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from draftaudit.checks.finding import Finding, Record
from draftaudit.report import text
from draftaudit.report.model import CaseResult, Report
from draftaudit.tools.ledger.plan import LedgerPlan, LedgerRow
from draftaudit.verifiers.known_faults import KnownFault

_UNCONFIRMED = "**unconfirmed failure**"
_LOOP, _PROBES = "Own loop", "Probes"
_INTRODUCTION = """\
# Which releases are lossless

`draftaudit ledger` writes this page from [ledger.yaml](ledger.yaml). Each row is the published wheel's own
code, run through the cases of the standard battery that are [listed below](#cases). For the whole battery on
one release, run `draftaudit check NAME==VERSION`.

| Cell | Meaning |
|---|---|
| pass ≤ 0.02 | All the column's cases passed, with [bias bounds](../docs/checks.md#law) of at most this. |
| 2 of 3 pass ≤ 0.02 | The others were left out, as the release or its adapter lacks something. |
| a link | A check failed, and the [fault](#faults) has been traced to the engine. |
| n/a | The release lacks the mode, its adapter can't reach it, or it is too old for the loop's adapter. |

The bounds take requests to be independent. Most are averages over the six positions of a text, so the bias of
a single position can be six times as large.

Probes are inputs that sampling would never meet, so an engine can fail one and be lossless on sound
input. A pass speaks only for the layers of the engine that ran, which `draftaudit check` lists."""
_DEFAULTS = """\
"By default" means a deployment that speculates and changes no other setting, with any valid request.
These answers come from reading the engine's source, and no server was run for them."""


class Entry(Record):
    """Holds one row as it is shown. ledger.json keeps these, so that a row can be run without the others."""

    cells: dict[str, str]
    """The text of each cell, by its column."""
    run: str
    """On what, and with which versions, the row was run."""
    complete: bool
    """Whether every case has a verdict, and every failure a known fault."""


def entry_of(plan: LedgerPlan, row: LedgerRow, report: Report) -> Entry:
    """Return the entry that shows a row's report."""
    cells = {}
    for column, names in _columns(plan).items():
        belongs = plan.is_of_loop if column == _LOOP else names.__contains__
        cases = [case for case in report.cases if belongs(case.name)]
        cells[column] = _cell(plan, row, cases, len(names), column == _PROBES)
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    run = (
        f"on {report.device}, with {versions}. The seed is {report.seed}, and the chance of a false alarm "
        f"in a row is at most {report.alpha:g}."
    )
    return Entry(cells=cells, run=run, complete=not any(loose_ends(plan, row, report)))


def render(plan: LedgerPlan, entries: Mapping[str, Entry]) -> str:
    """Return the ledger as Markdown, given the entries by their rows' names. Other rows show as not run."""
    parts = [_INTRODUCTION]
    for adapter, heading in plan.engines.items():
        rows = [
            [row.release.version, *_cells(plan, entries.get(row.name))]
            for row in plan.rows()
            if row.adapter == adapter
        ]
        parts += [f"## {heading}", _table(["Release", *_columns(plan)], rows)]
    parts += ["## Faults", _DEFAULTS, *(part for fault in plan.faults for part in _section(fault))]
    columns = _columns(plan).items()
    listed = [[mode, ", ".join(f"`{case}`" for case in cases)] for mode, cases in columns]
    parts += ["## Cases", _table(["Column", "Cases of the battery"], listed), *_provenance(entries)]
    return "\n\n".join(parts) + "\n"


def loose_ends(plan: LedgerPlan, row: LedgerRow, report: Report) -> Iterator[str]:
    """Yield what keeps a row from being published: unexplained failures, and cases with no verdict."""
    for case in report.cases:
        for check, finding in (_findings(case, probes=False) | _findings(case, probes=True)).items():
            if finding.status == "fail" and not plan.explaining(row, case.name, check):
                yield f"{case.name} fails {check}: {finding.reason}"
        if case.verdict in ("error", "inconclusive"):
            yield f"{case.name} has no verdict: {text.summary(case)}"


def _columns(plan: LedgerPlan) -> dict[str, tuple[str, ...]]:
    return plan.modes | ({_LOOP: plan.own_loop} if plan.own_loop else {}) | {_PROBES: plan.probed}


def _cells(plan: LedgerPlan, entry: Entry | None) -> list[str]:
    cells = entry.cells if entry else {}
    return [cells.get(column, "not run") for column in _columns(plan)]


def _cell(plan: LedgerPlan, row: LedgerRow, cases: list[CaseResult], planned: int, probes: bool) -> str:
    findings = [(case.name, *item) for case in cases for item in _findings(case, probes).items()]
    if failures := [(case, check) for case, check, finding in findings if finding.status == "fail"]:
        links = [[*map(_link, plan.explaining(row, *failure))] or [_UNCONFIRMED] for failure in failures]
        return ", ".join(dict.fromkeys(link for some in links for link in some))
    if any(case.error for case in cases):
        return "could not run"
    statuses = {finding.status for _, _, finding in findings}
    loose = not probes and any(case.bias_bound is None or case.bias_bound > case.tolerance for case in cases)
    if "inconclusive" in statuses or loose:
        return "inconclusive"
    passed = len({case for case, _, finding in findings if finding.status == "pass"})
    if not passed:
        return "n/a"
    claim = "pass" if passed == planned else f"{passed} of {planned} pass"
    return claim if probes else f"{claim} ≤ {text.bound(max(case.bias_bound or 0 for case in cases))}"


def _findings(case: CaseResult, probes: bool) -> dict[str, Finding]:
    """Return the findings of each probe, or else those of the other checks."""
    checks = dict(case.checks)
    probed = checks.pop("probes", None)
    if not probes:
        return checks
    return (probed.probes or {"probes": probed}) if probed else {}


def _link(fault: KnownFault) -> str:
    anchor = re.sub(r"[^\w -]", "", fault.name).replace(" ", "-").lower()
    return f"[**{fault.name}**](#{anchor})"


def _section(fault: KnownFault) -> list[str]:
    facts = []
    if fault.fixed_in:
        facts.append(f"Fixed in {fault.fixed_in}")
    if fault.avoid:
        facts.append(f"To avoid it, {fault.avoid}.")
    facts += [
        f"Reachable by default: {fault.reachable}",
        f"Upstream: {fault.line}",
        f"Confirmed: {fault.confirmed}",
    ]
    if fault.suite:
        facts.append(f"Suite: [audits/findings/{fault.suite}](../audits/findings/{fault.suite})")
    if not fault.seen:
        facts.append("**The cases behind the tables don't show it.**")
    return [f"### {fault.name}", fault.what, "\n".join(f"- {fact}" for fact in facts)]


def _provenance(entries: Mapping[str, Entry]) -> Iterator[str]:
    """Say how the rows were run. The rows of the commonest run aren't listed."""
    for rank, (run, _) in enumerate(Counter(entry.run for entry in entries.values()).most_common()):
        names = ", ".join(name for name, entry in entries.items() if entry.run == run)
        yield f"The exceptions {names} were run {run}" if rank else f"The rows were run {run}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))
