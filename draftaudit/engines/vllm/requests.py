"""A kind of request as the fields of vLLM's `SamplingParams`, for both of its runners."""

from typing import Any

import numpy
import torch
from torch import Tensor

from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import TopLogprobs
from draftaudit.rounds import Logprobs
from draftaudit.verifiers.standins import Given
from draftaudit.verifiers.traits import Setup


def request_fields(kind: Parameters, setup: Setup) -> dict[str, Any]:
    if not kind.temperature:  # as `SamplingParams` does when it is made
        kind = kind._replace(min_p=0.0, top_k=0, top_p=1.0)
    return kind._asdict() | {
        "logit_bias": dict(kind.logit_bias) or None,
        "allowed_token_ids": list(kind.allowed_tokens) or None,
        "bad_words_token_ids": list(map(list, kind.bad_words)) or None,
        "stop_token_ids": list(kind.stop_tokens),
        "all_stop_token_ids": set(kind.stop_tokens),
        "structured_outputs": Given("StructuredOutputsParams") if kind.grammar else None,
        "thinking_token_budget": kind.thinking_budget or None,
        "max_tokens": setup.length,
    }


def logprobs_fields(top: TopLogprobs) -> dict[str, Any]:
    if isinstance(top, tuple):
        return {"logprobs": None, "logprob_token_ids": list(top)}
    return {"logprobs": top}


def bitmask(allows: Tensor) -> numpy.ndarray:
    """[R, V] flags as the int32 words [R, V / 32] that a grammar's matcher gives."""
    padded = torch.nn.functional.pad(allows, (0, -allows.shape[1] % 32))
    return numpy.packbits(padded.cpu().numpy(), axis=1, bitorder="little").view(numpy.int32)


def reported_logprobs(tensors: Any, first_rows: Tensor, tokens: Tensor) -> Logprobs:
    """From the engine's `LogprobsTensors`, in which request b begins at `first_rows[b]`."""
    rows = first_rows[:, None] + torch.arange(tokens.shape[1], device=tokens.device)
    rows = rows.clamp(max=len(tensors.logprobs) - 1)
    ids, values = tensors.logprob_token_ids[rows], tensors.logprobs[rows]
    own = values[..., 0].masked_fill(ids[..., 0] != tokens, torch.nan)
    return Logprobs(own, tensors.selected_token_ranks[rows], ids[..., 1:], values[..., 1:])
