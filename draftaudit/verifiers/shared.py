"""Provides the tensor code that several adapters need."""

import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor

from draftaudit.cases.sampling import MASKS, PENALTIES, Parameters, in_use
from draftaudit.cases.schema import Case
from draftaudit.errors import ContractBreach, Unsupported
from draftaudit.rounds import Round
from draftaudit.verifiers.parameters import along_paths, penalised, per_request
from draftaudit.verifiers.traits import Setup

APPLIED = frozenset({*PENALTIES, *MASKS, "logit_bias", "temperature", "min_p", "top_k", "top_p"})
"""The sampling parameters that `apply_sampling` knows."""


def apply_sampling(round: Round, *, temperature: bool = True) -> Tensor:
    """Return the target's logits [B, K + 1, V] after every sampling parameter, in float32 and new memory.

    It serves an engine whose own code for them can't be loaded. Greedy requests are left untempered. Without
    `temperature`, truncation is still decided on tempered logits, but the engine is left to divide.
    """
    sampling = round.requests.sampling
    raw = along_paths(penalised, round)
    logits = raw / per_request(sampling.temperature.masked_fill(sampling.temperature == 0, 1))
    if sampling.min_p is not None:
        floor = logits.amax(-1, keepdim=True) + per_request(sampling.min_p).log()
        logits.masked_fill_(logits < floor, -torch.inf)
    if sampling.top_k is not None:
        vocabulary = logits.shape[-1]
        rank = torch.where(sampling.top_k > 0, sampling.top_k, vocabulary).clamp(max=vocabulary) - 1
        floor = logits.sort(descending=True).values.gather(
            -1, per_request(rank).expand(-1, logits.shape[1], 1)
        )
        logits.masked_fill_(logits < floor, -torch.inf)
    if sampling.top_p is not None:
        ranked, order = logits.softmax(-1).sort(descending=True, stable=True)
        beyond = (ranked.cumsum(-1) - ranked >= per_request(sampling.top_p)) & per_request(sampling.top_p < 1)
        beyond[..., 0] = False
        logits.masked_fill_(beyond.scatter(-1, order, beyond), -torch.inf)
    return logits if temperature else raw.masked_fill(logits == -torch.inf, -torch.inf)


class Rows(NamedTuple):
    """Indexes the R rows that a batch sends to a ragged verifier, request after request."""

    ends: Tensor  # [B + 1] int32: request b has the rows from ends[b] up to ends[b + 1]
    request: Tensor  # [R] int32
    local: Tensor  # [R] int32: the row's index within its request
    dense: Tensor  # [R] int32: its index in a [B, width] layout, flattened

    def take(self, dense: Tensor) -> Tensor:
        """Return the rows [R, ...] of a dense tensor [B, width, ...], in new memory."""
        return dense.flatten(0, 1).index_select(0, self.dense)

    def spread(self, values: Tensor) -> Tensor:
        """Repeat each request's value [B, ...] for each of its rows, which gives [R, ...]."""
        return values.index_select(0, self.request)


def ragged_rows(counts: Tensor, width: int) -> Rows:
    """Return the index of the first `counts` [B] of each request's `width` rows."""
    counts = counts.int()
    ends = counts.new_zeros(len(counts) + 1)
    torch.cumsum(counts, 0, out=ends[1:])
    total = int(ends[-1])
    request = torch.repeat_interleave(counts, output_size=total)
    local = torch.arange(total, dtype=torch.int32, device=counts.device).sub_(ends.index_select(0, request))
    return Rows(ends, request, local, torch.add(local, request, alpha=width))


def parameters_in_use(setup: Setup | Case) -> tuple[str, ...]:
    """Return the names of the sampling parameters that some request sets, as keys for `Traits.applied_by`."""
    return in_use(setup.mix)


def refuse_together(setup: Setup | Case, name: str, others: tuple[str, ...], reason: str) -> None:
    """Raise `Unsupported` if a request sets `name` and one of `others`: the engine has its own order."""
    off = Parameters._field_defaults
    for kind in setup.mix:
        if getattr(kind, name) != off[name] and (used := [o for o in others if getattr(kind, o) != off[o]]):
            raise Unsupported(f"{reason}, and this case assumes another order of {name} and {used[0]}")


def draft_probabilities(round: Round) -> Tensor:
    """Return q [B, K, V] in float32, in new memory.

    It is one-hot if the drafts have no logits, and untempered for a greedy request.
    """
    if round.draft_logits is None:
        q = torch.zeros_like(round.target_logits[:, 1:], dtype=torch.float32)
        return q.scatter_(2, round.draft_tokens[..., None], 1)
    temperature = round.requests.sampling.temperature
    return (round.draft_logits / temperature.masked_fill(temperature == 0, 1)[:, None, None]).softmax(-1)


def parents_of(round: Round) -> Tensor:
    """Return the parent of each row [B, K + 1], for a tree or a chain."""
    if round.tree:
        return round.tree.parents
    batch, window = round.draft_tokens.shape
    return torch.arange(-1, window, device=round.draft_tokens.device).expand(batch, -1)


def padded_logits(logits: Tensor, setup: Setup) -> Tensor:
    """Return the logits [..., V] as a slice of wider rows, if the setup asks.

    A read of the padding would show.
    """
    if not setup.logit_padding:
        return logits
    return torch.nn.functional.pad(logits, (0, setup.logit_padding), value=2e4)[..., : logits.shape[-1]]


@contextmanager
def left_alone(setup: Setup, tensors: Mapping[str, object]) -> Iterator[None]:
    """Raise `ContractBreach` if the block changes any of these tensors. Only a careful setup is watched."""
    if not setup.careful:
        yield
        return
    watched = {name: value for name, value in tensors.items() if isinstance(value, Tensor)}
    before = {name: _bytes(tensor) for name, tensor in watched.items()}
    yield
    if changed := [name for name, tensor in watched.items() if before[name] != _bytes(tensor)]:
        names = " and ".join(changed)
        message = f"the verifier changed its input {names} in place"
        raise ContractBreach(message, code="contract.changed-input", tensor=names)


def _bytes(tensor: Tensor) -> bytes:
    """Return the tensor's bytes. They are compared bit by bit, so that a NaN equals itself."""
    flat = tensor.detach().cpu().contiguous().as_strided((tensor.numel(),), (1,))
    return flat.view(torch.uint8).numpy().tobytes()


_KINDS = (torch.Generator, numpy.random.Generator, numpy.random.RandomState, random.Random)


def kept_generators(values: Iterable[object]) -> list[Any]:
    return [value for value in values if isinstance(value, _KINDS)]


def reseed(generators: Iterable[Any]) -> None:
    """Seed these generators from torch's global one, so that they follow the chunk's seed as it does."""
    for generator in generators:
        seed = int(torch.randint(2**32, ()))
        if isinstance(generator, torch.Generator):
            generator.manual_seed(seed)
        elif isinstance(generator, numpy.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        else:
            generator.seed(seed)
