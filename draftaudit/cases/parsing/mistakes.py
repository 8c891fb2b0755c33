"""Turns a failed validation into one message with the file, the line, the key and the fix."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from draftaudit.cases.parsing.document import Place, Scalar, comma_advice, place_of
from draftaudit.errors import InputError

_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "a mapping of `key: value`",
    "model_type": "a mapping of `key: value`",
    "path_type": "a path",
    "string_type": "text",
    "string_unicode": "valid Unicode",
    "tuple_type": "a list",
}
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


class Mistake(ValueError):
    """Reports something wrong in a part. `keys` lead from that part to the value at fault."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


def shown(value: object) -> str:
    """Return a user's value as it should appear in a message: short, and on one line."""
    if value is None:
        return "an empty value"
    if isinstance(value, dict | list | tuple):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` isn't known, with the nearest name that is, or else a list of them."""
    names = {option.casefold(): option for option in known}
    start = f"unknown {what} {shown(name)}."
    if close := difflib.get_close_matches(str(name)[:200].casefold(), names, n=1):
        return f"{start} Did you mean {names[close[0]]!r}?"
    if not names:
        return f"{start} Define it, or include the file that does."
    listed = [shown(option)[1:-1] for option in list(names.values())[:30]]
    return f"{start} Choose from: {', '.join(listed)}{'...' if len(names) > 30 else '.'}"


@contextmanager
def explained(data: object, place: Place, *keys: str | int) -> Iterator[None]:
    """Raise what goes wrong in validating `data`, which `keys` lead to, as an `InputError`."""
    try:
        yield
    except Mistake as mistake:
        raise _located(str(mistake), data, place, keys, mistake.keys) from None
    except ValidationError as error:
        message, path = _describe(error.errors(include_url=False))
        raise _located(message, data, place, keys, path) from None


def _describe(errors: list[ErrorDetails]) -> tuple[str, Sequence[str | int]]:
    """Return the message and the path of the first error.

    A key that takes either a word or something else fails twice, and still gets one message.
    """
    error, words, branch = errors[0], "", None
    rivals = [other for other in errors if any(str(key).startswith("literal[") for key in other["loc"])]
    if rivals and len(errors) > 1 and rivals[0] in errors[:2]:
        word, error = rivals[0], errors[1] if rivals[0] is error else error
        branch = len(word["loc"]) - 1
        if error["type"] == "model_type":
            words = f" Or write {word['ctx']['expected']}."
        elif isinstance(word["input"], str) and word["input"].isalpha():
            words = f" Or did you mean {word['ctx']['expected']}?"
    # pydantic names the branch of a union among the keys.
    path = [key for depth, key in enumerate(error["loc"]) if depth != branch and key != "[key]"]
    context, value = error.get("ctx", {}), error["input"]
    if isinstance(cause := context.get("error"), ValueError):
        return f"{cause}{words}", [*path, *getattr(cause, "keys", ())]
    if error["type"] == "missing":
        return f"the key {path[-1]!r} is missing. Add it.", path[:-1]
    if error["type"] == "literal_error":
        return unknown("choice", value, [word.strip("',") for word in _words(context["expected"])]), path
    if error["type"] == "too_short":
        return "the list is empty. Give at least one value.", path
    if error["type"] == "too_long":
        return f"the list is over the limit of {context['max_length']:,} values. Shorten it.", path
    for key, relation in _BOUNDS.items():
        if key in context:
            if getattr(value, "joined", None):
                return f"{comma_advice(value.joined)}.", path
            bound = f"{int(context[key]):,}" if context[key] == int(context[key]) else f"{context[key]:g}"
            limit = "the limit" if key == "le" and context[key] > 100 else "range"
            side = "over" if limit == "the limit" else "out of"
            return f"{value} is {side} {limit}. Give a number that is {relation} {bound}.", path
    if expected := _EXPECTED.get(error["type"]):
        return f"expected {expected}, but found {shown(value)}.{words}", path
    return f"{error['msg']}, but found {shown(value)}.", path


def _words(expected: str) -> list[str]:
    return [word for word in expected.split() if word != "or"]


def _located(
    message: str, data: Any, place: Place, keys: Sequence[str | int], path: Sequence[str | int]
) -> InputError:
    """Follow `path` into `data` for as long as the file has it, to find the line."""
    place = place_of(data) or place
    for depth, key in enumerate(path):
        if isinstance(data, dict) and key in data:
            written = next(name for name in data if name == key)
            place, data = place_of(written) or place, data[key]
        elif isinstance(data, list) and isinstance(key, int) and key < len(data):
            data = data[key]
            place = place_of(data) or place
        elif (key == 0 and data is None) or (key in (0, "max") and isinstance(data, Scalar)):
            path = path[:depth]  # a scalar stands for a list of one, or for a fixed window
            break
    trail = "".join(
        f"[{key}]" if isinstance(key, int) else f".{shown(key)[1:-1]}" for key in (*keys, *path)
    ).removeprefix(".")
    text = f"{place}: {trail}: {message}" if trail else f"{place}: {message}"
    return InputError(text, code="input.suite", file=str(place.file), line=place.line, key=trail)
