"""Batches requests continuously: it tracks which are in flight, and what each has committed."""

from typing import NamedTuple

import torch
from torch import Tensor

from draftaudit.cases.schema import Case, SteppedSeeds
from draftaudit.drivers.chunks import Chunk
from draftaudit.rounds import Outcome, Requests, Sampling
from draftaudit.toy.target import Target


class Committed(NamedTuple):
    """Holds what a round adds to each request."""

    tokens: Tensor  # [B, K + 1], all valid ids
    counts: Tensor  # [B]
    last: Tensor  # [B]
    context: Tensor  # [B]


class _InFlight(NamedTuple):
    """Holds the fields of `Requests` that carry over from round to round."""

    trial: Tensor
    slot: Tensor
    seed: Tensor
    age: Tensor
    generated: Tensor
    last: Tensor
    context: Tensor


class Batch:
    def __init__(self, case: Case, chunk: Chunk, target: Target, noise: torch.Generator) -> None:
        self._case, self._chunk, self._noise = case, chunk, noise
        self._prompt, self._context = int(target.ids[case.prompt.token]), target.first
        device = noise.device
        self.transcript = torch.full(
            (chunk.trials, 1 + case.length + case.window.max), self._prompt, device=device
        )
        # Row n of this view is the K + 1 entries from n on, so one call writes each request's tokens.
        self._stretches = self.transcript.view(-1).unfold(0, case.window.max + 1, 1)
        self._free = torch.randperm(chunk.batch, generator=noise, device=device)
        self._flight = _InFlight(*self._free.new_empty(len(_InFlight._fields), 0))
        self._admitted = 0
        self._kinds, self._sampling = len(case.mix), Sampling.of(target.mix, device)

    def admit(self) -> Requests | None:
        """Fill the free slots with new trials, in whole groups. Return None once every trial has finished."""
        room = len(self._free) - len(self._free) % self._case.group
        if count := min(room, self._chunk.trials - self._admitted):
            self._flight = _InFlight(*map(torch.cat, zip(self._flight, self._newcomers(count), strict=True)))
        flight = self._flight
        if not len(flight.trial):
            return None
        if self._case.seeds == "each-round":
            flight = flight._replace(seed=random_seeds(len(flight.trial), self._noise))
        return Requests(
            **flight._asdict(),
            start=flight.generated + self._case.prompt.position,
            sampling=self._sampling.take(
                flight.trial % self._kinds if self._kinds > 1 else torch.zeros_like(flight.trial)
            ),
            transcript=self.transcript,
        )

    def commit(self, committed: Committed) -> None:
        flight = self._flight
        offset = torch.add(flight.generated, flight.trial, alpha=self.transcript.shape[1]).add_(1)
        self._stretches.index_copy_(0, offset, committed.tokens)
        flight = flight._replace(
            age=flight.age + 1,
            generated=flight.generated + committed.counts,
            last=committed.last,
            context=committed.context,
        )
        finished = flight.generated >= self._case.length
        if self._sampling.stop_tokens is not None:
            emitted = (
                torch.arange(committed.tokens.shape[1], device=finished.device) < committed.counts[:, None]
            )
            finished |= (self._is_stop(flight.trial, committed.tokens) & emitted).any(1)
        self._free = torch.cat([self._free, flight.slot.gather(0, _where(finished))])
        staying = _where(~finished)
        self._flight = _InFlight(*(column.gather(0, staying) for column in flight))

    def outputs(self) -> Tensor:
        """Return the tokens [trials, length]. A trial that stopped early is filled up with its stop token."""
        tokens = self.transcript[:, 1 : 1 + self._case.length]
        if self._sampling.stop_tokens is None:
            return tokens
        stops = self._is_stop(torch.arange(len(tokens), device=tokens.device), tokens)
        return torch.where(stops.cumsum(1) > 0, tokens.gather(1, stops.int().argmax(1, keepdim=True)), tokens)

    def _is_stop(self, trial: Tensor, tokens: Tensor) -> Tensor:
        return (tokens[..., None] == self._sampling.stop_tokens[trial % self._kinds, None]).any(2)

    def _newcomers(self, count: int) -> _InFlight:
        trial = torch.arange(self._admitted, self._admitted + count, device=self._free.device)
        slot, self._free = self._free[:count], self._free[count:]
        self._admitted += count
        seed = trial_seeds(self._case, self._chunk.first + trial, self._noise)
        zeros = torch.zeros_like(trial)
        return _InFlight(trial, slot, seed, zeros, zeros, zeros + self._prompt, zeros + self._context)


def _where(mask: Tensor) -> Tensor:
    """Return the indices of the true entries. NumPy finds them four times as fast as torch's CPU kernel."""
    return mask.nonzero().squeeze(1) if mask.is_cuda else torch.from_numpy(mask.numpy().nonzero()[0])


def trial_seeds(case: Case, trials: Tensor, noise: torch.Generator) -> Tensor:
    if isinstance(case.seeds, SteppedSeeds):
        first, step = ((number + 2**63) % 2**64 - 2**63 for number in (case.seeds.first, case.seeds.step))
        return trials * step + first
    return random_seeds(len(trials), noise)


def random_seeds(count: int, noise: torch.Generator) -> Tensor:
    return torch.empty(count, dtype=torch.int64, device=noise.device).random_(-(2**63), None, generator=noise)


def differing(one: Outcome | Committed, other: Outcome | Committed) -> Tensor:
    """Return whether two answers differ for each request [B], in their counts or in the tokens that count."""
    counted = torch.arange(one.tokens.shape[1], device=one.tokens.device) < one.counts[:, None]
    return (one.counts != other.counts) | ((one.tokens != other.tokens) & counted).any(1)
