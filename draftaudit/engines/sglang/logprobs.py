"""Has SGLang compute a round's logprobs, which come after the penalties and the temperature."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from draftaudit.engines.sglang.layout import DSPARK, EAGLE_WORKERS
from draftaudit.engines.sglang.objects import EngineObjects
from draftaudit.rounds import Logprobs
from draftaudit.sources.source import Source
from draftaudit.verifiers.lookup import find, home_of
from draftaudit.verifiers.standins import by_name, fitting, made

_FUNCTION = "compute_spec_logprobs"
_HOMES = ("sglang.srt.layers.logprob_processor", *EAGLE_WORKERS)
_ACCEPTS = "sglang.srt.sampling.verify_accept"


def has_logprobs(source: Source) -> bool:
    return bool(home_of(source, _FUNCTION, *_HOMES))


class LogprobsCode:
    def __init__(self, source: Source, objects: EngineObjects, has_stages: bool) -> None:
        """A release with stages has a record of what was accepted, whose method computes the logprobs."""
        self._source, self._objects, self._compute = source, objects, None
        if has_stages:
            self._tree = find(source, "TreeAccept", _ACCEPTS, *EAGLE_WORKERS)
            self._block = find(source, "BlockAccept", _ACCEPTS, DSPARK)
            source.follow(self._tree)
        else:
            self._compute = find(source, _FUNCTION, *_HOMES)

    def of(self, batch: Any, logits: Tensor, tokens: Tensor, counts: Tensor, rows: Tensor | None) -> Logprobs:
        """`rows` [B, K + 1] is EAGLE's path through `tokens` and `logits`. DSpark's block has none."""
        output = self._objects.output(logits.float())
        with fitting(self._source):
            if self._compute:
                layout = {"chain_stride": tokens.shape[1]} if rows is None else {"accept_index": rows}
                offers = {"batch": batch, "logits_output": output, "predict": tokens.view(-1)}
                by_name(self._compute, offers | layout)()
            elif rows is None:
                made(self._block, tokens=tokens, accept_lens=counts).compute_logprobs(batch, output)
            else:
                accepted = made(self._tree, tokens=tokens, accept_lens=counts, accept_index=rows)
                accepted.compute_logprobs(batch, output)
            ids, values = (_lists(batch, output, part) for part in ("idx", "val"))
        # The engine writes -inf as the lowest float, with or without speculation.
        values = values.masked_fill(values == torch.finfo(values.dtype).min, -torch.inf)
        return Logprobs(output.next_token_logprobs, top_ids=ids, top_values=values)


def _lists(batch: Any, output: Any, part: str) -> Tensor:
    """Join the engine's two kinds of list, which have an entry for each row, into [B, K + 1, longest]."""
    requests, width = output.next_token_logprobs.shape
    rows: list[Sequence[float]] = []
    for request, (top, chosen) in enumerate(
        zip(batch.top_logprobs_nums, batch.token_ids_logprobs, strict=True)
    ):
        kind = "token_ids" if chosen else "top"
        lists = getattr(output, f"next_token_{kind}_logprobs_{part}") if top or chosen else None
        rows += [[]] * width if lists is None else list(lists[request * width : (request + 1) * width])
    device = output.next_token_logprobs.device
    padded = pad_sequence(
        [torch.as_tensor(row, dtype=torch.float32, device=device) for row in rows], True, -1
    )
    return padded.view(requests, width, padded.shape[1])
