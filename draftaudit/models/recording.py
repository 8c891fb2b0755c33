"""Records the rows that a Hugging Face target and its draft give along the target's own continuations."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from draftaudit.errors import InputError
from draftaudit.models.loading import load_model, load_tokenizer

PromptText = str | list[dict[str, Any]]
"""Plain text, or the messages of a chat."""


class Continuation(NamedTuple):
    tokens: int
    temperature: float
    top_k: int
    top_p: float


class RowRecorder:
    def __init__(self, target: str, draft: str | None, dtype: str) -> None:
        """Load the models, each from a folder or by its name on the hub. No code of theirs is run."""
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._tokenizer = load_tokenizer(target)
        if draft and load_tokenizer(draft).get_vocab() != self._tokenizer.get_vocab():
            raise InputError(f"{draft} and {target} have different tokens. Give a draft with the target's.")
        names = {"target": target} | ({"draft": draft} if draft else {})
        self._models = {role: load_model(name, dtype).to(self._device).eval() for role, name in names.items()}

    def encoded(self, prompt: PromptText, place: str, more: int) -> list[int]:
        """Return the prompt's token ids, if the models have room for `more` tokens after them."""
        if isinstance(prompt, str):
            ids = self._tokenizer(prompt)["input_ids"]
        elif not self._tokenizer.chat_template:
            raise InputError(f"{place}: the target has no chat template. Give a `prompt`, not `messages`.")
        else:
            ids = self._tokenizer.apply_chat_template(prompt, add_generation_prompt=True, return_dict=True)[
                "input_ids"
            ]
        configs = (model.config.get_text_config() for model in self._models.values())
        room = min(getattr(config, "max_position_embeddings", 2**31) for config in configs)
        if not 0 < len(ids) <= room - more:
            raise InputError(
                f"{place}: this prompt has {len(ids):,} tokens, and with {more:,} more the models take 1 to "
                f"{room - more:,}. Shorten it, or lower --tokens."
            )
        return ids

    @torch.inference_mode()
    def rows(
        self, prompt: list[int], how: Continuation, noise: torch.Generator
    ) -> Iterator[dict[str, Tensor]]:
        """Yield each model's raw logits at each position, with the token that the target went on with."""
        target = self._models["target"]
        ends = torch.tensor(target.generation_config.eos_token_id or []).flatten().tolist()
        ids = torch.tensor([prompt], device=self._device)
        caches: dict[str, dict[str, Any]] = {role: {} for role in self._models}
        for _ in range(how.tokens):
            row = {}
            for role, model in self._models.items():
                output = model(ids, use_cache=True, **caches[role])
                cache = "cache" if "cache" in output else "past_key_values"  # its name in older releases
                caches[role] = {cache: output[cache]}
                row[f"{role}_logits"] = output.logits[0, -1].cpu().clone()
            logits = row["target_logits"]
            if "draft_logits" in row:  # models of one family pad their vocabularies differently
                spare = len(logits) - len(row["draft_logits"])
                row["draft_logits"] = torch.nn.functional.pad(
                    row["draft_logits"], (0, spare), value=-torch.inf
                )
            token = _drawn(logits[: len(self._tokenizer)], how, noise)
            yield row | {"tokens": token}
            if int(token) in ends:
                return
            ids = token.view(1, 1).to(self._device)


def _drawn(logits: Tensor, how: Continuation, noise: torch.Generator) -> Tensor:
    if not how.temperature:
        return logits.argmax()
    ranked, ids = (logits.double() / how.temperature).sort(descending=True, stable=True)
    p = ranked[: how.top_k or None].softmax(0)
    return ids[torch.multinomial(p * (p.cumsum(0) - p < how.top_p), 1, generator=noise)[0]].clone()
