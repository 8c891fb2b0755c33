"""How a suite describes a target."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from draftaudit.cases import limits
from draftaudit.cases.fields import Integer, Number, Part, Positive, Rows, Token, Tokens
from draftaudit.cases.mistakes import Mistake


class MarkovTarget(Part):
    """A Markov chain given by its table."""

    kind: Literal["markov"] = "markov"
    rows: Rows
    """One row per context, giving the next token's probabilities at temperature 1. With V tokens, V rows
    make a chain of order 1, V * V rows one of order 2 (the older token first), and one row order 0."""

    @property
    def tokens(self) -> int:
        return len(self.rows[0])

    @property
    def contexts(self) -> int:
        return len(self.rows)

    @model_validator(mode="after")
    def _has_a_row_per_context(self) -> Self:
        if self.contexts not in (self.tokens**order for order in range(limits.ORDER + 1)):
            raise Mistake(
                f"{self.contexts} rows don't fit {self.tokens} tokens. Give one row per context: "
                f"{self.tokens} for order 1, {self.tokens**2} for order 2, or one row for all.",
                "rows",
            )
        return self


class RandomTarget(Part):
    """A Markov chain whose rows are drawn from a Dirichlet law."""

    kind: Literal["random"]
    tokens: Tokens
    order: Annotated[Token, Field(le=limits.ORDER)] = 1
    """How many tokens make a context."""
    seed: Integer = 0
    concentration: Annotated[Number, Field(ge=1e-3, le=1e9)] = 1.0
    """Small values give skewed rows, large ones flat rows."""

    @property
    def contexts(self) -> int:
        return self.tokens**self.order

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.contexts * self.tokens > limits.TABLE:
            message = f"its table is over the limit of {limits.TABLE:,} cells."
            raise Mistake(f"{message} Use fewer tokens or a lower order, or `kind: zipf`.", "tokens")
        return self


class ZipfTarget(Part):
    """A long tail, whatever the context: token r has logit -exponent * ln(r + 1), less `gap` if r > 0."""

    kind: Literal["zipf"]
    tokens: Tokens
    exponent: Annotated[Number, Field(ge=0, le=100)] = 1.0
    gap: Annotated[Number, Field(ge=-1000, le=1000)] = 0.0


class ModelTarget(Part):
    """A real, tiny causal language model, run through transformers."""

    kind: Literal["model"]
    tokens: Positive
    checkpoint: Path | None = None
    """A Hugging Face folder. Without it, the model is built from `architecture` and `seed`."""
    architecture: Literal["qwen3", "llama"] = "qwen3"
    seed: Integer = 0


TargetSpec = MarkovTarget | RandomTarget | ZipfTarget | ModelTarget
