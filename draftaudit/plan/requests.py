"""Turns the JSON of a server's request into the keys of a case. Its token ids become the toy's."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from draftaudit.cases.parsing.mistakes import shown
from draftaudit.cases.sampling import PENALTIES
from draftaudit.errors import InputError

_NUMBERS = ("temperature", "top_p", "top_k", "min_p", *PENALTIES)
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
"""They choose the prompt, where a reply ends, or how it is sent."""


class ServedRequest(NamedTuple):
    keys: dict[str, Any]
    """Of a case."""
    seeded: bool
    top_logprobs: int | None
    """None: it wants no logprobs."""
    unknown: list[str]
    """Fields that may bear on sampling, and have no key."""


def read_request(text: str, defaults: Mapping[str, Any]) -> ServedRequest:
    try:
        written = json.loads(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        written = error
    if not isinstance(written, dict):
        why = f" ({written})" * isinstance(written, Exception)
        raise InputError(
            f"--request: {shown(text)} isn't a JSON object{why}. Write it as '{{\"temperature\": 0.7}}'."
        )
    for name in _NESTED:
        written |= written.pop(name) if isinstance(written.get(name), dict) else {}
    fields = {name: value for name, value in (dict(defaults) | written).items() if value is not None}

    def taken(*names: str) -> list[Any]:
        return [fields.pop(name) for name in names if name in fields]

    keys = {name: fields.pop(name) for name in _NUMBERS if name in fields}
    if keys.get("top_k") == -1:
        del keys["top_k"]
    for biases in filter(None, taken("logit_bias")):
        keys["logit_bias"] = (
            dict(zip((1, 2), biases.values(), strict=False)) if isinstance(biases, dict) else biases
        )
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
