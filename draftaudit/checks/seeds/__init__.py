"""Defines the `seeds` check. Do the seeds that an engine gives to unseeded requests take enough values?

Two requests that get the same seed write the same text. Each text alone follows the target, so no count of
tokens shows it.
"""

from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.checks.base import Check, Planner, Study
from draftaudit.verifiers.traits import Traits

_REQUESTS, _AT_ONCE = 2**14, 1000


class SeedsCheck(Check):
    def reason_to_skip(self, case: Case, traits: Traits) -> str | None:
        if case.seeds != "none":
            return "the requests bring their own seeds"
        if case.is_tree or case.logprobs or case.vocabulary or set(in_use(case.mix)) - {"temperature"}:
            return "it is left to the cases of plain sampling"
        return None

    def studies(self, planner: Planner, alpha: float) -> dict[str, Study]:
        chunk = planner.chunk("seeds", trials=min(_REQUESTS, planner.case.max_trials))
        chunk = chunk._replace(batch=min(chunk.trials, _AT_ONCE))
        return {"repeats": Study(f"{__name__}.study:count_repeats", (chunk,))}


CHECK = SeedsCheck()
