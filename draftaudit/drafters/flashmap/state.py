"""Keeps FlashMap's state between jumps, exactly or from a bank of noise that was computed beforehand."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional

from draftaudit.drafters.flashmap.config import Grid
from draftaudit.drafters.flashmap.vocabulary import DraftVocabulary


class State(Protocol):
    @property
    def grid(self) -> Grid: ...

    def embedded(self) -> tuple[Tensor, Tensor]:
        """Return the posterior over clean tokens, and x itself, each times the embedding: [B, K, H]."""

    def after(self, logits: Tensor, vocabulary: DraftVocabulary | None = None) -> Self:
        """Return the state after a jump that predicts `logits` [B, K, V], or those of a draft vocabulary."""


def evidence(time: float) -> float:
    """Return the scale for which the posterior over clean tokens at this time is softmax(scale * x)."""
    return time / max(1 - time, 1e-3) ** 2


@dataclass(frozen=True)
class ExactState:
    """Holds all of x, which starts as standard normal noise."""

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


_WORD = 2**32
_ROWS_AT_ONCE = 128


def jump_coefficients(grid: Grid, jump: int) -> tuple[float, list[float]]:
    """Return alpha, and each earlier jump's beta, for the state that `jump` (from 0) starts at."""
    alpha = 1 - grid[jump]
    return alpha, [
        alpha * (end - start) / ((1 - start) * (1 - end)) for start, end in pairwise(grid[: jump + 1])
    ]


def token_normals(seeds: Tensor, tokens: Tensor) -> Tensor:
    """Return a float32 standard normal that is fixed by each of `seeds` [...] and `tokens` [..., N]."""
    first = _scramble(_scramble(tokens % _WORD ^ 0x9E3779B9) ^ seeds[..., None] % _WORD)
    second = _scramble(first ^ 0x68E31DA4)
    radius = (-2 * ((first.float() + 1) / float(_WORD + 1)).log()).sqrt()
    return radius * (math.tau * (second.float() / float(_WORD))).cos()


def _scramble(word: Tensor) -> Tensor:
    for _ in range(2):
        word = (word ^ word >> 16) * 0x45D9F3B & _WORD - 1
    return word ^ word >> 16


def top_predictions(
    logits: Tensor, top_k: int, vocabulary: DraftVocabulary | None = None
) -> tuple[Tensor, Tensor]:
    """Return the likeliest tokens [..., top_k] and their probabilities, which are not normalised again."""
    chances, indices = logits.softmax(dim=-1, dtype=torch.float32).topk(min(top_k, logits.shape[-1]))
    return vocabulary.ids[indices] if vocabulary else indices, chances


class NoiseBank:
    def __init__(
        self,
        embedding: Tensor,
        grid: Grid,
        *,
        size: int = 8192,
        top_k: int = 16,
        seed: int = 0,
        temperature: float = 1.0,
    ) -> None:
        """Fill the bank for the target's `embedding` [V, H]. `temperature` scales the noise alone."""
        self.embedding, self.grid, self.top_k, self.temperature = embedding, grid, top_k, temperature
        self.uniform = embedding.mean(dim=0)
        self.slopes = [evidence(time) * (1 - time) for time in grid[1:-1]]
        self.linear = embedding.new_empty(size, embedding.shape[1])
        """The noise z times the embedding."""
        self.posterior = embedding.new_empty(len(self.slopes), size, embedding.shape[1])
        """For each jump but the first: softmax(slope * z) times the embedding."""
        self.log_mass = embedding.new_empty(len(self.slopes), size, dtype=torch.float32)
        """For each jump but the first: logsumexp(slope * z)."""

        generator = torch.Generator(embedding.device).manual_seed(seed)
        for rows in torch.arange(size, device=embedding.device).split(_ROWS_AT_ONCE):
            noise = temperature * torch.randn(
                len(rows), len(embedding), generator=generator, device=rows.device
            )
            self.linear[rows] = noise.to(embedding.dtype) @ embedding
            for index, slope in enumerate(self.slopes):
                self.log_mass[index, rows] = (slope * noise).logsumexp(dim=-1)
                self.posterior[index, rows] = (slope * noise).softmax(dim=-1).to(embedding.dtype) @ embedding

    @property
    def nbytes(self) -> int:
        return self.linear.nbytes + self.posterior.nbytes + self.log_mass.nbytes

    def draw(self, shape: tuple[int, ...], generator: torch.Generator | None = None) -> "BankedState":
        """Draw a starting state for each of `shape` [B, K] drafts."""
        below = partial(torch.randint, size=shape, generator=generator, device=self.linear.device)
        return BankedState(self, below(len(self.linear)), partial(token_normals, below(2**31 - 1)))


@dataclass(frozen=True)
class BankedState:
    bank: NoiseBank
    rows: Tensor  # [B, K]
    normals: Callable[[Tensor], Tensor]  # stands in for z at the tokens [B, K, N]
    predictions: tuple[tuple[Tensor, Tensor], ...] = ()  # each earlier jump's `top_predictions`

    @property
    def grid(self) -> Grid:
        return self.bank.grid

    def embedded(self) -> tuple[Tensor, Tensor]:
        bank, jump = self.bank, len(self.predictions)
        noise = functional.embedding(self.rows, bank.linear)
        if not jump:
            return bank.uniform.expand_as(noise), noise
        alpha, betas = jump_coefficients(self.grid, jump)
        tokens = torch.cat([tokens for tokens, _ in self.predictions], dim=-1)
        moved = torch.cat([beta * top[1] for beta, top in zip(betas, self.predictions, strict=True)], dim=-1)

        # A token that several jumps predicted gains mass once, at its first place, for all of them.
        same = tokens[..., None] == tokens[..., None, :]
        gain = evidence(self.grid[jump]) * (same * moved[..., None, :]).sum(dim=-1)
        gain = gain.masked_fill(same.tril(-1).any(dim=-1), 0)
        log_share = bank.slopes[jump - 1] * bank.temperature * self.normals(tokens)
        log_share -= bank.log_mass[jump - 1, self.rows, None]
        # The extra mass is share * (exp(gain) - 1), which overflows for times near 1 unless kept as a log.
        log_extra = log_share + gain + (-torch.expm1(-gain)).log()
        weights = functional.pad(log_extra, (1, 0)).softmax(dim=-1).to(noise.dtype)

        mixes = torch.stack([weights[..., 1:], moved.to(noise.dtype)], dim=-2)
        extra, shift = (mixes @ functional.embedding(tokens, bank.embedding)).unbind(-2)
        stored = functional.embedding(self.rows, bank.posterior[jump - 1])
        return weights[..., :1] * stored + extra, alpha * noise + shift

    def after(self, logits: Tensor, vocabulary: DraftVocabulary | None = None) -> Self:
        top = top_predictions(logits, self.bank.top_k, vocabulary)
        return replace(self, predictions=(*self.predictions, top))
