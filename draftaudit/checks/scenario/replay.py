"""Writes a shrunk scenario as steps for a maintainer and as a suite, and reads such a suite's requests."""

import json
from collections.abc import Iterator

import yaml
from pydantic_core import to_jsonable_python

from draftaudit.cases.engine import LONGEST, NO_SPECULATOR, RequestSpec
from draftaudit.cases.sampling import Parameters, in_use
from draftaudit.cases.schema import Case
from draftaudit.checks.finding import Counterexample
from draftaudit.checks.scenario.model import Scenario
from draftaudit.checks.scenario.shrinking import Shrunk
from draftaudit.drivers.conditions import conditions_of
from draftaudit.drivers.variants import changed, with_engine, with_parameters
from draftaudit.loop import toy
from draftaudit.loop.messages import EngineRequest
from draftaudit.loop.traffic import LULL

_TOLD = 6  # requests, in the steps
_TOLD_TOKENS = 16  # of a prompt. The replay's suite has a longer one
_COUNTED = {"trials": 256, "tolerance": 0.95, "length": 3}
"""A replay is about its requests, so it counts as few plain trials as give a verdict."""


def request_of(spec: RequestSpec, case: Case) -> EngineRequest:
    """Return a request of a suite's `engine.requests`, as it is sent."""
    parameters = spec.parameters._replace(thinking_markers=case.mix[0].thinking_markers)
    same = {
        name: getattr(spec, name) for name in ("seed", "n", "logprobs", "abort_after", "arrives", "continues")
    }
    strings = tuple(map(toy.spelt, spec.stop_strings))
    return EngineRequest(
        list(spec.prompt), parameters=parameters, length=spec.max_tokens, stop_strings=strings, **same
    )


def counterexample(shrunk: Shrunk, speculator: str) -> Counterexample:
    """Describe a shrunk scenario. `speculator` is the name of the one that it ran with."""
    scenario, wrong = shrunk.scenario, shrunk.wrong
    case = _as_a_case(scenario, speculator)
    steps = [f"Start the engine with {', '.join(_settings(case))}.", *_arrivals(case, wrong.request)]
    whose = f"Request {wrong.request}" if wrong.request is not None else "The engine"
    steps.append(f"{whose} goes wrong: {wrong.reason}.")
    written = case.model_dump(mode="json", exclude_defaults=True, exclude={"expect", "optional"})
    written["window"] = case.window.model_dump(mode="json")
    return Counterexample(
        code=wrong.code,
        reason=wrong.reason,
        conditions=conditions_of(case),
        needs=shrunk.needs,
        without_speculation=shrunk.without_speculation,
        steps=tuple(steps),
        suite=yaml.safe_dump({"version": 1, "cases": [written]}, sort_keys=False, default_flow_style=None),
    )


def of_a_bias(case: Case, code: str, reason: str, feature: str) -> Counterexample:
    """Describe a bias among requests with a feature. No single run shows it, so it has no steps."""
    request = RequestSpec(prompt=(0, 0), max_tokens=1)
    conditions = conditions_of(with_engine(with_parameters(case, Parameters()), requests=(request,)))
    named = (feature,) if feature in Parameters._fields else ()
    return Counterexample(
        code=code, reason=reason, conditions=tuple(sorted((*conditions, *named))), steps=(), suite=""
    )


def _as_a_case(scenario: Scenario, speculator: str) -> Case:
    case = with_parameters(scenario.case, Parameters(thinking_markers=scenario.case.mix[0].thinking_markers))
    if all(request.logprobs is None for request in scenario.requests) and case.logprobs == "raw":
        case = changed(case, logprobs=None)
    setting_up = tuple(
        event for event in scenario.engine.events if event in ("preemption", "chunked-prefill")
    )
    return with_engine(
        changed(case, seeds="random", top_logprobs=(2,), **_COUNTED),
        speculator=speculator,
        requests=tuple(map(_spec_of, scenario.requests)),
        seed=scenario.seed,
        scenario=None,
        traffic=None,
        events=setting_up,
        n=1,
        stop_strings=(),
    )


def _spec_of(request: EngineRequest) -> RequestSpec:
    fields = request._asdict()
    kind = fields.pop("parameters")
    fields |= {name: getattr(kind, name) for name in in_use([kind]) if name != "thinking_markers"}
    fields["stop_strings"] = tuple(map(toy.tokens_of, request.stop_strings))
    fields["max_tokens"] = fields.pop("length")
    return RequestSpec(**fields)


def _settings(case: Case) -> Iterator[str]:
    assert case.engine
    spec = case.engine
    if case.is_shrunk:
        yield f"a shrunk {spec.model if isinstance(spec.model, str) else spec.model['model_type']} model"
    if spec.speculator == NO_SPECULATOR:
        yield "no speculation"
    else:
        yield f"the {spec.speculator} speculator, a window of {case.window.max}, {case.mode}"
    said = {
        f"{spec.scheduling} scheduling": spec.scheduling != "default",
        "no CUDA graphs": spec.graphs is False,
        "no prefix cache": spec.prefix_cache is False,
        f"{spec.slots} slots": spec.slots,
        f"{spec.token_budget} tokens a step": spec.token_budget,
        f"KV memory for {spec.memory} tokens": spec.memory,
        f"a context of {spec.context} tokens": spec.context != LONGEST,
        f"{case.logprobs} logprobs": any(request.logprobs is not None for request in spec.requests),
    }
    yield from (words for words, holds in said.items() if holds)


def _arrivals(case: Case, wronged: int | None) -> Iterator[str]:
    """Yield a sentence for each request, or if there are many, only for the one that goes wrong."""
    assert case.engine
    requests = case.engine.requests
    if len(requests) > _TOLD:
        yield f"Send the {len(requests)} requests that the suite lists."
    for number, request in enumerate(requests):
        if len(requests) > _TOLD and number != wronged:
            continue
        spell, step = divmod(request.arrives, LULL)
        when = f"At step {step}" + (f" after lull {spell}" if spell else "")
        fields = request.model_dump(exclude_defaults=True, exclude={"arrives", "continues", "abort_after"})
        told = {name: f"{name} {json.dumps(to_jsonable_python(value))}" for name, value in fields.items()}
        if len(request.prompt) > _TOLD_TOKENS:
            told["prompt"] = f"a prompt of {len(request.prompt)} tokens"
        listed = ", ".join(told.values())
        sentence = f"{when}, send request {number}, with {listed}."
        if request.continues is not None:
            sentence += f" It waits for request {request.continues}, whose prompt and reply begin its prompt."
        if request.abort_after:
            sentence += f" Abort it once it has {request.abort_after} tokens."
        yield sentence
