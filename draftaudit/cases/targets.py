"""How a suite describes a target."""

from pathlib import Path
from typing import Literal

from draftaudit.cases.fields import Integer, Number, Part, Positive, Rows


class MarkovTarget(Part):
    """A Markov chain given by its table."""

    kind: Literal["markov"] = "markov"
    rows: Rows
    """One row per context, giving the next token's probabilities at temperature 1. With V tokens, V rows
    make a chain of order 1, V * V rows one of order 2 (the older token first), and one row order 0."""

    @property
    def tokens(self) -> int:
        return len(self.rows[0])


class RandomTarget(Part):
    """A Markov chain whose rows are drawn from a Dirichlet law."""

    kind: Literal["random"]
    tokens: Positive
    order: Integer = 1
    seed: Integer = 0
    concentration: Number = 1.0
    """Small values give skewed rows, large ones flat rows."""


class ZipfTarget(Part):
    """A long tail, whatever the context: token r has logit -exponent * ln(r + 1), less `gap` if r > 0."""

    kind: Literal["zipf"]
    tokens: Positive
    exponent: Number = 1.0
    gap: Number = 0.0


class ModelTarget(Part):
    """A real, tiny causal language model, run through transformers."""

    kind: Literal["model"]
    tokens: Positive
    checkpoint: Path | None = None
    """A Hugging Face folder. Without it, the model is built from `architecture` and `seed`."""
    architecture: Literal["qwen3", "llama"] = "qwen3"
    seed: Integer = 0


TargetSpec = MarkovTarget | RandomTarget | ZipfTarget | ModelTarget
