"""Translates requests and their logprobs to and from vLLM's types, for both of its runners."""

import copy
import math
from typing import Any

import numpy
import torch
from torch import Tensor

from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import TopLogprobs
from draftaudit.errors import AuditError, ContractBreach
from draftaudit.rounds import Logprobs
from draftaudit.verifiers.standins import Given
from draftaudit.verifiers.traits import Setup


def request_fields(kind: Parameters, setup: Setup) -> dict[str, Any]:
    """Return a kind of request as the fields of `SamplingParams`."""
    if not kind.temperature:  # as `SamplingParams` does when it is made
        kind = kind._replace(min_p=0.0, top_k=0, top_p=1.0)
    return kind._asdict() | {
        "logit_bias": dict(kind.logit_bias) or None,
        "allowed_token_ids": list(kind.allowed_tokens) or None,
        "bad_words_token_ids": list(map(list, kind.bad_words)) or None,
        "stop_token_ids": list(kind.stop_tokens),
        "all_stop_token_ids": set(kind.stop_tokens),
        "thinking_token_budget": kind.thinking_budget or None,
        "trace_decode_token_ids": list(kind.forced_tokens) or None,
        "max_tokens": setup.length,
    }


class RequestMaker:
    """Makes the engine's own `SamplingParams` for the trials of a setup."""

    def __init__(self, owner: Any, setup: Setup) -> None:
        self._owner, self._setup = owner, setup
        self._period = math.lcm(len(setup.mix), len(setup.top_logprobs))
        self._examples: dict[tuple[int, bool], Any] = {}

    def __call__(self, trial: int, seed: int | None) -> Any:
        key = trial % self._period, seed is None
        if key not in self._examples:
            self._examples[key] = self._example(trial, seed)
        request = copy.copy(self._examples[key])
        request.seed = seed
        return request

    def _example(self, trial: int, seed: int | None) -> Any:
        owner, setup = self._owner, self._setup
        kind = setup.mix[trial % len(setup.mix)]
        fields = request_fields(kind, setup) | _logprobs_fields(setup.wants(trial)) | {"seed": seed}
        try:
            request = owner(**{name: fields[name] for name in owner.__struct_fields__ if name in fields})
        except AuditError:
            raise
        except Exception:  # A case may go beyond the range that a server accepts.
            request = owner()
        # The engine's front end fills in the private fields, and the case's values must stand as they are.
        for name in owner.__struct_fields__:
            if name.lstrip("_") in fields:
                setattr(request, name, fields[name.lstrip("_")])
        if kind.grammar:
            request.structured_outputs = Given("StructuredOutputsParams")
        return request


def _logprobs_fields(top: TopLogprobs) -> dict[str, Any]:
    if isinstance(top, tuple):
        return {"logprobs": None, "logprob_token_ids": list(top)}
    return {"logprobs": top}


def no_logprobs() -> ContractBreach:
    return ContractBreach("the requests asked for logprobs, and got none", code="contract.missing-logprobs")


def bitmask(allows: Tensor) -> numpy.ndarray:
    """Return flags [R, V] as the int32 words [R, V / 32] that a grammar's matcher gives."""
    padded = torch.nn.functional.pad(allows, (0, -allows.shape[1] % 32))
    return numpy.packbits(padded.cpu().numpy(), axis=1, bitorder="little").view(numpy.int32)


def reported_masks(answer: Any, vocabulary: int) -> Tensor:
    """Return the sampling mask of each token in the engine's answer, in their order, as flags [tokens, V]."""
    counts = answer.num_sampled.cpu().numpy()
    masks = torch.zeros(int(counts.sum()), vocabulary, dtype=torch.bool)
    if answer.sampling_mask_tensors is not None:
        lists, row = answer.sampling_mask_tensors.to_cpu_nonblocking().tolists(counts), 0
        for request, count in enumerate(counts.tolist()):
            for ids in lists.slice_request(request, count).to_nested_list():
                masks[row, ids], row = True, row + 1
    return masks


def reported_logprobs(tensors: Any, first_rows: Tensor, tokens: Tensor) -> Logprobs:
    """Read the engine's `LogprobsTensors`, in which request b begins at `first_rows[b]`."""
    rows = first_rows[:, None] + torch.arange(tokens.shape[1], device=tokens.device)
    rows = rows.clamp(max=len(tensors.logprobs) - 1)
    ids, values = tensors.logprob_token_ids[rows], tensors.logprobs[rows]
    own = values[..., 0].masked_fill(ids[..., 0] != tokens, torch.nan)
    return Logprobs(own, tensors.selected_token_ranks[rows], ids[..., 1:], values[..., 1:])
