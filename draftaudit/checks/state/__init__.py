"""Defines the `state` check. With a real architecture, is every token's row what its weights give?

The engine keeps a KV cache or a recurrent state, and must roll it back after a rejected draft. transformers
reads each whole text in one pass and keeps nothing, so any difference lies in the engine's state.
"""

from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Planner, Study
from draftaudit.verifiers.traits import Traits


class StateCheck(Check):
    needs = "tokens"
    studies_need = "traffic"

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        return None if case.is_shrunk else "the target isn't a shrunk model, so it has no state to check"

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        arguments = planner.chunk("state").seed, planner.explains
        return {"traffic": Study(f"{__name__}.study:study", arguments, planner.backend)}


CHECK = StateCheck()
