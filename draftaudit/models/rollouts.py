"""Defines text that a real model sampled, and how it was sampled."""

from collections.abc import Sequence
from typing import NamedTuple

TOLERANCE = 0.05
"""The largest bound on a drift that passes, unless the user gives another."""
TopLogprobs = dict[int, float]
"""The likeliest tokens at one position, with their raw logprobs. It is empty where they aren't known."""


class Sampling(NamedTuple):
    """Holds the fields of a request that draftaudit can apply to a model's logprobs. 0 is no `top_k`."""

    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0

    @property
    def cuts(self) -> bool:
        """Whether some tokens can't be drawn at all."""
        return not self.temperature or self.top_k > 0 or self.top_p < 1 or self.min_p > 0

    @property
    def fields(self) -> dict[str, float]:
        """The temperature and the cuts in use, as a request writes them."""
        used = {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}
        return {"temperature": self.temperature} | used

    @property
    def words(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in self.fields.items())


GREEDY = Sampling(temperature=0)


class Rollout(NamedTuple):
    """Holds one reply. Each of the optional sequences has an entry for each of `tokens`."""

    prompt: list[int]
    tokens: list[int]
    sampling: Sampling
    logprobs: Sequence[float | None] | None = None
    top_logprobs: Sequence[TopLogprobs] | None = None
    sampled: Sequence[bool] | None = None
    """False for a token that the model didn't draw, such as one of a tool's answer."""
