"""Makes the cases for a deployment: a few toys, each verified as its launch line and requests would be."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from pydantic import ValidationError

from draftaudit.cases.consistency import check_case
from draftaudit.cases.load import load_suite
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.cases.parts import MarkovTarget, VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case, LogprobsMode, Suite
from draftaudit.drivers.variants import changed
from draftaudit.errors import InputError
from draftaudit.execution.workers import Job, Workers
from draftaudit.omissions import Omission, sentence
from draftaudit.plan.deployment_state import state_cases
from draftaudit.report.omissions import from_doubts
from draftaudit.toy import law
from draftaudit.verifiers import accelerators
from draftaudit.verifiers.deployment import Deployment, Endpoint, Launch, ServingPath
from draftaudit.verifiers.loading import adapter_class
from draftaudit.verifiers.requests import ServedRequest, parse_request, read_request, shaping_fields

_USUAL_REQUESTS = ("{}", '{"temperature": 0}')
_CORPUS = [[0, 1, 2, 3, 4, 0, 2, 3, 1, 4], [1, 2, 4, 1, 0, 4, 0]]
_MISJUDGED, _SURE = (1, 2), 0.9
"""Drafts without a q are wrong after these tokens, unless the target is this sure of the next."""
_Written = tuple[dict[str, Any], Endpoint | None]


def deployment_suite(
    source: VerifierSpec, line: str, texts: Sequence[str], workers: Workers, gpu: str | None = None
) -> Suite:
    """Return the cases for each server of a launch line, and each request of `texts`, which are JSON.

    The suite's `command` has arguments that give the same cases, with nothing else of the user's text.
    """
    if not adapter_class(source.adapter).launched_by:
        raise InputError(f"--serve reads the launch lines of vLLM and SGLang, not of {source.adapter}.")
    written = list(map(parse_request, texts or _USUAL_REQUESTS))
    repeated = [json.dumps(shaping_fields(*request)) for request in written]  # it refuses a bad field early
    accelerator = accelerators.implied_by(line) if gpu is None else accelerators.named(gpu)
    launch: Launch = workers.submit(Job("read_launch", (source, line), "native", slow=True)).result()
    toys = load_suite("builtin:deployment")
    cases, places, skipped, notes, doubts = [], {}, [], list(launch.notes), list(launch.doubts)
    doubts += accelerators.doubts(accelerator, is_implied=gpu is None) if accelerator else ()
    of_state = []
    for server, deployment in _named("server", launch.deployments):
        requests = _requests(written, deployment)
        shaped = f"The audit was shaped by {', '.join(deployment.settings)}, in {deployment.dtype}."
        notes += [shaped, *deployment.notes, _on(requests, given=bool(texts))]
        doubts += [*deployment.doubts, *_doubts(deployment, requests)]
        skipped += [Omission(kind="loop", cause="substituted", what=one) for one in deployment.substitutions]
        for way, path in _named("path", deployment.paths):
            for case in state_cases(
                source, deployment, path, is_chat=all(one == "chat" for _, one in written)
            ):
                of_state.append(changed(case, name=server + way + case.name))
                places[of_state[-1].name] = toys.places[toys.cases[0].name]
            for toy, variant, keys in _variants(toys.cases, source, deployment, path, requests, bool(texts)):
                name = server + way + variant
                try:
                    cases.append(_case(toy, path, keys | {"name": name}))
                    places[name] = toys.places[toy.name]
                except (ValidationError, Mistake, InputError) as error:
                    if name.endswith(toys.cases[0].name):
                        raise InputError(f"--request: {_problem(error)}") from None
                    what = sentence(f"A toy doesn't suit: {_problem(error)}")
                    skipped.append(Omission(kind="case", cause="unsupported", what=what, cases=(name,)))
    command = ["--serve", "; ".join(deployment.line for deployment in launch.deployments)]
    if accelerator:
        command += ["--gpu", accelerator]
    if texts:
        command += [word for request in repeated for word in ("--request", request)]
    return replace(
        toys,
        cases=(*cases, *of_state),
        extra=frozenset(case.name for case in of_state),
        places=places,
        notes=tuple(dict.fromkeys(notes)),
        omissions=(*from_doubts(dict.fromkeys(doubts)), *skipped),
        command=tuple(command),
    )


def _named(noun: str, things: Sequence[Any]) -> list[tuple[str, Any]]:
    """Pair each thing with its prefix for a case's name. One that is alone needs none."""
    return [(f"{noun}-{number}/" if things[1:] else "", thing) for number, thing in enumerate(things, 1)]


