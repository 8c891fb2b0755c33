"""The point x in R^V that each draft's flow has reached, and what the next jump reads of it."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import torch
from torch import Tensor

from draftaudit.drafters.flashmap.config import Grid
from draftaudit.drafters.flashmap.vocabulary import DraftVocabulary


class State(Protocol):
    @property
    def grid(self) -> Grid: ...

    def embedded(self) -> tuple[Tensor, Tensor]:
        """Both [B, K, H]: the posterior over clean tokens, and x itself, each times the embedding."""

    def after(self, logits: Tensor, vocabulary: DraftVocabulary | None = None) -> Self:
        """The state where a jump lands that predicts `logits` [B, K, V], or those of a draft vocabulary."""


def evidence(time: float) -> float:
    """The posterior over clean tokens at this time is softmax(evidence * x)."""
    return time / max(1 - time, 1e-3) ** 2


@dataclass(frozen=True)
class ExactState:
    """All of x. It starts as standard normal noise."""

    point: Tensor  # [B, K, V] float32
    embedding: Tensor  # [V, H]
    grid: Grid
    jumps_made: int = 0

    def embedded(self) -> tuple[Tensor, Tensor]:
        points = self.point.flatten(0, -2)
        # At time 0 the posterior is uniform whatever x is, so one row serves for all.
        read = points if self.jumps_made else points[:1]
        posterior = (read * evidence(self.grid[self.jumps_made])).softmax(dim=-1)
        both = torch.cat([posterior, points]).to(self.embedding.dtype) @ self.embedding
        posterior, linear = both.split([len(read), len(points)])
        shape = self.point.shape[:-1]
        return posterior.expand_as(linear).unflatten(0, shape), linear.unflatten(0, shape)

    def after(self, logits: Tensor, vocabulary: DraftVocabulary | None = None) -> Self:
        start, end = self.grid[self.jumps_made : self.jumps_made + 2]
        predicted = logits.softmax(dim=-1, dtype=torch.float32)
        if vocabulary:
            predicted = vocabulary.spread(predicted, 0)
        point = torch.lerp(self.point, predicted, (end - start) / (1 - start))
        return replace(self, point=point, jumps_made=self.jumps_made + 1)
