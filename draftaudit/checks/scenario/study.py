"""Serves a case's scenarios one after another, and turns what they show into a finding."""

from collections.abc import Iterator

import numpy as np

from draftaudit.cases.engine import OF_PROMPTS, EngineSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.checks.events import lacking_events
from draftaudit.checks.finding import Counterexample, Finding, TrafficFigures
from draftaudit.checks.scenario.bets import Bets
from draftaudit.checks.scenario.features import FEATURES, Dice, features_of, with_features, without
from draftaudit.checks.scenario.figures import Seen
from draftaudit.checks.scenario.generation import Generator
from draftaudit.checks.scenario.judging import Judge, Outcome
from draftaudit.checks.scenario.model import WRONG_ROW, Reference, Scenario, Wrong
from draftaudit.checks.scenario.replay import counterexample, of_a_bias, request_of
from draftaudit.checks.scenario.shrinking import Shrinker, Shrunk
from draftaudit.drivers.chunks import seed_for
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.variants import changed
from draftaudit.errors import AuditError, Unsupported
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import EngineRequest

_FEWEST, _PER_SLOT = 48, 2  # requests in a workload. A step costs nearly the same with many as with few
_GENERATED = 2  # pairs of workloads in a generated scenario. Any other case has one pair
_REPLAYS = 4  # of a suite's own requests, since a failure may need what an earlier run left in the engine
_EXPLAINED = 4  # failures that are shrunk, at most
_APART = 1000  # the seeds of two workloads. A shrink tries those that follow
_LOGPROBS = "logprobs"


def study(loaded: LoadedCase, reference: Reference, seed: int, alpha: float, explains: bool) -> Finding:
    """Serve the case's scenarios, and return the finding. With `explains`, each kind of failure is shrunk."""
    return _Study(loaded, reference, seed).run(alpha, explains)


def features_for(case: Case, adapter: EngineLoopAdapter, reference: Reference) -> list[str]:
    """Return the features to draw for requests: none, unless the case is a generated scenario."""
    if not case.engine or case.engine.scenario is None or reference.tokens < 2:
        return []
    unfit = {*reference.unfit, *(() if case.mix[0].thinking_markers else ["thinking_budget"])}
    return [name for name in FEATURES if name in adapter.supported_features and name not in unfit]


