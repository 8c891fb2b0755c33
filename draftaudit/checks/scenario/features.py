"""Lists the features that a generated request can have, and draws a value for each."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from draftaudit.cases.sampling import Parameters, TokenMap, in_use
from draftaudit.loop import toy
from draftaudit.loop.messages import EngineRequest


class Dice(NamedTuple):
    """Draws the values of one request's features."""

    rng: np.random.Generator
    tokens: int
    free: int
    """No mask forbids this token, so that the request always has one."""

    def one_of(self, *values: Any) -> Any:
        return values[self.rng.integers(len(values))]

    def text(self, length: int) -> tuple[int, ...]:
        return tuple(self.rng.integers(self.tokens, size=length).tolist())

    def other(self) -> int:
        """Return any token but the free one."""
        return int(self.free + 1 + self.rng.integers(self.tokens - 1)) % self.tokens

    def subset(self) -> tuple[int, ...]:
        """Return some of the tokens, with the free one."""
        return tuple(sorted({self.free, *self.text(self.tokens // 2 + 1)}))

    def grammar(self, states: int) -> tuple[TokenMap, ...]:
        return tuple(
            TokenMap({token: int(self.rng.integers(states)) for token in self.subset()})
            for _ in range(states)
        )

    def stop_strings(self) -> tuple[str, ...]:
        # Of two strings that end at the same token, an engine may take either. These have one length.
        length = self.one_of(1, 2, 2, 3)
        return tuple(dict.fromkeys(toy.spelt(self.text(length)) for _ in range(self.one_of(1, 1, 2))))


_PARAMETERS: dict[str, Callable[[Dice], Any]] = {
    "temperature": lambda dice: dice.one_of(0.6, 1.6),
    "top_k": lambda dice: dice.one_of(2, 3),
    "top_p": lambda dice: dice.one_of(0.61, 0.83),
    "min_p": lambda dice: dice.one_of(0.23, 0.47),
    "repetition_penalty": lambda dice: dice.one_of(1.3, 1.9),
    "presence_penalty": lambda dice: dice.one_of(-0.5, 0.9, 1.7),
    "frequency_penalty": lambda dice: dice.one_of(0.3, 0.7),
    "logit_bias": lambda dice: TokenMap({dice.other(): dice.one_of(-1.5, 1.1)}),
    "allowed_tokens": Dice.subset,
    "bad_words": lambda dice: tuple((*dice.text(dice.one_of(0, 1, 1, 2)), dice.other()) for _ in range(2)),
    "grammar": lambda dice: dice.grammar(3),
    "stop_tokens": lambda dice: (dice.other(),),
    "min_tokens": lambda dice: dice.one_of(2, 3, 4, 6),
    "thinking_budget": lambda dice: dice.one_of(1, 2, 3, 5),
}
FEATURES = ("greedy", *_PARAMETERS, "stop_strings", "n", "unseeded")
"""Each has the name by which an adapter says that it supports it."""


def with_features(request: EngineRequest, features: Collection[str], dice: Dice) -> EngineRequest:
    """Return the request with a drawn value for each of the features."""
    values = {name: draw(dice) for name, draw in _PARAMETERS.items() if name in features}
    if "min_tokens" in values:
        values.setdefault("stop_tokens", (dice.other(),))
        values["min_tokens"] = min(values["min_tokens"], request.length)
    if "greedy" in features:
        values["temperature"] = 0.0
    return request._replace(
        parameters=request.parameters._replace(**values),
        stop_strings=dice.stop_strings() if "stop_strings" in features else (),
        n=dice.one_of(2, 3) if "n" in features else 1,
        seed=None if "unseeded" in features else request.seed,
    )


def features_of(request: EngineRequest) -> list[str]:
    has: dict[str, object] = dict.fromkeys(in_use([request.parameters]), True)
    has["greedy"] = request.parameters.temperature == 0
    has["temperature"] = request.parameters.temperature not in (0, 1)
    has |= {"stop_strings": request.stop_strings, "n": request.n > 1, "unseeded": request.seed is None}
    return [feature for feature in FEATURES if has.get(feature)]


def without(request: EngineRequest, feature: str) -> EngineRequest:
    """Return the request without this feature."""
    if feature not in features_of(request):
        return request
    off: dict[str, dict[str, Any]] = {
        "stop_strings": {"stop_strings": ()},
        "n": {"n": 1},
        "unseeded": {"seed": 0},
    }
    if feature in off:
        return request._replace(**off[feature])
    names = {"greedy": ["temperature"], "stop_tokens": ["stop_tokens", "min_tokens"]}.get(feature, [feature])
    defaults = {name: Parameters._field_defaults[name] for name in names}
    return request._replace(parameters=request.parameters._replace(**defaults))
