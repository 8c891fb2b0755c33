"""Reads rollouts from our JSON lines, from slime's dumps or from Python, one at a time."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from draftaudit.errors import InputError
from draftaudit.models.rollouts import Rollout, Sampling, TopLogprobs
from draftaudit.real.requests import known_sampling
from draftaudit.real.slime import slime_records

_LONGEST_LINE = 2**26  # characters
_EXAMPLE = '{"prompt": [1, 2], "tokens": [3], "params": {"temperature": 1}}'
_FORMAT = f"Write one JSON object on each line, such as {_EXAMPLE}."
_NEEDS_IDS = (
    "Text can't be audited, because cutting it into tokens again often gives others than were sampled. "
    "Save the ids that the engine returned, as `prompt` and `tokens`."
)

Source = Path | Iterable[Mapping[str, Any]]


def read_rollouts(source: Source, sampling: Sampling | None = None) -> Iterator[tuple[str, Rollout]]:
    """Yield each rollout with its place. `sampling` is for those that have no `params`."""
    if not isinstance(source, Path):
        records: Iterable[tuple[str, Any]] = ((f"rollout {n}", one) for n, one in enumerate(source, 1))
    elif source.suffix.lower() in (".pt", ".pth"):
        records = slime_records(source)
    elif source.suffix.lower() in (".parquet", ".csv", ".tsv", ".xlsx"):
        raise InputError(f"{source}: this format isn't read. {_FORMAT} {_NEEDS_IDS}", code="input.format")
    else:
        records = _json_lines(source)
    for place, record in records:
        try:
            rollout = _rollout(record, sampling)
        except InputError as error:
            raise InputError(f"{place}: {error}", code=error.code, place=place, **error.facts) from None
        if rollout.tokens:
            yield place, rollout


def _json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        if path.exists() and not path.is_file():  # it is read twice, which a pipe can't be
            raise InputError(f"{path} isn't a file. Save the rollouts in one.", code="input.format")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
                if line.strip():
                    yield f"{path}:{number}", _parsed(line, f"{path}:{number}")
    except OSError as error:
        raise InputError(f"{path}: can't read this file: {error.strerror}. Check the path.") from None


def _parsed(line: str, place: str) -> Any:
    if "\0" in line:
        raise InputError(
            f"{place}: this isn't UTF-8 text. Save it as that.", code="input.encoding", place=place
        )
    if len(line) == _LONGEST_LINE:
        message = f"{place}: this line is over the limit of {_LONGEST_LINE // 2**20} MiB. {_FORMAT}"
        raise InputError(message, code="input.too-large", place=place)
    try:
        return json.loads(line.lstrip("\ufeff"))  # files that were joined may each have had the mark
    except (ValueError, RecursionError) as error:
        why = f" ({error.msg}, at column {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{place}: this isn't JSON{why}. {_FORMAT}", code="input.format", place=place
        ) from None


def _rollout(record: Any, sampling: Sampling | None) -> Rollout:
    if not isinstance(record, Mapping):
        raise InputError(f"this isn't one rollout. {_FORMAT}", code="input.format")
    prompt, tokens = (_ids(record, key) for key in ("prompt", "tokens"))
    if not prompt:
        raise InputError(
            "`prompt` is empty. Give every id that the model saw, its start token too.", code="input.format"
        )
    if isinstance(record.get("params"), Mapping):
        sampling = known_sampling(record["params"])
    elif sampling is None or record.get("params") is not None:
        raise InputError(
            "nothing says how this was sampled. Give it an object `params`, or pass the fields for all "
            "rollouts, as in --request '{\"temperature\": 1}'.",
            code="input.no-params",
        )
    logprobs, lists, mask = (
        _for_each_token(record, key, tokens) for key in ("logprobs", "top_logprobs", "loss_mask")
    )
    if logprobs and not all(value is None or _is_logprob(value) for value in logprobs):
        raise InputError("`logprobs` must hold numbers that are at most 0.", code="input.format")
    if mask and not all(value in (0, 1) for value in mask):
        raise InputError("`loss_mask` must hold 0 and 1.", code="input.format")
    return Rollout(
        prompt, tokens, sampling, logprobs, lists and _top_lists(lists), mask and list(map(bool, mask))
    )


def _ids(record: Mapping[str, Any], key: str) -> list[int]:
    ids = _plain(record.get(key))
    if not isinstance(ids, list) or any(isinstance(token, str | dict) for token in ids):
        raise InputError(
            f"`{key}` isn't there as a list of token ids. {_NEEDS_IDS}", code="input.no-ids", field=key
        )
    if not all(type(token) in (int, float) and 0 <= token < 2**31 and not token % 1 for token in ids):
        message = f"`{key}` must hold only token ids: whole numbers from 0 up, with no padding."
        raise InputError(message, code="input.format", field=key)
    return list(map(int, ids))


def _for_each_token(record: Mapping[str, Any], key: str, tokens: list[int]) -> list[Any] | None:
    values = _plain(record.get(key))
    if values is None or values == []:
        return None
    if not isinstance(values, list) or len(values) != len(tokens):
        message = f"`{key}` must be a list with an entry for each of the {len(tokens):,} tokens."
        raise InputError(message, code="input.format", field=key)
    return values


def _top_lists(entries: list[Any]) -> list[TopLogprobs]:
    lists = [entry or {} for entry in entries]
    if not all(
        isinstance(listed, Mapping)
        and all(
            str(token).isdecimal() and len(str(token)) < 10 and _is_logprob(value)
            for token, value in listed.items()
        )
        for listed in lists
    ):
        message = '`top_logprobs` must map token ids to logprobs, as in [{"11": -0.2, "13": -1.9}].'
        raise InputError(message, code="input.format", field="top_logprobs")
    # An engine may add the token that it drew to a list. Only the part that every list has is free of that.
    size = min(map(len, filter(None, lists)), default=0)
    ranked = (sorted(listed.items(), key=lambda entry: -entry[1])[:size] for listed in lists)
    return [{int(token): float(value) for token, value in listed} for listed in ranked]


def _is_logprob(value: Any) -> bool:
    return type(value) in (int, float) and (value == -math.inf or -1e39 < value <= 1e-3)


def _plain(values: Any) -> Any:
    """Return a tuple, an array or a tensor as a list."""
    return (
        values.tolist()
        if hasattr(values, "tolist")
        else list(values)
        if isinstance(values, tuple)
        else values
    )