def _requests(written: Sequence[_Written], deployment: Deployment) -> list[ServedRequest]:
    """Give each request its endpoint's defaults. If the endpoint isn't known, each one's are audited."""
    requests: list[ServedRequest] = []
    for fields, endpoint in written:
        defaults = deployment.defaults
        readings: list[ServedRequest] = []
        for one in [defaults[endpoint]] if endpoint and endpoint in defaults else defaults.values():
            if (request := read_request({**one, **fields})) not in readings:
                readings.append(request)
        requests += readings
    return requests


def _doubts(deployment: Deployment, requests: Sequence[ServedRequest]) -> Iterator[str]:
    for request in requests:
        for name in request.unknown:
            yield f"a request's {name} may change what is sampled, and the audit can't honour it."
        if request.top_logprobs is not None and deployment.logprobs not in get_args(LogprobsMode):
            yield f"logprobs of the mode {deployment.logprobs} aren't audited."


def _on(requests: Sequence[ServedRequest], given: bool) -> str:
    asked = "; ".join(", ".join(request.keys) or "no sampling field" for request in requests)
    return f"Requests have {asked}." if given else f"Requests have {asked}: --request gives others."


def _variants(
    toys: Sequence[Case],
    source: VerifierSpec,
    deployment: Deployment,
    path: ServingPath,
    requests: Sequence[ServedRequest],
    is_asked_for: bool,
) -> Iterator[tuple[Case, str, dict[str, Any]]]:
    """Yield a toy, a name and the keys to give it, for each case.

    A request's first case must run, unless it is the greedy request that nobody asked for.
    """

    def keys_for(request: ServedRequest, **more: object) -> dict[str, Any]:
        options = path.options | dict(path.seeded_options if request.seeded else {})
        verifier = source.model_copy(update={"adapter": path.adapter, "options": options})
        return {"verifier": verifier, "dtype": deployment.dtype, "optional": True} | request.keys | more

    plain, small, *_ = toys
    for kind, request in _named("request", requests):
        optional = path.optional or (request.keys.get("temperature") == 0 and not is_asked_for)
        yield plain, kind + plain.name, keys_for(request, optional=optional)
        yield from ((toy, kind + toy.name, keys_for(request)) for toy in toys[1:])
        if path.takes_seeds and not request.seeded:  # elsewhere, our seeds stand for the engine's
            yield small, f"{kind}unseeded", keys_for(request, seeds="none")
        if (top := request.top_logprobs) is not None and deployment.logprobs in get_args(LogprobsMode):
            yield small, f"{kind}logprobs", keys_for(request, logprobs=deployment.logprobs, top_logprobs=top)
    if len(requests) > 1:
        used = {name: Parameters._field_defaults[name] for request in requests for name in request.keys}
        mix = {name: [request.keys.get(name, off) for request in requests] for name, off in used.items()}
        yield plain, "together", keys_for(requests[0], **mix)


def _case(toy: Case, path: ServingPath, keys: dict[str, Any]) -> Case:
    varying = {"kind": "varying", "min": 0, "max": path.window, "capped": path.varying == "capped"}
    served = {"method": path.method, "window": varying if path.varying else path.window}
    written = {name: getattr(toy, name) for name in toy.model_fields_set}
    case = Case.model_validate(written | served | keys | {"proposal": _proposal(toy, path)})
    check_case(case)
    law.validate(case)
    return case


def _proposal(toy: Case, path: ServingPath) -> object:
    tokens, (width, depth) = toy.target.tokens, path.tree
    rows: Sequence[Sequence[float]]
    rows = toy.target.rows if isinstance(toy.target, MarkovTarget) else [[2.0**-n for n in range(tokens)]]
    # A draft model that prefers the target's favourites is never wrong for a greedy request.
    rows = [
        _contrary(row) if place in _MISJUDGED and max(row) < _SURE else row for place, row in enumerate(rows)
    ]
    match path.drafts:
        case "sampled":
            return toy.proposal.model_copy(update={"noise": "engine" if path.own_drafts else "fresh"})
        case "fixed":
            return {"kind": "fixed", "next": [list(row).index(max(row)) for row in rows]}
        case "beam":
            smoothed = [[(chance + 1) / (sum(row) + tokens) for chance in row] for row in rows]
            return {"kind": "beam", "rows": smoothed, "width": min(width, tokens), "depth": depth}
    return {"kind": "ngram", "corpus": _CORPUS, "noise": "engine"}


def _contrary(row: Sequence[float]) -> list[float]:
    """Return the row with its two greatest chances exchanged."""
    second, first = sorted(row)[-2:]
    return [{first: second, second: first}.get(chance, chance) for chance in row]


def _problem(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
    return str(error)
