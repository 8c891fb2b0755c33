"""Has SGLang compute a round's logprobs, which come after the penalties and the temperature."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from draftaudit.cases.schema import TopLogprobs
from draftaudit.rounds import Logprobs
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
        self,
        tops: list[TopLogprobs],
        logits: Tensor,
        info: Given,
        tokens: Tensor,
        counts: Tensor,
        rows: Tensor | None,
    ) -> Logprobs:
        """`rows` [B, K + 1] is EAGLE's path through `tokens` and `logits`. DSpark's block has none."""
        batch = Given(
            "ScheduleBatch",
            seq_lens=counts,
            sampling_info=info,
            top_logprobs_nums=[top if isinstance(top, int) else 0 for top in tops],
            token_ids_logprobs=[list(top) if isinstance(top, tuple) else None for top in tops],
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
        ids, values = (_lists(output, part, tops) for part in ("idx", "val"))
        # The engine writes -inf as the lowest float, with or without speculation.
        values = values.masked_fill(values == torch.finfo(values.dtype).min, -torch.inf)
        return Logprobs(output.next_token_logprobs, top_ids=ids, top_values=values)


def _lists(output: Given, part: str, tops: list[TopLogprobs]) -> Tensor:
    """[B, K + 1, longest list], from the engine's two kinds of list, which have an entry for each row."""
    width, rows = output.next_token_logprobs.shape[1], []
    for request, top in enumerate(tops):
        kind = "token_ids" if isinstance(top, tuple) else "top"
        lists = vars(output).get(f"next_token_{kind}_logprobs_{part}") if top else None
        rows += [[]] * width if lists is None else list(lists[request * width : (request + 1) * width])
    device = output.next_token_logprobs.device
    padded = pad_sequence(
        [torch.as_tensor(row, dtype=torch.float32, device=device) for row in rows], True, -1
    )
    return padded.view(len(tops), width, padded.shape[1])
