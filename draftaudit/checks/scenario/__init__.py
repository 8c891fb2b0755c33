"""Defines the `scenario` check. In generated traffic, is every token's distribution exactly the target's?

study -> generation -> the engine's loop -> judging, against a reference -> shrinking -> steps
"""

from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Planner, Study
from draftaudit.verifiers.traits import Traits


class ScenarioCheck(Check):
    weight = 1
    needs = "tokens"
    studies_need = "traffic"

    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        if not traits.takes_traffic:
            return "only an engine's own loop takes generated requests, and not when it serves a drafter"
        if case.is_shrunk:
            return "the target isn't a toy, so the `state` check has its scenarios"
        if case.engine and case.engine.traffic == 0:
            return "the case asks for no generated requests"
        return None

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        seed = planner.chunk("scenario").seed
        return {
            "traffic": Study(f"{__name__}.toys:study_toy", (seed, alpha, planner.explains), planner.backend)
        }


CHECK = ScenarioCheck()
