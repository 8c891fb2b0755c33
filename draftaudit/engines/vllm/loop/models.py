"""The toys as vLLM models. Each owns an attention layer, to get paged KV memory, and never calls it."""

from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from vllm import ModelRegistry
from vllm.forward_context import get_forward_context
from vllm.model_executor.layers.attention import Attention
from vllm.model_executor.models.interfaces import SupportsEagle3

from draftaudit.loop import toy

WIDTH = 32


class ToyModel(nn.Module):
    """As it is, it serves as a draft model, and as the head of EAGLE or MTP."""

    tables: ClassVar[toy.ToyTables] = toy.ToyTables(np.zeros((1, 8)), np.zeros((1, 8)))
    """Those of the workload at hand. The first serve the engine's warm-up."""

    def __init__(self, *, vllm_config: Any, prefix: str = "") -> None:
        super().__init__()
        self.config = vllm_config.model_config.hf_config
        self._dtype, self._size = vllm_config.model_config.dtype, self.config.vocab_size
        self._layer = f"{prefix}.{type(self).__name__}.layers.0.attn".lstrip(".")
        self.attn = Attention(1, WIDTH, 1.0, cache_config=vllm_config.cache_config, prefix=self._layer)

    @property
    def model(self) -> nn.Module:
        """Where a speculator looks for embeddings to share."""
        return self

    def embed_input_ids(self, input_ids: Tensor, **unused: Any) -> Tensor:
        return torch.zeros(len(input_ids), WIDTH, dtype=self._dtype)

    def forward(self, input_ids: Tensor, positions: Tensor, **unused: Any) -> Any:
        hidden, context = self.embed_input_ids(input_ids), get_forward_context()
        if context.attn_metadata:  # there is none while the engine profiles
            self.remember(input_ids, positions, context.slot_mapping[self._layer])
            hidden[:, : toy.FEATURES] = self._recall(context.attn_metadata[self._layer], len(input_ids))
        return hidden

    def remember(self, tokens: Tensor, positions: Tensor, slots: Tensor) -> None:
        memory, live = self._memory(), slots[: len(tokens)] >= 0
        slots, size = slots[: len(tokens)][live], memory.shape[1]
        memory[slots // size, slots % size] = torch.stack([tokens, positions + 1], 1)[live].to(memory.dtype)

    def _recall(self, batch: Any, rows: int) -> Tensor:
        """As attention does, it places a row by its sequence's length, and not by its position."""
        memory, lengths, ends = self._memory(), batch.seq_lens.long(), batch.query_start_loc[1:].long()
        request = torch.searchsorted(ends, torch.arange(rows), right=True).clamp(max=len(lengths) - 1)
        place = lengths[request] - (ends[request] - torch.arange(rows))
        blocks = batch.block_table[: len(lengths), : max(0, int(lengths.max())) // memory.shape[1] + 1]
        tokens, positions = memory[blocks.long()].flatten(1, 2).long().unbind(2)
        return toy.read_context(tokens, positions, request, place, self._size)

    def _memory(self) -> Tensor:
        """[blocks, places in a block, 2]."""
        return self.attn.kv_cache[:, 0, :, :2]

    def compute_logits(self, hidden_states: Tensor, *unused: Any, **more: Any) -> Tensor:
        return self.tables.draft_logits(hidden_states, self._size)

    def load_weights(self, weights: Any) -> set[str]:
        return set()


class ToyTarget(ToyModel, SupportsEagle3):
    _tapped = False

    def set_aux_hidden_state_layers(self, layers: tuple[int, ...]) -> None:
        self._tapped = True

    def get_eagle3_default_aux_hidden_state_layers(self) -> tuple[int, ...]:
        return (1,)

    def forward(self, input_ids: Tensor, positions: Tensor, **unused: Any) -> Any:
        hidden = super().forward(input_ids, positions)
        return (hidden, [hidden]) if self._tapped else hidden

    def compute_logits(self, hidden_states: Tensor, *unused: Any, **more: Any) -> Tensor:
        return self.tables.target_logits(hidden_states, self._size)


class ToyDFlash(ToyModel):
    """It drafts a block at once. A masked place counts as the block's first token plus its distance."""

    def combine_hidden_states(self, hidden_states: Tensor) -> Tensor:
        return hidden_states

    def precompute_and_store_context_kv(
        self, states: Tensor, positions: Tensor, slots: Tensor | None = None, *unused: Any, **more: Any
    ) -> None:
        if slots is not None:
            self.remember(states[:, 0].long(), positions, slots)

    def forward(self, input_ids: Tensor, positions: Tensor, **unused: Any) -> Any:
        rows = torch.arange(len(input_ids))
        anchor = (rows * (input_ids != toy.alarm(self._size))).cummax(0).values
        return super().forward(input_ids[anchor] + rows - anchor, positions)


class ToyDSpark(ToyDFlash):
    """Its Markov head adds the row of the draft before to a fainter copy of the block's logits."""

    draft_id_to_target_id = confidence_head = None

    def compute_draft_logits(self, hidden_states: Tensor) -> Tensor:
        return self.compute_logits(hidden_states) / 4

    def markov_embed(self, tokens: Tensor) -> Tensor:
        return nn.functional.pad(tokens[:, None].to(self._dtype), (0, WIDTH - 1))

    def markov_bias(self, embedded: Tensor) -> Tensor:
        return self.compute_logits(embedded)

    def map_draft_to_target(self, tokens: Tensor) -> Tensor:
        return tokens


with suppress(ImportError):  # where a release has such classes, a model names its speculator's
    from vllm.v1.worker.gpu.spec_decode.dspark.config import DSparkSpeculatorConfig

    ToyDSpark.speculator_config_class = DSparkSpeculatorConfig  # type: ignore[attr-defined]

# vLLM tells a speculator's kind by the architecture, so some toys take a real model's name.
for _name, _model in {
    "ToyTarget": ToyTarget,
    "ToyDraft": ToyModel,
    "EagleToy": ToyModel,
    "MiMoMTPModel": ToyModel,
    "DFlashToy": ToyDFlash,
    "Qwen3DSparkModel": ToyDSpark,
}.items():
    ModelRegistry.register_model(_name, _model)
