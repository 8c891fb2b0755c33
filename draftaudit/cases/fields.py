"""Defines the base class of every part of a case, and the kinds of value that parts are made of."""

import math
import os
import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from draftaudit import registry
from draftaudit.cases import limits
from draftaudit.cases.parsing.document import Scalar, comma_advice, place_of
from draftaudit.cases.parsing.mistakes import Mistake, shown, unknown
from draftaudit.cases.parsing.numbers import DECIMAL, to_integer, to_number

T = TypeVar("T")


class Part(BaseModel):
    """A frozen, hashable piece of a suite, which refuses any key that it doesn't know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _knows_its_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise Mistake(unknown("key", key, cls.model_fields), key)
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """Take a choice in any letter case, and a path as relative to the file that holds it."""
        leaves = _leaves(cls, info.field_name)
        if Path in leaves and isinstance(value, Scalar):
            return to_path(value)
        if isinstance(value, list) and any(isinstance(leaf, str) for leaf in leaves):
            return [_chosen(item, leaves) for item in value]
        return _chosen(value, leaves)

    def __hash__(self) -> int:
        return hash(tuple(value for value in self.__dict__.values() if not isinstance(value, dict)))


@cache
def _leaves(part: type[Part], key: str) -> tuple[Any, ...]:
    """Return the types and the literal words that a key's annotation is made of."""

    def walk(annotation: Any) -> tuple[Any, ...]:
        arguments = get_args(annotation)
        if get_origin(annotation) is Literal:
            return arguments
        return tuple(leaf for inner in arguments for leaf in walk(inner)) if arguments else (annotation,)

    return walk(part.model_fields[key].annotation)


def _chosen(value: Any, choices: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = unicodedata.normalize("NFKC", value).strip().lower().replace("_", "-")
    return word if word in choices else value


def to_path(written: Scalar) -> Path:
    if not written.strip() or "\0" in written:
        raise Mistake(f"expected a path, but found {shown(written)}.")
    return Path(os.path.realpath(written.place.file.parent / os.path.expanduser(written)))  # noqa: PTH111


def by_kind(union: Any, default: str | None = None) -> BeforeValidator:
    """Validate a mapping as the one member of `union` that its `kind` names, so that errors are about it."""
    kinds = {kind: part for part in get_args(union) for kind in _leaves(part, "kind")}
    plugin = kinds.pop(str, None)

    def pick(value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, Part):
            return value
        if not isinstance(value, dict):
            raise Mistake(f"expected a mapping of `key: value`, but found {shown(value)}.")
        kind = _chosen(value.get("kind", default), kinds)
        if kind is None:
            for key in value.keys() - {key for part in kinds.values() for key in part.model_fields}:
                if "'kind'" in (advice := unknown("key", key, ["kind"])):
                    raise Mistake(advice, key)
            raise Mistake(f"the key 'kind' is missing or empty. Add it, with one of: {', '.join(kinds)}.")
        if isinstance(kind, str) and kind in kinds:
            return kinds[kind].model_validate(value, context=info.context)
        installed = registry.names(registry.PROPOSAL_PLUGINS) if plugin else ()
        if plugin and isinstance(kind, str) and (":" in kind or kind in installed):
            return plugin.model_validate(value, context=info.context)
        raise Mistake(unknown("kind", kind, [*kinds, *installed]), "kind")

    return BeforeValidator(pick)


def listed(value: Any, depth: int = 0) -> Any:
    """Wrap a single value in a list, and leave a list as it is.

    A single value may itself be made of lists, nested `depth` deep.
    """
    return value if _nesting(value) > depth else [value]


def _nesting(value: Any) -> int:
    is_list = isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))
    return 1 + max(map(_nesting, value), default=0) if is_list else 0


def _without_decimal_commas(value: Any) -> Any:
    """Refuse a list that may be one number with a decimal comma.

    YAML reads `[0,7]` as two values, and both are valid temperatures.
    """
    for index, item in enumerate(value if isinstance(value, list) else ()):
        if (joined := getattr(item, "joined", None)) and re.fullmatch(r"[-+]?\d+,\d+", joined):
            advice = f"{comma_advice(joined)}, or put a space after the comma if these are two values."
            raise Mistake(advice, index)
    return value


def _name(name: str) -> str:
    if not name.strip():
        raise Mistake("a name can't be empty. Give one.")
    if len(name) > limits.NAME:
        raise Mistake(f"the name is over the limit of {limits.NAME} characters. Shorten it.")
    return same_name(name)  # it seeds the case


def same_name(name: str) -> str:
    """Normalise a name, so that two that look the same are equal. An accent can be stored in two ways."""
    return unicodedata.normalize("NFC", name)


def _typed(value: Any) -> Any:
    """Give types to the scalars of a free-form value, much as YAML 1.2 does."""
    if isinstance(value, dict):
        return {str(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, Scalar):
        return value
    if not value.quoted and value.lower() in ("true", "false", "yes", "no", "on", "off"):
        return value.lower() in ("true", "yes", "on")
    if not value.quoted and re.fullmatch(DECIMAL, value):
        return to_integer(value) if re.fullmatch(r"[-+\d_]+", value) else to_number(value)
    return str(value)


def _row(written: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> tuple[float, ...]:
    """Validate probabilities that must add up to 1. A miss that rounding explains is mended, with a note."""
    row: tuple[float, ...] = validate(written)
    total = math.fsum(row)
    if abs(total - 1) <= 1e-12:
        return row
    if abs(total - 1) >= min(max(sum(map(_rounding, written)), 1e-6), 0.05) - 1e-12:
        _without_decimal_commas(written)
        raise Mistake(f"the row adds up to {total:.10g}. Make it add up to 1; fractions such as 1/3 work.")
    if info.context is not None and (place := place_of(written)):
        info.context.append(f"{place}: a row adds up to {total:.12g}, and was normalised")
    return tuple(probability / total for probability in row)


def _rounding(written: object) -> float:
    """Return how far rounding may have moved a written number.

    One with a single decimal is taken as exact.
    """
    match = re.fullmatch(r"\d*\.(\d+)(?:[eE]([-+]?\d+))?", str(written).strip())
    decimals = len(match[1]) - int(match[2] or 0) if match else 0
    return 10.0**-decimals if decimals >= 2 else 0.0


def _rectangular(rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            message = f"this row has {len(row)} values and the first has {len(rows[0])}."
            raise Mistake(f"{message} Give each row one value per token.", index)
    return rows


def _table(written: Any) -> Any:
    if isinstance(written, list) and written and all(isinstance(item, str) for item in written):
        raise Mistake("expected a list of rows. Write one row for all contexts as [[0.5, 0.5]].")
    return written


Number = Annotated[float, BeforeValidator(to_number)]
Integer = Annotated[int, Field(ge=-(2**63), le=2**63 - 1), BeforeValidator(to_integer)]
Positive = Annotated[Integer, Field(ge=1)]
Token = Annotated[Integer, Field(ge=0)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Tokens = Annotated[Positive, Field(le=limits.VOCABULARY)]
Name = Annotated[str, AfterValidator(_name)]
FreeForm = Annotated[dict[str, Any], BeforeValidator(_typed)]

ProbabilityRow = Annotated[tuple[Probability, ...], Field(min_length=1), WrapValidator(_row)]
ProbabilityRows = Annotated[
    tuple[ProbabilityRow, ...], Field(min_length=1), BeforeValidator(_table), AfterValidator(_rectangular)
]

Some = Annotated[tuple[T, ...], Field(min_length=1), BeforeValidator(listed)]
"""One value, or a list of them."""
NoDecimalCommas = BeforeValidator(_without_decimal_commas)
