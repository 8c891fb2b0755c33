"""Goes on with new scenarios after a run's plan, and steers them toward what hasn't been met."""

import itertools
import random
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace

from draftaudit.cases.schema import Suite
from draftaudit.checks.scenario.pairs import PairCount
from draftaudit.drivers.variants import changed
from draftaudit.errors import InputError
from draftaudit.plan.model import PlannedCase
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import plan_case, without_unsuited_cases
from draftaudit.plan.scenarios import most_promising, templates
from draftaudit.report.model import CaseResult, LeftOut
from draftaudit.report.traffic import figures_of
from draftaudit.verifiers.loading import at_commits

_GIVE_UP = 20  # scenarios in a row that gave no verdict


class Exploration:
    def __init__(self, suite: Suite, options: RunOptions) -> None:
        """Raise `InputError` if the run has nothing to explore."""
        self._suite, self._options = without_unsuited_cases(suite, options), options
        self._templates = templates(self._suite)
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
        results, running, idle = list(earlier), deque[Future](), 0
        tried: Counter[str] = Counter()
        for number, template in enumerate(itertools.cycle(self._templates), 1):
            if time.monotonic() < deadline and idle < _GIVE_UP:
                wanted = {event for _, event in PairCount.of(figures_of(results)).unmet}
                case = most_promising(template, rng, wanted, tried)
                tried[str(case.engine and case.engine.speculator)] += 1
                case = changed(case, verifier=at_commits(case.verifier, self._suite.commits))
                suite = replace(self._suite, places={case.name: self._suite.places[template.name]})
                planned = plan_case(case, suite, self._options, backend)
                # These shares add up to one case's, however many scenarios there will be.
                running.append(
                    start(planned.model_copy(update={"alpha": planned.alpha / (number * (number + 1))}))
                )
                if len(running) < at_once:
                    continue
            if not running:
                return
            outcome = running.popleft().result()
            idle = idle + 1 if isinstance(outcome, LeftOut) or outcome.error else 0
            if isinstance(outcome, CaseResult):
                results.append(outcome)
                yield outcome
