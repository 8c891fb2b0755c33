"""Says early when a run will take hours, and what to pass instead. It has no say in what is counted."""

import math
from collections.abc import Sequence
from statistics import fmean

from draftaudit.run.evidence import Evidence
from draftaudit.run.verdict import judge

_LONG, _QUICK = 3600, 600  # seconds
_TELLING = 1.0  # seconds of counting, before its speed is trusted
_LOOSEST = 0.5


def can_forecast(evidence: Evidence) -> bool:
    return evidence.seconds >= _TELLING and evidence.tally.trials > 0 and not evidence.finished


def warning(evidence: Evidence, cases: int, earlier: Sequence[float] = ()) -> str | None:
    """Return a warning if the `cases` that are left need hours. `earlier` has the others' seconds."""
    assert evidence.plan
    settings, trials = evidence.settings, evidence.plan.trials // evidence.shard.of
    speed = evidence.tally.trials / evidence.seconds
    if trials * cases / speed < _LONG:
        return None
    if settings.stops_early and (bound := judge(evidence).bound):  # it falls with the root of the trials
        trials = min(trials, round(evidence.tally.trials * (bound.value / settings.tolerance) ** 2))
    # One slow case, such as on a wide vocabulary, says little of the rest if many quick ones came before it.
    own = trials / speed
    if (seconds := own + (cases - 1) * fmean([own, *earlier])) < _LONG:
        return None
    if settings.stops_early:
        looser = min(_LOOSEST, settings.tolerance * math.sqrt(seconds / _QUICK))
        fix = f"--tolerance {looser:.1g}" if looser > settings.tolerance else "more --workers"
    else:
        fix = f"--trials {max(1, int(speed * _QUICK / cases))}, or --trials auto"
    if cases > 1:
        fix += ", or choose cases with -k"
    whole = f"The {cases:,} cases that are left take about" if cases > 1 else "That takes"
    return (
        f"{settings.name} plays {speed:,.0f} trials a second, and needs about {trials:,}. "
        f"{whole} {seconds / 3600:,.1f} hours. For a quicker and coarser answer, pass {fix}."
    )
