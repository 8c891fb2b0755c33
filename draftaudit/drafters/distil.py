"""Trains a small drafter on its target's law, on the CPU and at temperature 1."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from draftaudit.drafters.context import Cache, Context
from draftaudit.drafters.dspark import Calibration, DSpark
from draftaudit.drafters.flashmap import FlashMap
from draftaudit.drafters.target_view import TargetView

_LEARNING_RATE = 0.02
_COUPLING = 0.7
"""The correlation between FlashMap's noise and the noise that chose the tokens it is trained on. At 0 it
would learn to ignore its noise. At 1 its q would be one-hot, which sampled verification mostly rejects."""


class TrainingSetup(NamedTuple):
    """Describes the rounds that a drafter is trained on."""

    prompt: int  # the prompt's token
    prompt_rows: int  # how many of the prompt's positions it has hidden states for
    context: int  # how many positions it remembers
    length: int  # a round starts with fewer tokens generated than this


class _Rounds(NamedTuple):
    context: Context
    anchors: Tensor
    states: Tensor


class Distiller:
    def __init__(
        self, model: DSpark | FlashMap, view: TargetView, training: TrainingSetup, seed: int
    ) -> None:
        self._model, self._view, self._training = model, view, training
        self._noise = torch.Generator().manual_seed(seed)
        self._batch = max(4, min(256, 2**19 // (model.config.block_size * model.config.vocab_size)))

    @torch.enable_grad()
    def train(self, steps: int) -> None:
        model = self._model.requires_grad_()
        optimiser = torch.optim.Adam(model.parameters(), fused=True)
        peak = _LEARNING_RATE * min(1, 16 / model.config.hidden_size)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = peak * min(
                (step + 1) / 10, math.cos(math.pi / 2 * step / steps)
            )
            optimiser.zero_grad()
            rounds = self._rounds(self._batch)
            loss = (
                self._dspark_loss(model, rounds)
                if isinstance(model, DSpark)
                else self._flow_loss(model, rounds)
            )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
        optimiser.zero_grad()
        model.requires_grad_(False)

    def evaluate(self) -> tuple[float, Calibration | None]:
        """Return the accepted drafts per round, and DSpark's calibration on the same rounds."""
        model, weights = self._model, self._view.weights
        context, anchors, states = self._rounds(32 * self._batch)
        confidence = None
        if isinstance(model, DSpark):
            tokens, logits, _, confidence = model.draft(
                context, anchors, weights, lambda logits, _: self._sample(logits.softmax(dim=-1))
            )
        else:
            logits = model.draft(
                context, anchors, weights, model.start(len(anchors), weights, noise=self._noise)
            )
            tokens = self._sample(logits.softmax(dim=-1))
        p = self._view.law[self._view.walk(states, tokens)[:, :-1], tokens]
        q = logits.softmax(dim=-1).gather(-1, tokens[..., None])[..., 0]
        accepted = (torch.rand(q.shape, generator=self._noise) * q < p).cumprod(dim=1).sum(dim=1)
        return float(accepted.float().mean()), None if confidence is None else Calibration.fit(
            confidence, accepted
        )

    def count_tokens(self) -> Tensor:
        """Count how often the target generates each token in a sample of trials."""
        tokens = self._generate(torch.full((32 * self._batch,), self._view.first), self._training.length)
        return tokens.flatten().bincount(minlength=self._view.law.shape[1])

    def _dspark_loss(self, model: DSpark, rounds: _Rounds) -> Tensor:
        tokens = self._generate(rounds.states, model.config.block_size)
        p = self._view.law[self._view.walk(rounds.states, tokens)[:, :-1]]
        block = model.score(rounds.context, rounds.anchors, self._view.weights, tokens)
        loss = _cross_entropy(block.logits, p)
        if block.confidence_logits is not None:
            overlap = torch.minimum(p, block.logits.detach().softmax(dim=-1)).sum(dim=-1).clamp(max=1)
            loss = loss + functional.binary_cross_entropy_with_logits(block.confidence_logits, overlap)
        return loss

    def _flow_loss(self, model: FlashMap, rounds: _Rounds) -> Tensor:
        """Return the loss of every jump on a block that the target samples with correlated noise."""
        view = self._view
        state = model.start(len(rounds.anchors), view.weights, noise=self._noise)
        unseen = torch.randn(state.point.shape, generator=self._noise)
        gumbel = -(
            -torch.special.log_ndtr(_COUPLING * state.point + math.sqrt(1 - _COUPLING**2) * unseen)
        ).log()
        states, block = rounds.states, []
        for noise in gumbel.unbind(1):
            block.append((view.law[states].log() + noise).argmax(dim=-1))
            states = view.successor[states, block[-1]]
        tokens = torch.stack(block, dim=1).flatten()
        jumps = model.jumps(rounds.context, rounds.anchors, view.weights, state)
        return torch.stack(
            [functional.cross_entropy(logits.flatten(0, 1), tokens) for logits in jumps]
        ).mean()

    def _rounds(self, count: int) -> _Rounds:
        view, training = self._view, self._training
        first, slots = torch.full((count,), view.first), torch.arange(count)
        tokens = self._generate(first, training.length)
        states = view.walk(first, tokens)
        generated = torch.randint(training.length, (count,), generator=self._noise)
        cache = Cache(self._model, count, training.context, sliding=True)
        features = view.features[functional.pad(states, (training.prompt_rows, 0), value=view.first)]
        cache.commit(slots, features, training.prompt_rows + generated)
        anchors = functional.pad(tokens, (1, 0), value=training.prompt)[slots, generated]
        return _Rounds(cache.read(slots), anchors, states[slots, generated])

    def _generate(self, states: Tensor, count: int) -> Tensor:
        """Sample [B, count] tokens from the target, beginning in `states` [B]."""
        tokens = []
        for _ in range(count):
            tokens.append(self._sample(self._view.law[states]))
            states = self._view.successor[states, tokens[-1]]
        return torch.stack(tokens, dim=1)

    def _sample(self, law: Tensor) -> Tensor:
        return torch.multinomial(law.flatten(0, -2), 1, generator=self._noise).view(law.shape[:-1])


def _cross_entropy(logits: Tensor, law: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1), law.flatten(0, 1))
