"""Cuts the battery down for a verifier so slow that all of it would take hours."""

from contextlib import suppress
from dataclasses import replace

from draftaudit.cases.schema import Case, Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.workers import Workers

_SLOW = 5e-4  # seconds for one request's round. The whole battery then takes half an hour.
_TRIALS = 16
_REASON = "the verifier is too slow for the whole battery, which --full runs"
_TOLERANCES = {
    **dict.fromkeys(("standard-sampled", "standard-fixed", "block-sampled", "block-fixed"), 0.1),
    **dict.fromkeys(("standard-sampled-greedy", "standard-fixed-greedy"), 0.3),
    **dict.fromkeys(("standard-sampled-temperatures", "standard-fixed-temperatures"), 0.3),
    **dict.fromkeys(("standard-sampled-top-k", "standard-fixed-top-p"), 0.2),
    **dict.fromkeys(("standard-sampled-ragged", "standard-sampled-one-draft"), 0.2),
    **dict.fromkeys(("standard-sampled-bfloat16", "standard-sampled-wide", "tree-static"), 0.3),
}


def within_reach(suite: Suite, workers: Workers, backend: str) -> Suite:
    """Only a user's function that takes its requests one at a time can be that slow."""
    kept = [case for case in suite.cases if case.name in _TOLERANCES]
    if not kept or kept[0].verifier.adapter != "function":
        return suite
    timings = (_seconds_a_round(case, workers, backend) for case in kept)
    if (seconds := next((timing for timing in timings if timing is not None), 0)) < _SLOW:
        return suite
    cases = tuple(changed(case, tolerance=max(case.tolerance, _TOLERANCES[case.name])) for case in kept)
    note = (
        f"The verifier takes {1000 * seconds:.2g} ms for one request, so only {len(cases)} of the "
        f"{len(suite.cases)} cases run, with looser tolerances. --full runs them all, and -k or --case some."
    )
    skipped = tuple((case, _REASON) for case in suite.cases if case.name not in _TOLERANCES)
    return replace(suite, cases=cases, skipped=skipped, notes=(*suite.notes, note))


def _seconds_a_round(case: Case, workers: Workers, backend: str) -> float | None:
    """None if the case can't be played, which the run will report."""
    with suppress(AuditError):
        dispatcher = Dispatcher(case, Executors(workers, None, workers.describe(backend).result(), run=0), 0)
        if not dispatcher.per_request:
            return 0
        (counted,) = dispatcher.count([dispatcher.plan(0).chunk(0)._replace(trials=_TRIALS, batch=_TRIALS)])
        return counted.seconds / max(1, counted.tally.rounds)
    return None
