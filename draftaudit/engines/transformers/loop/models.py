"""Makes the toys out of transformers' own Llama, whose layer and head they replace.

A hidden state holds `toy.FEATURES` numbers, and then 1 if the head is to give the draft table's logits.
"""

from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Cache, LlamaConfig, LlamaForCausalLM, LlamaModel, modeling_layers
from transformers.modeling_outputs import BaseModelOutput

from draftaudit.loop import toy
from draftaudit.loop.messages import BootSettings

_WIDTH = 8


class Head(nn.Linear):
    """Looks logits up in the toy's tables."""

    tables: ClassVar[toy.ToyTables]

    def forward(self, hidden: Tensor) -> Tensor:
        rows = hidden[0].float()
        look_up = self.tables.draft_logits if rows[0, toy.FEATURES] else self.tables.target_logits
        return look_up(rows, self.out_features)[None].to(hidden.dtype)


def language_model(settings: BootSettings, is_draft: bool) -> Any:
    """Return the target or a draft model. Each reads its whole context back from the engine's cache."""
    model = LlamaForCausalLM(_config(settings))
    model.model.layers[0].forward = partial(_read_context, settings.vocabulary, is_draft)
    model.model.norm = nn.Identity()
    model.lm_head = Head(_WIDTH, settings.vocabulary, bias=False)
    if settings.speculator == "mtp":
        _give_mtp_head(model, settings.window)
    model.model.embed_tokens.weight.data[:] = torch.arange(settings.vocabulary)[:, None]
    return model.to(getattr(torch, settings.dtype)).eval()


def dflash_model(settings: BootSettings) -> Any:
    """Return a drafter for whole blocks. Each row follows the likeliest tokens of the rows before it."""

    def forward(noise_embeds: Tensor, context_hidden_states: Tensor, **more: Any) -> BaseModelOutput:
        _remember(more, torch.cat([context_hidden_states, noise_embeds], dim=1), layer=0)
        rows = [_after(noise_embeds[:, :1])] * 2  # the first is the anchor's, and drafts nothing
        while len(rows) < noise_embeds.shape[1]:
            likeliest = Head.tables.draft_logits(rows[-1][0].float(), settings.vocabulary).argmax()
            rows.append(_after(torch.full_like(rows[-1], int(likeliest))))
        return BaseModelOutput(last_hidden_state=torch.cat(rows, dim=1))

    config = _config(settings, block_size=settings.window + 1, mask_token_id=0, target_layer_ids=[0])
    model = LlamaModel(config)
    model.forward = forward
    return model.eval()


def _give_mtp_head(target: Any, depth: int) -> None:
    """Build the engine's own model for MTP, with toys for its layers. It would be read from a checkpoint."""

    def forward(layer: int, embeddings: Tensor, *unused: Any, **more: Any) -> Tensor:
        _remember(more, embeddings, layer)
        return _after(embeddings)

    target.config.num_mtp_layers = depth
    head = modeling_layers.MtpModel(target, depth)
    for number, layer in enumerate(head.layers):
        layer.forward = partial(forward, number)
    modeling_layers.MtpModel.from_pretrained = lambda *args, **kwargs: head


def _config(settings: BootSettings, **more: Any) -> Any:
    sizes = dict(vocab_size=settings.vocabulary, hidden_size=_WIDTH, intermediate_size=_WIDTH)
    ones = dict.fromkeys(("num_hidden_layers", "num_attention_heads", "num_key_value_heads"), 1)
    return LlamaConfig(**sizes, **ones, bos_token_id=None, eos_token_id=None, **more)


def _read_context(vocabulary: int, is_draft: bool, embeddings: Tensor, **more: Any) -> Tensor:
    """Cache the tokens of `embeddings` [1, T, width] with their positions, and return their hidden states."""
    own = torch.stack([embeddings[..., 0], more["position_ids"].to(embeddings.dtype) + 1], dim=-1)
    tokens, positions = _remember(more, own, layer=0).long().unbind(-1)
    places = torch.arange(tokens.shape[1] - own.shape[1], tokens.shape[1])
    features = toy.read_context(tokens, positions, torch.zeros_like(places), places, vocabulary)
    return functional.pad(features, (0, _WIDTH - toy.FEATURES), value=is_draft)[None].to(embeddings.dtype)


def _remember(arguments: dict[str, Any], rows: Tensor, layer: int) -> Tensor:
    """Add rows [1, T, n] to the cache among a layer's arguments, and return all that it holds."""
    [cache] = (argument for argument in arguments.values() if isinstance(argument, Cache))
    return cache.update(rows[:, None], rows[:, None], layer)[0][:, 0]


def _after(embeddings: Tensor) -> Tensor:
    """Return a drafter's hidden states after these tokens, taking the tokens before each to be the same."""
    return functional.pad(embeddings[..., : toy.FEATURES], (0, _WIDTH - toy.FEATURES), value=1)
