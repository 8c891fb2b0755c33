"""Defines the `calls` check. Does a fault strike all the requests of a call together, but only now and then?

The bounds of `law` and `paired` take trials to be independent, yet thousands of trials share each of a few
large calls. This check tests that on many small calls, and gives a bound that doesn't assume it.
"""

from draftaudit.checks.base import COVERED, Check, Planner, Study
from draftaudit.checks.paired.tables import PairedCounts
from draftaudit.drivers.chunks import strata

_LARGEST_CALL = 64  # requests: enough for a gross fault to stand out in one call
_CALLS_IN_A_CHUNK = 512  # so that a call is small where the verifier is slow, or the vocabulary wide


class CallsCheck(Check):
    def studies(self, planner: Planner, alpha: float) -> dict[str, Study] | str:
        if planner.covered and not planner.own_code:  # a function's calls are cheap
            return COVERED
        case, backend = planner.case, "cuda" if planner.backend == "cuda" else "native"
        chunk = planner.chunk("calls", backend)
        size = max(planner.plan("", backend).size // _CALLS_IN_A_CHUNK, strata(case))
        size = min(size, _LARGEST_CALL, chunk.batch)
        chunk = chunk._replace(trials=0, batch=max(1, size // case.group) * case.group)
        is_paired = PairedCounts.of(planner.tally) is not None
        if planner.failed:
            study = Study(f"{__name__}.study:study_failed_case", (chunk, planner.tally.trials), backend)
        else:
            arguments = chunk, planner.tally.trials, is_paired, planner.alpha
            study = Study(f"{__name__}.study:study_calls", arguments, backend)
        return {"calls": study}


CHECK = CallsCheck()