class _Study:
    def __init__(self, loaded: LoadedCase, reference: Reference, seed: int) -> None:
        self._case, self._spec, self._seed = loaded.case, loaded.case.engine or EngineSpec(), seed
        self._adapter: EngineLoopAdapter = loaded.engine.adapter
        self._judge, self._reference = Judge(self._adapter, reference), reference
        self._generator = Generator(
            self._case,
            reference,
            features_for(self._case, self._adapter, reference),
            self._adapter.longest(self._case),
            seed,
        )
        self._bets = Bets(slack=reference.tolerance / 5)
        self._seen = Seen()
        self._refused: set[str] = set()

    def run(self, alpha: float, explains: bool) -> Finding:
        failures = self._failures(explains)
        examples = list(self._counterexamples(failures, explains)) if failures else []
        finding = Finding(status="pass", traffic=self._figures())
        # A wrong row biases the tokens too, and replays repeat their seeds. Neither tells more by a count.
        if not self._spec.requests and not any(wrong.kind.endswith(WRONG_ROW) for _, wrong in failures):
            p_value, feature, sentence = self._bets.test()
            if not examples:
                finding = finding.model_copy(update={"p_value": p_value})
            if p_value <= alpha:
                examples.append(of_a_bias(self._case, f"{self._reference.name}.bias", sentence, feature))
        if examples:
            first, others = examples[0], sorted({example.code for example in examples} - {examples[0].code})
            finding = finding.model_copy(update={"counterexamples": tuple(examples)})
            return finding.turned(
                "fail", first.reason, first.code, **{"also": " ".join(others)} if others else {}
            )
        if missing := [
            event for event in self._spec.events if event in OF_PROMPTS and not self._seen.events[event]
        ]:
            return lacking_events(finding, missing)
        if not self._seen.counts["tokens"]:
            return finding.turned(
                "inconclusive", "every request was aborted, so none was judged", "events.missing"
            )
        return finding

    def _failures(self, explains: bool) -> list[tuple[Scenario, Wrong]]:
        """Serve and count the scenarios, and return all that went wrong in them."""
        failures: list[tuple[Scenario, Wrong]] = []
        try:
            for scenario, outcome in map(self._play, self._scenarios()):
                failures += [(scenario, wrong) for wrong in outcome.wrongs]
                self._count(scenario, outcome)
                if failures and not explains:
                    break
        except AuditError:
            if not failures:  # or else they stand, and may well be what stopped the engine
                raise
        return failures

    def _scenarios(self) -> Iterator[Scenario]:
        """Yield workloads that ask for the most telling logprobs, in turn with ones as the case has them."""
        case, spec, generator = self._case, self._spec, self._generator
        if spec.requests:
            requests = [request_of(request, case) for request in spec.requests]
            has_twin = all(map(self._is_repeatable, requests))
            yield from (Scenario(case, requests, spec.seed + turn, has_twin) for turn in range(_REPLAYS))
            return
        pairs = spec.traffic or (1 if spec.scenario is None else _GENERATED)
        size = max(_FEWEST, _PER_SLOT * (spec.slots or 0))
        for turn in range(pairs):
            seed = (self._seed + 2 * turn * _APART) % 2**31
            if f"{self._reference.mode}_logprobs" in self._adapter.supported_features:
                telling = changed(case, logprobs=self._reference.mode)
                yield Scenario(telling, generator.workload(size, asking=1), seed)
            requests = generator.workload(size, asking=0.5 if case.logprobs == "raw" else 0)
            has_twin = turn == 0 and (self._seen.events["graph-replay"] > 0 or not self._seen.events)
            if has_twin:
                requests = [
                    self._made_repeatable(request, seed + place) for place, request in enumerate(requests)
                ]
            yield Scenario(case, requests, seed + _APART, has_twin)

    def _is_repeatable(self, request: EngineRequest) -> bool:
        """Return whether the request's tokens follow from its seed, whatever else is in its batch."""
        reads_seeds = self._adapter.reads_seeds(self._case)
        return not request.parameters.temperature or (reads_seeds and request.seed is not None)

    def _made_repeatable(self, request: EngineRequest, salt: int) -> EngineRequest:
        if self._is_repeatable(request):
            return request
        if self._adapter.reads_seeds(self._case):
            return request._replace(seed=seed_for(salt) % 2**31)
        return request._replace(parameters=request.parameters._replace(temperature=0), n=1)

    def _play(self, scenario: Scenario) -> tuple[Scenario, Outcome]:
        """Serve a scenario. If the engine refuses some feature in its way of booting, leave that one out."""
        scenario = self._without_refused(scenario)
        try:
            return scenario, self._judge.play(scenario)
        except Unsupported:
            if self._spec.requests or not (refused := set(self._refusals(scenario))):
                raise
        self._refused |= refused
        self._generator.features = [name for name in self._generator.features if name not in refused]
        scenario = self._without_refused(scenario)
        return scenario, self._judge.play(scenario)

    def _refusals(self, scenario: Scenario) -> Iterator[str]:
        rng = np.random.default_rng(0)
        markers = Parameters(thinking_markers=self._case.mix[0].thinking_markers)
        plain = EngineRequest(self._reference.prompt(rng, (), 5), 0, markers, 2)
        dice = Dice(rng, self._reference.tokens, free=0)
        probes = {name: with_features(plain, [name], dice) for name in self._generator.features}
        for name, request in (probes | {_LOGPROBS: plain._replace(logprobs=1)}).items():
            try:
                self._judge.play(Scenario(scenario.case, [request], 0))
            except Unsupported:
                yield name

    def _without_refused(self, scenario: Scenario) -> Scenario:
        requests = list(scenario.requests)
        for name in sorted(self._refused):
            requests = [
                one._replace(logprobs=None) if name == _LOGPROBS else without(one, name) for one in requests
            ]
        return scenario._replace(requests=requests)

    def _count(self, scenario: Scenario, outcome: Outcome) -> None:
        self._seen.add(scenario, outcome)
        for number, events in outcome.events:
            features = features_of(scenario.requests[number])
            self._generator.met.update((feature, event) for feature in features for event in events)
        for reply, rows, _ in outcome.sound:
            request = scenario.requests[reply.request]
            if request.parameters.temperature:
                self._bets.add(reply.prompt[-1], reply.tokens, rows, features_of(request))

    def _figures(self) -> TrafficFigures:
        features, met = self._generator.features, self._generator.met
        events = sorted(self._seen.events) if features else ()
        of_features = {
            "features": " ".join(features),
            "refused": " ".join(sorted(self._refused)),
            "met": {event: " ".join(name for name in features if (name, event) in met) for event in events},
        }
        return self._seen.figures().model_copy(update=of_features)

    def _counterexamples(
        self, failures: list[tuple[Scenario, Wrong]], explains: bool
    ) -> Iterator[Counterexample]:
        """Yield a counterexample for each kind of failure, so that a common one doesn't hide a rare one."""

        def features(scenario: Scenario, wrong: Wrong) -> set[str]:
            return set() if wrong.request is None else set(features_of(scenario.requests[wrong.request]))

        explained: set[str] = set()
        for _ in range(_EXPLAINED):
            scenario, wrong = min(failures, key=lambda one: (one[1].kind in explained, len(features(*one))))
            is_shrunk = explains and not self._spec.requests
            shrunk = Shrinker(self._judge, scenario, wrong).shrink() if is_shrunk else Shrunk(scenario, wrong)
            yield counterexample(shrunk, self._adapter.boot_settings(shrunk.scenario.case).speculator)
            explained.add(wrong.kind)
            # A request that has all the features of a shrunk one, and fails alike, has the same cause.
            needed = features(shrunk.scenario, shrunk.wrong) & features(scenario, wrong) - {"greedy"}
            failures = [one for one in failures if one[1].kind != wrong.kind or not needed <= features(*one)]
            if not (failures and is_shrunk):
                return
