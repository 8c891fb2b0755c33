"""Computes the logprobs that a shrunk model must give, in one pass of transformers that keeps no state."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from draftaudit.models.shrunk import VOCABULARY
from draftaudit.models.shrunk.architectures import config_of
from draftaudit.models.shrunk.weights import seeded_network

_MARGIN = 4
"""How many times the noise floor an engine may be off. It rounds in other places than transformers does."""
_LEAST = 2e-4
"""The tolerance of float32. transformers computes norms and angles in float32 even in a wider model."""
_SAMPLE = (8, 128)  # the texts on which the noise floor is measured, and their length


class Teacher:
    """Holds a model in float32, and knows how far rounding to `dtype` moves its logprobs."""

    def __init__(self, model: str, dtype: str) -> None:
        self._network = seeded_network(config_of(model))
        texts = torch.randint(VOCABULARY, _SAMPLE, generator=torch.Generator().manual_seed(0))
        other = copy.deepcopy(self._network)
        for weight in other.parameters():  # buffers, such as rotary frequencies, stay as engines keep them
            weight.data = weight.data.to(torch.float64 if dtype == "float32" else getattr(torch, dtype))
        exact = _logits(self._network, texts).log_softmax(-1)
        moved = _logits(other, texts).log_softmax(-1) - exact
        self.noise_floor = float(moved.abs().max())
        """The most that a logprob moves when transformers itself runs the model in that dtype."""
        self.tolerance = max(_MARGIN * self.noise_floor, _LEAST)
        self.usual_next = np.stack([exact[texts == token].exp().mean(0) for token in range(VOCABULARY)])
        """The mean distribution [VOCABULARY, VOCABULARY] of the token that follows each token."""

    def logits(self, prompt: Sequence[int], tokens: Sequence[int]) -> np.ndarray:
        """Return the logits [len(tokens), VOCABULARY] from which each token of a reply is to be drawn."""
        text = torch.tensor([[*prompt, *tokens[:-1]]])
        return _logits(self._network, text)[0, len(prompt) - 1 :][: len(tokens)].numpy()


@functools.lru_cache(maxsize=8)
def teacher_for(model: str, dtype: str) -> Teacher:
    return Teacher(model, dtype)


def _logits(network: Any, texts: torch.Tensor) -> torch.Tensor:
    return network(texts, use_cache=False).logits.double()
