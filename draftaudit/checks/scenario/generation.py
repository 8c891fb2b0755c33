"""Draws requests and their arrivals, and steers them toward the features and events that haven't met."""

from collections.abc import Sequence

import numpy as np

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.checks.scenario.features import Dice, with_features
from draftaudit.checks.scenario.model import Reference
from draftaudit.checks.scenario.pairs import NEEDS_FEATURE, Pair, compatible, possible_pairs
from draftaudit.loop import toy
from draftaudit.loop.messages import EngineRequest
from draftaudit.loop.traffic import LULL

_PROMPTS = {
    "fresh": 0.15,
    "near-miss": 0.12,
    "block-edge": 0.15,
    "cached-prefix": 0.15,
    "follow-up": 0.15,
    "one-token-prompt": 0.1,
    "one-token-tail": 0.1,
    "full-context": 0.08,
}
"""The kinds of prompt, with their shares. A kind that has an event's name brings that event about."""
_DENSITIES = (0.0, 0.15, 0.35, 0.6)
"""The chance that a request has each feature. A fault may need two at once, or be hidden by a third."""
_LEAST_ROOM = 8  # tokens that a prompt leaves free. An engine may refuse one that leaves fewer
_RECENT = 4  # prompts that a new one may begin like. Scarce memory would have lost the older ones
_FAMILIES = (
    ("stop_tokens", "stop_strings"),
    ("stop_tokens", "stop_strings", "n"),
    ("repetition_penalty", "presence_penalty", "frequency_penalty", "logit_bias"),
    ("allowed_tokens", "bad_words", "grammar", "min_tokens"),
)
_STEERED, _ABORTED, _OF_A_FAMILY = 0.5, 0.1, 0.4  # shares of the requests


class Generator:
    """Draws one workload after another. With no `features`, requests have the case's own parameters."""

    def __init__(
        self, case: Case, reference: Reference, features: Sequence[str], longest: int, seed: int
    ) -> None:
        """`longest` is the most tokens that the engine allows in a prompt and its reply together."""
        self.features = list(features)
        self.met: set[Pair] = set()
        self._case, self._spec, self._reference = case, case.engine or EngineSpec(), reference
        self._longest, self._rng = longest, np.random.default_rng(seed)

    def workload(self, size: int, asking: float) -> list[EngineRequest]:
        """Return about `size` requests. They come in spells, and a share `asking` of those want logprobs."""
        rng, start = self._rng, 0
        self._requests: list[EngineRequest] = []
        self._totals: list[int] = []  # the most tokens that each request's text can reach
        self._unmet = [pair for pair in possible_pairs(self.features) if pair not in self.met]
        while len(self._requests) < size:
            # An engine takes other paths when all of a batch's requests have a feature, or when none has.
            shared = self._some_features(0.05)
            densities = _DENSITIES if rng.random() < 0.85 else (0.0,)
            asks = rng.random() < asking
            for step in self._spell(size):
                self._add(start + step, [*shared, *self._own_features(rng.choice(densities))], asks)
            start += LULL
        return self._requests

    def _own_features(self, density: float) -> list[str]:
        """Return a request's features. Some requests get a whole family, whose members act on each other."""
        if density and self.features and self._rng.random() < _OF_A_FAMILY:
            family = _FAMILIES[self._rng.integers(len(_FAMILIES))]
            return [*(feature for feature in family if feature in self.features), *self._some_features(0.1)]
        return self._some_features(density)

    def _some_features(self, density: float) -> list[str]:
        """Return each feature with this chance, in a random order."""
        return [
            self.features[at]
            for at in self._rng.permutation(len(self.features))
            if self._rng.random() < density
        ]

    def _spell(self, size: int) -> list[int]:
        """Return the steps at which requests arrive between two lulls."""
        rng = self._rng
        if len(self._requests) > size // 2 and rng.random() < 0.5:
            return [0]
        steps = [0] * int(rng.integers(1, 4))
        for _ in range(rng.integers(2, 5)):
            wave = rng.integers(2, size // 3 + 3) if rng.random() < 0.5 else 1
            steps += [steps[-1] + int(rng.integers(1, 5))] * int(wave)
        return steps

    def _add(self, step: int, features: list[str], asks: bool) -> None:
        rng, reference = self._rng, self._reference
        kind = str(rng.choice(list(_PROMPTS), p=list(_PROMPTS.values())))
        if self._unmet and rng.random() < _STEERED:
            feature, event = self._unmet[rng.integers(len(self._unmet))]
            features = [feature, NEEDS_FEATURE.get(event, feature), *features]
            kind = event if event in _PROMPTS else kind
        length = int(rng.integers(1, min(reference.longest_reply, self._longest // 2) + 1))
        length = max(length, _LEAST_ROOM) if kind == "full-context" else length
        request = self._prompted(kind, length)._replace(
            arrives=step, seed=int(rng.integers(2**31)), logprobs=reference.listed if asks else None
        )
        if self.features:
            markers = Parameters(thinking_markers=self._case.mix[0].thinking_markers)
            dice = Dice(rng, reference.tokens, free=int(rng.integers(reference.tokens)))
            request = with_features(request._replace(parameters=markers), compatible(features), dice)
        else:
            request = self._as_in_the_case(request)
        if request.n == 1 and length > 2 and rng.random() < _ABORTED:
            request = request._replace(abort_after=int(rng.integers(1, length - 1)))
        earlier = 0 if request.continues is None else self._totals[request.continues]
        self._totals.append(earlier + len(request.prompt) + length)
        self._requests.append(request)

    def _as_in_the_case(self, request: EngineRequest) -> EngineRequest:
        mix = self._case.mix
        kind = mix[len(self._requests) % len(mix)]
        return request._replace(
            parameters=kind._replace(min_tokens=min(kind.min_tokens, request.length)),
            n=min(self._spec.n, 4),
            stop_strings=tuple(map(toy.spelt, self._spec.stop_strings)),
            seed=None if self._case.seeds == "none" else request.seed,
        )

    def _prompted(self, kind: str, length: int) -> EngineRequest:
        """Return a plain request for `length` tokens, whose prompt is of this kind if that can be had."""
        rng, reference, block = self._rng, self._reference, self._reference.block
        room = self._longest - max(length, _LEAST_ROOM)
        earlier = int(rng.integers(len(self._requests))) if self._requests else None
        if kind == "follow-up" and earlier is not None and self._requests[earlier].abort_after is None:
            text = reference.follow_up(rng, int(rng.integers(1, 6)))
            if self._totals[earlier] + len(text) <= room:
                return EngineRequest(text, None, Parameters(), length, continues=earlier)
        texts = [one.prompt for one in self._requests if one.continues is None and len(one.prompt) >= block]
        known = texts[-1 - rng.integers(min(len(texts), _RECENT))] if texts else []
        size, beginning = int(rng.integers(2, 3 * block)), []
        match kind:
            case "block-edge":  # the last chunk of such a prompt may have the shape of a round
                size = block * int(rng.integers(1, 4)) + int(
                    rng.choice([-1, 0, 1, 2, self._case.window.max + 1])
                )
            case "cached-prefix":
                size, beginning = len(known) + int(rng.integers(1, block)), known
            case "near-miss":  # it parts from an earlier prompt inside a block, which must then not be shared
                size, beginning = max(len(known) + 1, size), known[: rng.integers(len(known) + 1)]
            case "one-token-tail":
                size, beginning = len(known) // block * block + 1, known[: len(known) // block * block]
            case "one-token-prompt":
                size = 1
            case "full-context":
                size = room
        return EngineRequest(reference.prompt(rng, beginning, min(size, room)), None, Parameters(), length)
