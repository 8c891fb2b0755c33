"""Defines the `window` check. Is each draft admitted without a look at that draft, or at later ones?"""

from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.schema import Case
from draftaudit.checks.base import ALL_GREEDY, Check, Planner, Study
from draftaudit.verifiers.traits import Traits

_REDRAWN = 2048


class WindowCheck(Check):
    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        if case.greedy:
            return ALL_GREEDY
        return (
            None
            if isinstance(case.window, ScheduledWindow)
            else "the number of drafts to verify doesn't depend on the drafts"
        )

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        return {
            "redraw": Study(f"{__name__}.study:redraw_blocks", (planner.chunk("window", trials=_REDRAWN),))
        }


CHECK = WindowCheck()
