"""Scores rollouts with a model that is loaded here, on a GPU if there is one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from draftaudit.errors import InputError
from draftaudit.models.loading import load_model
from draftaudit.models.rollouts import Rollout
from draftaudit.real.laws import Rows

_LOGITS = {"cpu": 2**22, "cuda": 2**26}  # in one slice
_PADDING = 1024  # ids, by which the vocabularies of one family's models may differ


class LocalModel:
    def __init__(self, model: Any, dtype: str = "auto") -> None:
        """Take a name, a folder, or a transformers model that is loaded already.

        With the `dtype` "auto", a CPU computes in float32, and a GPU as the checkpoint does.
        """
        if isinstance(model, str):
            device = "cuda" if torch.cuda.is_available() else "cpu"
            dtype = "float32" if (dtype, device) == ("auto", "cpu") else dtype
            self.name, self._model = model, load_model(model, dtype).to(device)
        elif hasattr(model, "get_output_embeddings") and model.get_output_embeddings() is not None:
            self.name, self._model = model.name_or_path or type(model).__name__, model
        else:
            raise InputError(
                "Give the model as a name, a folder or a causal model of transformers.", code="input.model"
            )
        config = self._model.config.get_text_config()
        self.vocabulary: int = config.vocab_size
        self.positions: int = getattr(config, "max_position_embeddings", None) or 2**31
        self.device: torch.device = self._model.device
        self.words = f"{self.name} in {str(self._model.dtype).removeprefix('torch.')}"

    @property
    def slice_length(self) -> int:
        return max(1, _LOGITS.get(self.device.type, _LOGITS["cpu"]) // self.vocabulary)

    def check_length(self, tokens: int, place: str) -> None:
        if tokens - 1 > self.positions:
            message = (
                f"{place}: this has {tokens:,} tokens, and {self.name} takes {self.positions:,}. Shorten it."
            )
            raise InputError(message, code="input.too-long", place=place)

    def rows(self, batch: Sequence[Rollout], length: int) -> list[Iterator[Rows]]:
        """Run the batch through the model, and return each rollout's rows in slices of this length.

        The logits of a long text wouldn't fit in memory, so only the head's input is kept.
        """
        texts = [torch.tensor(rollout.prompt + rollout.tokens[:-1]) for rollout in batch]
        # Padding comes last, where no token looks at it. A drafter may lack the target's last few tokens.
        ids = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True).clamp(max=self.vocabulary - 1)
        kept: list[Tensor] = []

        def keep(hidden: Tensor) -> Tensor:
            kept.append(hidden)
            return hidden[:, :1]

        self._run(ids, keep)
        spans = (slice(len(one.prompt) - 1, len(text)) for one, text in zip(batch, texts, strict=True))
        return [
            map(self._head, states[span].split(length)) for states, span in zip(kept[0], spans, strict=True)
        ]

    def _head(self, hidden: Tensor) -> Rows:
        """Return the logprobs of hidden states. The whole model runs, as it may scale or cap logits."""
        logits = self._run(torch.zeros(1, 1, dtype=torch.int64), lambda _: hidden[None])
        return Rows(logits[0].float().log_softmax(1))

    def _run(self, ids: Tensor, head_input: Any) -> Tensor:
        """Return the model's logits, with the head's input replaced by what `head_input` makes of it."""
        head = self._model.get_output_embeddings()
        hook = head.register_forward_pre_hook(lambda _, inputs: (head_input(inputs[0]), *inputs[1:]))
        ids = ids.to(self.device)
        with hook, torch.no_grad(), self._evaluating():
            return self._model(ids, attention_mask=torch.ones_like(ids), use_cache=False).logits

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Turn dropout off, and leave a model in training as it was."""
        training = [module for module in self._model.modules() if module.training]
        self._model.eval()
        try:
            yield
        finally:
            for module in training:
                module.training = True


def check_drafter(target: LocalModel, draft: LocalModel) -> None:
    if abs(target.vocabulary - draft.vocabulary) > _PADDING:
        message = f"{draft.name} and {target.name} have different tokens. Give a draft with the target's."
        raise InputError(message, code="input.model")
