"""The base of every part of a case, and the kinds of value that parts are made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field


class Part(BaseModel):
    """Frozen and hashable, and it refuses a key that it doesn't know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


Number = float
Integer = int
Positive = Annotated[Integer, Field(ge=1)]
Token = Annotated[Integer, Field(ge=0)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Rows = tuple[tuple[Probability, ...], ...]
