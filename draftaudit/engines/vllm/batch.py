"""Lays a round out as the V2 runner's `InputBatch`."""

from dataclasses import MISSING
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor

from draftaudit.errors import Misfit
from draftaudit.rounds import Round


class RaggedBatch(NamedTuple):
    """Holds a round in vLLM's ragged layout and under its names: B requests, with R rows between them."""

    target_logits: Tensor  # [R, V]
    draft_sampled: Tensor  # [R] int32: each request's last token, then its drafts
    pos: Tensor  # [R]
    cu_num_logits: Tensor  # [B + 1] int32
    idx_mapping: Tensor  # [B] int32
    expanded_idx_mapping: Tensor  # [R] int32
    expanded_local_pos: Tensor  # [R] int32


def input_batch(owner: type, round: Round, batch: RaggedBatch, after_a_prefill: bool) -> Any:
    """Return an instance of the engine's class `owner`.

    With `after_a_prefill`, the batch begins with a token that has no logits, as when it holds a prompt.
    """
    tokens, positions = batch.draft_sampled, batch.pos
    indices = torch.arange(int(after_a_prefill), len(positions) + after_a_prefill, device=positions.device)
    if after_a_prefill:
        tokens, positions = (torch.cat([column[:1], column]) for column in (tokens, positions))
    lengths = (round.requests.start + round.window.rows).int().add_(1)
    slots, ends, host_lengths = _on_host(round.requests.slot, batch.cu_num_logits, lengths)
    fields = dict(
        num_reqs=len(slots),
        num_tokens=len(tokens),
        num_draft_tokens=len(indices) - len(slots),
        input_ids=tokens,
        positions=positions,
        logits_indices=indices,
        cu_num_logits=batch.cu_num_logits,
        cu_num_logits_np=ends,
        idx_mapping=batch.idx_mapping,
        idx_mapping_np=slots,
        expanded_idx_mapping=batch.expanded_idx_mapping,
        expanded_local_pos=batch.expanded_local_pos,
        seq_lens=lengths,
        seq_lens_cpu_upper_bound=torch.from_numpy(host_lengths),
        has_structured_output_reqs=round.requests.sampling.grammar is not None,
        _requests=round.requests,
    )
    made: Any = object.__new__(_with_derived_fields(owner))
    for name, value in fields.items():
        setattr(made, name, value)
    return made


class _DerivedFields:
    """Supplies the batch's fields that today's samplers don't read.

    Each is worked out when it is first read.
    """

    has_prefill, decode_graph_eligible = False, True
    dcp_local_seq_lens = prompt_lens = None

    req_ids = cached_property(lambda self: list(map(str, self.idx_mapping_np)))
    num_reqs_after_padding = cached_property(lambda self: self.num_reqs)
    num_tokens_after_padding = cached_property(lambda self: self.num_tokens)
    is_padding = cached_property(lambda self: torch.zeros_like(self.input_ids, dtype=torch.bool))
    num_draft_tokens_per_req = cached_property(lambda self: numpy.diff(self.cu_num_logits_np) - 1)
    num_scheduled_tokens = cached_property(lambda self: numpy.diff(self.query_start_loc_np))
    query_start_loc = cached_property(lambda self: self.cu_num_logits.new_tensor(self.query_start_loc_np))
    num_computed_prefill_tokens_np = cached_property(lambda self: self.prefill_len_np)
    is_prefilling_np = cached_property(lambda self: numpy.zeros(self.num_reqs, bool))

    @cached_property
    def query_start_loc_np(self) -> numpy.ndarray:
        starts = self.cu_num_logits_np.copy()
        starts[1:] += self.num_tokens - starts[-1]
        return starts

    @cached_property
    def num_computed_tokens_np(self) -> numpy.ndarray:
        return self.seq_lens_cpu_upper_bound.numpy() - self.num_scheduled_tokens

    @cached_property
    def prefill_len_np(self) -> numpy.ndarray:
        return (self._requests.start - self._requests.generated).int().cpu().numpy()

    def __getattr__(self, name: str) -> Any:
        if not (field := getattr(type(self), "__dataclass_fields__", {}).get(name)):
            raise AttributeError(f"InputBatch has no attribute {name!r}")
        if field.default is MISSING:
            raise Misfit(f"The engine reads InputBatch.{name}, which only its own loop can fill in.")
        return field.default  # which a class with slots doesn't keep as an attribute


@lru_cache(maxsize=8)
def _with_derived_fields(owner: type) -> type:
    return type(owner.__name__, (_DerivedFields, owner), {})


def _on_host(*tensors: Tensor) -> list[numpy.ndarray]:
    """Copy tensors to the host, where the engine reads the batch's layout too. The copies share one wait."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if tensors[0].is_cuda:
        torch.cuda.current_stream().synchronize()
    return [copy.numpy() for copy in copies]
