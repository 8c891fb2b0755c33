"""Has SGLang compute a round's logprobs, which come after the penalties and the temperature."""

from typing import Any

import torch
from torch import Tensor

from draftaudit.rounds import TOP_LOGPROBS, Logprobs
from draftaudit.sources.source import Source
from draftaudit.verifiers.standins import Given, by_name, defines, path_of

_PROCESSOR = "sglang.srt.layers.logprob_processor"
_ACCEPTS = "sglang.srt.sampling.verify_accept"


def has_logprobs(source: Source) -> bool:
    return defines(source, _PROCESSOR, "compute_spec_logprobs")


class LogprobsCode:
    def __init__(self, source: Source) -> None:
        source.excerpt(_PROCESSOR, "compute_spec_logprobs")
        self._compute = source.require(_PROCESSOR, "compute_spec_logprobs", "batch", "logits_output")
        self._accepts = source.module(_ACCEPTS) if source.has(path_of(_ACCEPTS)) else None

    def of(
        self, logits: Tensor, info: Given, tokens: Tensor, counts: Tensor, rows: Tensor | None
    ) -> Logprobs:
        """`rows` [B, K + 1] is EAGLE's path through `tokens` and `logits`. DSpark's block has none."""
        top = min(TOP_LOGPROBS, logits.shape[-1])
        batch = Given(
            "ScheduleBatch",
            seq_lens=counts,
            sampling_info=info,
            top_logprobs_nums=[top] * len(counts),
            token_ids_logprobs=None,
        )
        output = Given("LogitsProcessorOutput", next_token_logits=logits.float())
        if self._accepts is None:
            layout = {"chain_stride": tokens.shape[1]} if rows is None else {"accept_index": rows}
            predict = {"predict": tokens.view(-1)}
            by_name(self._compute, {"batch": batch, "logits_output": output} | predict | layout)()
        elif rows is None:
            self._accepts.BlockAccept(tokens, counts, None, None, None).compute_logprobs(batch, output)
        else:
            self._accepts.TreeAccept(tokens, counts, rows).compute_logprobs(batch, output)
        ids, values = (
            _stacked(part).view(len(counts), -1, top)
            for part in (output.next_token_top_logprobs_idx, output.next_token_top_logprobs_val)
        )
        # The engine writes -inf as the lowest float, with or without speculation.
        values = values.masked_fill(values == torch.finfo(values.dtype).min, -torch.inf)
        return Logprobs(output.next_token_logprobs, top_ids=ids, top_values=values)


def _stacked(rows: Any) -> Tensor:
    return rows if isinstance(rows, Tensor) else torch.stack(list(rows))
