"""Keeps a large run's report small, by dropping the plots that nobody will look at."""

from collections.abc import Sequence

from draftaudit.checks.finding import Finding
from draftaudit.report import charts
from draftaudit.report.model import CaseResult

_TABLES = ("sequences", "by_position", "by_context", "lengths")
_CELLS = 5000
"""In a whole report. Each takes about 170 bytes."""


def slimmed(cases: Sequence[CaseResult]) -> tuple[CaseResult, ...]:
    """Return the cases with about `_CELLS` cells of plots between them, if they have more.

    The failed checks share them, each keeping those that stray furthest, since a baseline compares these.
    """
    tables = [
        (finding.status, len(cells))
        for case in cases
        for finding in case.checks.values()
        for name in _TABLES
        if (cells := getattr(finding, name))
    ]
    if sum(size for _, size in tables) <= _CELLS:
        return tuple(cases)
    share = _fair_share([size for status, size in tables if status == "fail"])
    return tuple(
        case.model_copy(update={"checks": {name: _cut(one, share) for name, one in case.checks.items()}})
        for case in cases
    )


def _fair_share(sizes: list[int]) -> int:
    """Return the most cells that each table can keep. What a small table doesn't use goes to the others."""
    room = _CELLS
    for number, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - number)):
            return max(1, share)
        room -= size
    return _CELLS


def _cut(finding: Finding, share: int) -> Finding:
    tables: dict[str, object] = dict.fromkeys(_TABLES)
    if finding.status == "fail":
        tables = {
            name: charts.furthest_in_order(getattr(finding, name) or (), share) or None for name in _TABLES
        }
    return finding.model_copy(update=tables)
