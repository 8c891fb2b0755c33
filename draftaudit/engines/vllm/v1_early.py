"""Adapts an early V1 runner, which samples the bonus token itself and has only the drafts verified."""

import re
from typing import Any

from torch import Tensor

from draftaudit.errors import SourceError
from draftaudit.sources.source import Source

_BATCH = "vllm/v1/worker/gpu_input_batch.py"

NOT_RUN = "the runner's two calls, of its sampler for the bonus token and then of RejectionSampler"
PENALTIES_NOTE = "In this engine the n-gram proposer doesn't draft for a request with penalties. EAGLE does."


def greedy_temperature(source: Source) -> float:
    """Return the temperature that the runner gives a greedy request.

    Its `RejectionSampler` may expect another.
    """
    written = re.search(r"temperature_cpu\[req_index\] = (-?\d+\.?\d*)\s", source.read(_BATCH))
    if not written:
        raise SourceError(f"{_BATCH} of {source.label} doesn't say what temperature a greedy request has.")
    return float(written[1])


def verify(
    sampler: Any,
    rejection_sampler: Any,
    *,
    metadata: Any,
    draft_probs: Tensor | None,
    logits: Tensor,
    sampling_metadata: Any,
) -> Any:
    """Verify a round as the early runner does, taking and returning what a later `RejectionSampler` does."""
    output = sampler(logits=logits[metadata.bonus_logits_indices], sampling_metadata=sampling_metadata)
    output.sampled_token_ids = rejection_sampler(
        metadata,
        draft_probs,
        logits[metadata.target_logits_indices],
        output.sampled_token_ids,
        sampling_metadata,
    )
    return output
