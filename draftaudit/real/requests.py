"""Reads the sampling fields of a user's request. It may hold a prompt, so no message quotes its values."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from draftaudit.errors import InputError
from draftaudit.models.rollouts import Sampling
from draftaudit.verifiers.requests import parse_request, read_request

_RANGES = {"temperature": (0, 100), "top_k": (-1, 2**31), "top_p": (1e-9, 1), "min_p": (0, 1)}
_NEUTRAL = {"repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0, "repeat_penalty": 1}
_NEUTRAL |= {"typical_p": 1, "num_beams": 1, "best_of": 1}
_UNRELATED = ("n_predict", "n_probs", "cache_prompt", "return_tokens", "pad_token_id", "eos_token_id")
_LIMITS = ("max_tokens", "max_completion_tokens", "max_new_tokens", "n_predict")
_COLDEST = 1e-5  # engines take a lower temperature for greedy


class LiveRequest(NamedTuple):
    """Holds one --request of `live`."""

    sampling: Sampling
    max_tokens: int | None = None
    unknown: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "LiveRequest":
        fields, _ = parse_request(text)
        limit = next((fields[name] for name in _LIMITS if name in fields), None)
        if limit is not None and (type(limit) is not int or not 1 <= limit <= 2**16):
            message = f"--request: the limit of tokens must be a whole number from 1 to {2**16:,}."
            raise InputError(message, code="input.request.field", field="max_tokens")
        sampling, unknown = _sampling_of(fields)
        return cls(sampling, limit, tuple(unknown))

    @property
    def fields(self) -> dict[str, float]:
        return self.sampling.fields | ({"max_tokens": self.max_tokens} if self.max_tokens else {})


def known_sampling(fields: Mapping[str, Any]) -> Sampling:
    """Return the sampling of text that was already drawn. A field that draftaudit can't apply is an error."""
    sampling, unknown = _sampling_of(fields)
    if unknown:
        raise InputError(
            f"draftaudit can't apply {' or '.join(unknown)}, so it doesn't know the law of these tokens. "
            f"Sample with only {', '.join(Sampling._fields)}, or remove a field that has no bearing.",
            code="input.unknown-sampling",
            field=unknown[0],
        )
    return sampling


def _sampling_of(fields: Mapping[str, Any]) -> tuple[Sampling, list[str]]:
    """Return the sampling, and the names of the other fields that may change a token's law."""
    given = {name: value for name, value in fields.items() if value is not None and name in _RANGES}
    for name, value in given.items():
        low, high = _RANGES[name]
        if type(value) not in (int, float) or not low <= value <= high or (name == "top_k" and value % 1):
            kind = "a whole number" if name == "top_k" else "a number"
            message = f"{name} must be {kind} from {low:g} to {high:,}."
            raise InputError(message, code="input.request.field", field=name)
    sampling = Sampling(**given | {"top_k": max(0, int(given.get("top_k", 0)))})
    if sampling.temperature < _COLDEST or fields.get("do_sample") is False:
        sampling = Sampling(temperature=0)
    others = (name for name, value in fields.items() if name not in _RANGES and _has_a_bearing(name, value))
    return sampling, [name if re.fullmatch(r"\w{1,40}", str(name)) else "a field" for name in others]


def _has_a_bearing(name: str, value: Any) -> bool:
    if value is None or name in _UNRELATED:
        return False
    if name in _NEUTRAL:
        return value != _NEUTRAL[name]
    try:
        request = read_request({name: value})
    except InputError:
        return True
    return bool(request.keys or request.unknown)
