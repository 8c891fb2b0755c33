"""Shrinks a failure of a shrunk model with few runs, since each of its steps costs far more than a toy's."""

from collections.abc import Sequence

from draftaudit.checks.scenario.judging import Judge
from draftaudit.checks.scenario.model import Scenario, Wrong
from draftaudit.checks.scenario.shrinking import Shrinker
from draftaudit.loop.messages import EngineRequest

_COPIES, _RUNS = 2, 16
_SEEDS_APART = 1000


class StateShrinker(Shrinker):
    def __init__(self, judge: Judge, scenario: Scenario, wrong: Wrong) -> None:
        super().__init__(judge, scenario, wrong, _COPIES, _RUNS)

    def _try_requests(self, requests: Sequence[EngineRequest], tries: int = 1) -> bool:
        return super()._try_requests(requests, tries)

    def _shows(self, scenario: Scenario, tries: int = 1) -> bool | None:
        """Give the requests other seeds in each try, as a wrong state may need some acceptance length."""
        for shift in range(0, tries * _SEEDS_APART, _SEEDS_APART):
            requests = [one._replace(seed=one.seed and one.seed + shift) for one in scenario.requests]
            if (shows := super()._shows(scenario._replace(requests=requests), tries=1)) is not False:
                return shows
        return False
