"""The one table of sampling parameters. A case's keys, a round's tensors and the features follow from it."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, get_args

from pydantic import AfterValidator, Field

from draftaudit.cases import limits
from draftaudit.cases.fields import Number, Probability, Token
from draftaudit.cases.parsing.mistakes import Mistake


class Reads(NamedTuple):
    """What a parameter reads of the tokens generated so far, and so what the exact law must remember."""

    counts: int = 0
    """How often each token has come, counted up to this."""
    suffix: int = 0
    """This many of the latest tokens."""


def _computable(temperature: float) -> float:
    if 0 < temperature < 1e-6:
        raise Mistake(
            f"{temperature:g} is too small for float32 logits. Write 0 for greedy, or 1e-6 or more."
        )
    return temperature


class Parameters(NamedTuple):
    """One request's sampling parameters. Each default changes nothing.

    Plug-ins may count on the order, so a new row goes last. toy/law.py has the order in which they apply.
    """

    repetition_penalty: Annotated[Number, Field(gt=0, le=100), Reads(counts=1)] = 1.0
    presence_penalty: Annotated[Number, Field(ge=-100, le=100), Reads(counts=1)] = 0.0
    temperature: Annotated[Number, Field(ge=0, le=1e6), AfterValidator(_computable)] = 1.0
    min_p: Probability = 0.0
    top_k: Annotated[Token, Field(le=limits.VOCABULARY)] = 0
    top_p: Annotated[Number, Field(gt=0, le=1)] = 1.0
    frequency_penalty: Annotated[Number, Field(ge=-100, le=100), Reads(counts=limits.LENGTH)] = 0.0


def in_use(mix: Sequence[Parameters]) -> tuple[str, ...]:
    """The names of the parameters that some kind of request sets."""
    off = Parameters._field_defaults
    return tuple(name for name in off if any(getattr(kind, name) != off[name] for kind in mix))


def history_read(mix: Sequence[Parameters]) -> Reads:
    """The most that any parameter in use reads."""
    notes = [note for name in in_use(mix) for note in get_args(Parameters.__annotations__[name])]
    return Reads(*map(max, zip(Reads(), *(note for note in notes if isinstance(note, Reads)), strict=True)))
