"""Goes on with new scenarios after a run's plan, and steers them toward what hasn't been met."""

import itertools
import random
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import chain

from draftaudit.cases.schema import Case, Suite
from draftaudit.checks.scenario.pairs import PairCount
from draftaudit.drivers.variants import changed
from draftaudit.errors import InputError
from draftaudit.omissions import Omission
from draftaudit.plan.model import PlannedCase
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import imposed, plan_case, without_unsuited_cases
from draftaudit.plan.scenarios import most_promising, templates
from draftaudit.report.model import CaseResult
from draftaudit.report.traffic import figures_of
from draftaudit.verifiers.loading import at_commits

_GIVE_UP = 40  # scenarios in a row that couldn't be played
_LAG = 8  # scenarios. The latest don't steer the next, so that it is the same with any number of workers


class Exploration:
    def __init__(self, suite: Suite, options: RunOptions) -> None:
        """Raise `InputError` if the run has nothing to explore."""
        self._suite, self._options = without_unsuited_cases(suite, options), options
        self._templates = templates(self._suite)
        self.gave_up = False
        if options.shard:
            raise InputError("--explore isn't divided into shards. Give each machine its own --seed instead.")
        if not self._templates:
            raise InputError(
                "--explore tries scenarios in an engine's own loop, and this run has none. Use it with "
                "`check` on vLLM or SGLang, and add --engine if another flag leaves the loop out.",
                code="input.nothing-to-explore",
            )

    def outcomes(
        self,
        earlier: Sequence[CaseResult],
        start: Callable[[PlannedCase], Future],
        backend: str,
        at_once: int,
    ) -> Iterator[CaseResult]:
        """Yield the results of new scenarios until the time is up, passing over what the engine lacks."""
        deadline, rng = time.monotonic() + self._options.explore, random.Random(self._options.seed)
        running, results = deque[Future](), list[list[CaseResult]]()
        tried: Counter[str] = Counter()
        for number, template in enumerate(itertools.cycle(self._templates), 1):
            self.gave_up |= len(results) >= _GIVE_UP and not any(
                one.trials for one in chain(*results[-_GIVE_UP:])
            )
            if time.monotonic() < deadline and not self.gave_up:
                known = chain(earlier, *results[: max(0, number - _LAG)])
                case = most_promising(
                    template, rng, {event for _, event in PairCount.of(figures_of(known)).unmet}, tried
                )
                tried[str(case.engine and case.engine.speculator)] += 1
                running.append(start(self._planned(case, template, number, backend)))
                if len(running) < min(at_once, _LAG):
                    continue
            if not running:
                return
            outcome = running.popleft().result()
            results.append([outcome] if isinstance(outcome, CaseResult) else [])
            yield from results[-1]

    def omissions(self) -> Iterator[Omission]:
        if self.gave_up:
            what = f"The exploration ended early, as {_GIVE_UP} scenarios in a row couldn't be played."
            yield Omission(kind="loop", cause="failed", what=what)

    def _planned(self, case: Case, template: Case, number: int, backend: str) -> PlannedCase:
        case = changed(imposed(case, self._options), verifier=at_commits(case.verifier, self._suite.commits))
        suite = replace(self._suite, places={case.name: self._suite.places[template.name]})
        planned = plan_case(case, suite, self._options, backend)
        # These shares add up to one case's, however many scenarios there will be.
        return planned.model_copy(update={"alpha": planned.alpha / (number * (number + 1))})
