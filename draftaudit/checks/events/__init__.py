"""Defines the `events` check. Did all that a case is about happen in the engine's loop?"""

from collections.abc import Sequence

from draftaudit.cases.engine import EVENT
from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Counts
from draftaudit.checks.finding import Finding
from draftaudit.verifiers.traits import Traits


class EventsCheck(Check):
    needs = "tokens"

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        return None if case.engine and case.engine.events else "the case awaits no event of an engine's loop"

    def judge(self, counts: Counts, alpha: float) -> Finding:
        tables = counts.tally.tables
        events = {name.removeprefix(EVENT): int(tables[name][0]) for name in tables if name.startswith(EVENT)}
        finding = Finding(status="pass", events=events)
        if missing := [name for name, count in events.items() if not count]:
            return lacking_events(finding, missing)
        return finding


def lacking_events(finding: Finding, missing: Sequence[str]) -> Finding:
    """Return the finding as inconclusive, because these events that its case awaits never happened."""
    reason = f"the engine's loop had no {' and no '.join(missing)}"
    return finding.turned("inconclusive", reason, "events.missing", events=" ".join(missing))


CHECK = EventsCheck()
