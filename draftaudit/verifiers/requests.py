"""Turns the JSON of a server's request into the keys of a case. Its token ids become the toy's.

A request holds a user's prompt, so no message quotes it, and only its sampling fields are kept.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from draftaudit.cases.sampling import PENALTIES
from draftaudit.errors import InputError
from draftaudit.verifiers.deployment import Endpoint

NUMBERS = ("temperature", "top_p", "top_k", "min_p", *PENALTIES)
_GRAMMARS = (
    *("structured_outputs", "response_format", "json_schema", "regex", "ebnf", "structural_tag"),
    *("guided_json", "guided_regex", "guided_choice", "guided_grammar", "tool_choice"),
)
_FREE = ({"type": "text"}, "auto", "none")
_ALL = 1000  # logprobs: more than a toy has tokens
_NESTED = ("sampling_params", "extra_body")
_UNRELATED = {
    *("model", "prompt", "text", "input_ids", "messages", "tools", "parallel_tool_calls"),
    *("n", "max_tokens", "max_new_tokens", "max_completion_tokens", "stop", "stop_token_ids", "ignore_eos"),
    *("stream", "stream_options", "echo", "user", "priority", "metadata", "request_id", "rid", "do_sample"),
    *("skip_special_tokens", "spaces_between_special_tokens", "include_stop_str_in_output", "no_stop_trim"),
    *("chat_template_kwargs", "reasoning_effort", "return_token_ids"),
}
"""The fields that choose the prompt, where a reply ends, or how it is sent."""
_ENDPOINTS: dict[str, Endpoint] = {"messages": "chat", "prompt": "completions"}
_ENDPOINTS |= dict.fromkeys(("text", "input_ids", "sampling_params"), "native")
_EXAMPLES: dict[str, dict[str, Any]] = {
    "allowed_tokens": {"allowed_token_ids": [0]},
    "bad_words": {"bad_words": ["word"]},
    "min_tokens": {"min_tokens": 1},
    "thinking_budget": {"thinking_token_budget": 1},
    "grammar": {"regex": "."},
}
"""For each key of a case that doesn't depend on a request's value, some fields that give that key."""


class ServedRequest(NamedTuple):
    keys: dict[str, Any]
    """The keys of a case that sample as the request does."""
    seeded: bool
    top_logprobs: int | None
    """None if it wants no logprobs."""
    unknown: list[str]
    """The fields that may bear on sampling, and have no key."""


def parse_request(text: str) -> tuple[dict[str, Any], Endpoint | None]:
    """Return a request's fields, and its endpoint if its prompt tells which that is."""
    try:
        written, why = json.loads(text.lstrip("\ufeff")), ""
    except (ValueError, RecursionError) as error:
        written, why = None, f" ({error})"
    if not isinstance(written, dict):
        message = f"--request: this isn't a JSON object{why}. Write it as '{{\"temperature\": 0.7}}'."
        raise InputError(message, code="input.request.not-json")
    endpoint = next((endpoint for name, endpoint in _ENDPOINTS.items() if name in written), None)
    for name in _NESTED:
        written |= written.pop(name) if isinstance(written.get(name), dict) else {}
    return {name: value for name, value in written.items() if value is not None}, endpoint


def shaping_fields(fields: Mapping[str, Any], endpoint: Endpoint | None = None) -> dict[str, Any]:
    """Return fields that give the same cases as these, and hold none of their text or token ids."""
    request = read_request(fields)
    kept = {name: fields[name] for name in NUMBERS if fields.get(name) is not None}
    if "logit_bias" in request.keys:
        kept["logit_bias"] = request.keys["logit_bias"]
    for key in request.keys:
        kept |= _EXAMPLES.get(key, {})
    if request.seeded:
        kept["seed"] = 0
    if request.top_logprobs is not None:
        kept |= {"logprobs": True, "top_logprobs": request.top_logprobs}
    if endpoint:
        kept[next(name for name in _ENDPOINTS if _ENDPOINTS[name] == endpoint)] = ""
    return kept


def read_request(written: Mapping[str, Any]) -> ServedRequest:
    """Translate a request's fields, among which the server's defaults must be already."""
    fields = {name: value for name, value in written.items() if value is not None}

    def taken(*names: str) -> list[Any]:
        return [fields.pop(name) for name in names if name in fields]

    keys: dict[str, Any] = {name: _number(name, fields.pop(name)) for name in NUMBERS if name in fields}
    if keys.get("top_k") == -1:
        del keys["top_k"]
    for biases in filter(None, taken("logit_bias")):
        values = biases.values() if isinstance(biases, dict) else [None]
        keys["logit_bias"] = {
            id: _number("logit_bias", bias) for id, bias in zip((1, 2), values, strict=False)
        }
    if any(taken("allowed_token_ids")):
        keys["allowed_tokens"] = [0, 1, 2, 4]
    if any(taken("bad_words")):
        keys["bad_words"] = [[1, 2], [2, 3, 4]]
    if any(taken("min_tokens", "min_new_tokens")):
        keys |= {"stop_tokens": [2], "min_tokens": 2}
    if taken("thinking_token_budget"):
        keys |= {"thinking_markers": [[0], [2, 1]], "thinking_budget": 2}
    if any(grammar and grammar not in _FREE for grammar in taken(*_GRAMMARS)):
        keys["grammar"] = [{0: 0, 1: 1, 2: 1}, {0: 1, 2: 0, 4: 0}]
    seeded = bool(taken("seed", "sampling_seed"))
    asked = [value for value in taken("logprobs", "return_logprob") if value is not False]
    counts = [value for value in asked + taken("top_logprobs", "top_logprobs_num") if type(value) is int]
    top = max((_ALL if count < 0 else count for count in counts), default=0) if asked else None
    return ServedRequest(keys, seeded, top, [name for name in fields if name not in _UNRELATED])


def _number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"--request: {name} must hold numbers.", code="input.request.field", field=name)
    return value
