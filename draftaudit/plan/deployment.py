"""The cases for one deployment: a few toys, each verified as its launch line and its requests would be."""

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
from draftaudit.errors import InputError
from draftaudit.execution.workers import Job, Workers
from draftaudit.omissions import Omission, sentence
from draftaudit.plan.requests import ServedRequest, read_request
from draftaudit.report.omissions import from_doubts
from draftaudit.toy import law
from draftaudit.verifiers.deployment import Deployment, ServingPath
from draftaudit.verifiers.launch_line import LaunchLine
from draftaudit.verifiers.loading import adapter_class

_USUAL_REQUESTS = ("{}", '{"temperature": 0}')
_CORPUS = [[0, 1, 2, 3, 4, 0, 2, 3, 1, 4], [1, 2, 4, 1, 0, 4, 0]]


def deployment_suite(source: VerifierSpec, line: LaunchLine, texts: Sequence[str], workers: Workers) -> Suite:
    """`texts` has the JSON of each request."""
    if not adapter_class(source.adapter).launched_by:
        raise InputError(f"--serve reads the launch lines of vLLM and SGLang, not of {source.adapter}.")
    for text in texts:  # before the engine is imported, which takes a while
        read_request(text, {})
    deployment: Deployment = workers.submit(Job("read_launch", (source, line), "native", slow=True)).result()
    requests = [read_request(text, deployment.defaults) for text in texts or _USUAL_REQUESTS]
    toys = load_suite("builtin:deployment")
    cases, places, skipped = [], {}, []
    for way, path in _named("path", deployment.paths):
        for toy, name, keys in _variants(toys.cases, source, deployment, path, requests):
            try:
                cases.append(_case(toy, path, keys | {"name": way + name}))
                places[way + name] = toys.places[toy.name]
            except (ValidationError, Mistake, InputError) as error:
                if name.endswith(toys.cases[0].name):
                    raise InputError(f"--request: {_problem(error)}") from None
                what = sentence(f"A toy doesn't suit: {_problem(error)}")
                skipped.append(Omission(kind="case", cause="unsupported", what=what, cases=(way + name,)))
    shaped = f"The audit was shaped by {', '.join(deployment.settings)}."
    return replace(
        toys,
        cases=tuple(cases),
        places=places,
        notes=(shaped, *deployment.notes, _on(requests, given=bool(texts))),
        omissions=(*from_doubts((*deployment.doubts, *_doubts(deployment, requests))), *skipped),
    )


def _named(noun: str, things: Sequence[Any]) -> list[tuple[str, Any]]:
    """Each with its prefix for a case's name."""
    return [(f"{noun}-{number}/" * (len(things) > 1), thing) for number, thing in enumerate(things, 1)]


def _doubts(deployment: Deployment, requests: Sequence[ServedRequest]) -> Iterator[str]:
    for request in requests:
        for name in request.unknown:
            yield f"a request's {name} may change what is sampled, and the audit can't honour it."
        if request.top_logprobs is not None and deployment.logprobs not in get_args(LogprobsMode):
            yield f"logprobs of the mode {deployment.logprobs} aren't audited."


def _on(requests: Sequence[ServedRequest], given: bool) -> str:
    asked = "; ".join(", ".join(request.keys) or "no sampling field" for request in requests)
    said = f"Requests have {asked}." if given else "Requests are plain or greedy: --request gives others."
    return f"{said} The model's generation_config.json isn't read, so put its defaults in --request."


def _variants(
    toys: Sequence[Case],
    source: VerifierSpec,
    deployment: Deployment,
    path: ServingPath,
    requests: Sequence[ServedRequest],
) -> Iterator[tuple[Case, str, dict[str, Any]]]:
    """A toy, a name, and the keys to give it. Only a sampling request's first case may not be left out."""

    def keys_for(request: ServedRequest, **more: object) -> dict[str, Any]:
        options = path.options | dict(path.seeded_options if request.seeded else {})
        verifier = source.model_copy(update={"adapter": path.adapter, "options": options})
        return {"verifier": verifier, "dtype": deployment.dtype, "optional": True} | request.keys | more

    plain, small, *_ = toys
    for kind, request in _named("request", requests):
        optional = path.optional or request.keys.get("temperature") == 0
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
    rows = toy.target.rows if isinstance(toy.target, MarkovTarget) else [[2.0**-n for n in range(tokens)]]
    match path.drafts:
        case "sampled":
            return toy.proposal.model_copy(update={"noise": "engine" if path.own_drafts else "fresh"})
        case "fixed":
            return {"kind": "fixed", "next": [list(row).index(max(row)) for row in rows]}
        case "beam":
            smoothed = [[(chance + 1) / (sum(row) + tokens) for chance in row] for row in rows]
            return {"kind": "beam", "rows": smoothed, "width": min(width, tokens), "depth": depth}
    return {"kind": "ngram", "corpus": _CORPUS, "noise": "engine"}


def _problem(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
    return str(error)
