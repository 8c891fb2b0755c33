"""Formats the rows' entries and the known faults as reports/ledger.md."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from packaging.version import Version

from draftaudit.report import text
from draftaudit.tools.ledger.entries import Cell, Entry
from draftaudit.tools.ledger.plan import LedgerPlan
from draftaudit.verifiers.known_faults import KnownFault

_INTRODUCTION = """\
# Which releases are lossless

These faults are open in each engine's newest audited release. "By default" says whether a deployment that
speculates, and changes no other setting, can meet the fault with a valid request. That comes from reading
the engine's source."""
_ROWS = """\
Each row is the published wheel's own code, run through [some cases](#cases) of the standard battery. For the
whole battery on one release, run `draftaudit check NAME==VERSION`.

A pass comes with its best [bound on the bias](../docs/checks.md#the-bias-bound), which holds for all its
cases. One marked † is [paired](../docs/checks.md#paired), and assumes an ideal random generator. The others
are counted, and most of those are averages over the six positions of a text. All take requests to be
independent. "2 of 3" means that the release or its adapter lacks what the other cases need, and a group that
it lacks altogether isn't listed. "Own loop" runs the whole engine, which chooses its model runner itself.

Probes are inputs that sampling would never meet, so an engine can fail one and be lossless on sound input.
A pass speaks only for the layers of the engine that ran, which `draftaudit check` lists."""
_UNDECIDED = {"error": "could not run", "inconclusive": "inconclusive"}


def render(plan: LedgerPlan, entries: Mapping[str, Entry]) -> str:
    """Return the ledger as Markdown, given the entries by their rows' names. Other rows show as not run."""
    faults = defaultdict(list)
    for fault in plan.faults:
        faults[fault.package].append(fault)
    heading = ["Newest release", "Open fault", "By default", "To avoid it"]
    parts = [_INTRODUCTION, _table(heading, _open_faults(plan, faults)), "## Release by release", _ROWS]
    for adapter, title in plan.engines.items():
        rows = [row for row in plan.rows() if row.adapter == adapter]
        results = ([row.release.version, *_results(entries.get(row.name))] for row in reversed(rows))
        parts += [f"### {title}", _table(["Release", "Faults found", "Passed"], results)]
    parts.append("## Faults")
    shown = {name for entry in entries.values() for cell in entry.cells.values() for name in cell.faults}
    for package, some in faults.items():
        summary = _table(["Fault", "Fixed in", "By default", "Without speculation"], map(_summary, some))
        sections = (part for fault in some for part in _section(fault, fault.name in shown))
        parts += [f"### {package}", summary, *sections]
    listed = ([group, ", ".join(f"`{case}`" for case in cases)] for group, cases in plan.groups().items())
    parts += ["## Cases", _table(["Group", "Cases of the battery"], listed), *_provenance(entries)]
    parts.append("`draftaudit ledger` writes this page from [ledger.yaml](ledger.yaml).")
    return "\n\n".join(parts) + "\n"


def _open_faults(plan: LedgerPlan, faults: Mapping[str, Sequence[KnownFault]]) -> Iterator[list[str]]:
    """Yield a row for each open fault that matters by default, and one for the rest of an engine's."""
    versions = defaultdict(list)
    for row in plan.rows():
        versions[row.release.name].append(row.release.version)
    for package, known in versions.items():
        unfixed = [fault for fault in faults.get(package, ()) if not fault.fixed_in]
        rows = [[_link(one.name), "Yes", one.avoid or "none known"] for one in unfixed if one.by_default]
        if others := [fault.name for fault in unfixed if not fault.by_default]:
            rows.append([", ".join(map(_link, others)), "No", "keep the defaults"])
        for number, cells in enumerate(rows or [["none known", "", ""]]):
            yield ["" if number else f"**{package} {max(known, key=Version)}**", *cells]


def _results(entry: Entry | None) -> list[str]:
    """Return what failed in a row, and what passed."""
    if entry is None:
        return ["not run", "not run"]
    cells = entry.cells.items()
    failed = [_link(name) for _, cell in cells for name in cell.faults]
    failed += [f"**{group}: unconfirmed failure**" for group, cell in cells if cell.unconfirmed]
    failed += [f"{group}: {_UNDECIDED[cell.status]}" for group, cell in cells if cell.status in _UNDECIDED]
    passed = (_passed(group, cell) for group, cell in cells if cell.status == "pass")
    return [", ".join(dict.fromkeys(failed)), ", ".join(passed)]


def _passed(group: str, cell: Cell) -> str:
    bound = "" if cell.bound is None else f" ≤ {text.bound(cell.bound)}{'†' if cell.paired else ''}"
    return group + bound + (f" ({cell.share[0]} of {cell.share[1]})" if cell.share else "")


def _summary(fault: KnownFault) -> list[str]:
    answers = ("Yes" if answer else "No" for answer in (fault.by_default, fault.without_speculation))
    return [_link(fault.name), fault.fixed_in or "open", *answers]


def _link(name: str) -> str:
    anchor = re.sub(r"[^\w -]", "", name).replace(" ", "-").lower()
    return f"[{name}](#{anchor})"


def _section(fault: KnownFault, in_a_row: bool) -> list[str]:
    facts = [f"To avoid it, {fault.avoid}."] if fault.avoid else []
    facts += [f"By default: {fault.reachable}", f"Source: {fault.line}", f"Confirmed: {fault.confirmed}"]
    if fault.upstream:
        links = (f"[{one}](https://github.com/{one.replace('#', '/issues/')})" for one in fault.upstream)
        facts.append(f"Upstream: {', '.join(links)}")
    if fault.suite:
        facts.append(f"Suite: [audits/findings/{fault.suite}](../audits/findings/{fault.suite})")
    if not in_a_row:
        facts.append("The cases behind the releases' rows don't show it.")
    return [f"#### {fault.name}", fault.what, "\n".join(f"- {fact}" for fact in facts)]


def _provenance(entries: Mapping[str, Entry]) -> Iterator[str]:
    """Say how the rows were run. The rows of the commonest run aren't listed."""
    for rank, (run, _) in enumerate(Counter(entry.run for entry in entries.values()).most_common()):
        names = ", ".join(name for name, entry in entries.items() if entry.run == run)
        yield f"The exceptions {names} were run {run}" if rank else f"The rows were run {run}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))
