"""Defines the toys as vLLM models. Each has an attention layer, only to get paged KV memory.

A CUDA graph can capture them, on a real GPU too: they read no value on the host, and keep no state in Python.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from vllm import ModelRegistry
from vllm.forward_context import get_forward_context
from vllm.model_executor.models.interfaces import SupportsEagle3
from vllm.model_executor.models.opt import Attention  # wherever it lives, the plainest model imports it

from draftaudit.loop import paged_memory, toy
from draftaudit.loop.resident_tables import ResidentTables

WIDTH = 32


@cache
def tables() -> ResidentTables:
    """Return the tables that all toys share."""
    return ResidentTables("cuda")


def _between_pieces(function: Callable[..., None]) -> Callable[..., None]:
    """Keep a function out of piecewise graphs, as the engine keeps its attention, in a release that can."""
    with suppress(ImportError):
        from vllm.compilation.breakable_cudagraph import eager_break_during_capture

        return eager_break_during_capture(function)
    return function


class ToyModel(nn.Module):
    """Gives the draft table's logits. It serves as a draft model, and as the head of MTP."""

    def __init__(self, *, vllm_config: Any, prefix: str = "") -> None:
        super().__init__()
        self.config, self._tables = vllm_config.model_config.hf_config, tables()
        self._dtype, self._size = vllm_config.model_config.dtype, self.config.vocab_size
        self._layer = f"{prefix}.{type(self).__name__}.layers.0.attn".lstrip(".")
        self.attn = Attention(1, WIDTH, 1.0, cache_config=vllm_config.cache_config, prefix=self._layer)
        self.embed_tokens, self.lm_head = nn.Embedding(1, WIDTH), nn.Embedding(1, WIDTH)  # only to be shared

    @property
    def model(self) -> nn.Module:
        """The inner model, in which a speculator looks for embeddings to share."""
        return self

    def embed_input_ids(self, input_ids: Tensor, **unused: Any) -> Tensor:
        return input_ids.new_zeros((len(input_ids), WIDTH), dtype=self._dtype)

    def forward(self, input_ids: Tensor, positions: Tensor, **unused: Any) -> Any:
        hidden, context = self.embed_input_ids(input_ids), get_forward_context()
        if (slots := context.slot_mapping.get(self._layer)) is not None:  # none while the engine profiles
            self.remember(input_ids, positions, slots)
        self._attend(hidden)
        return hidden

    def remember(self, tokens: Tensor, positions: Tensor, slots: Tensor) -> None:
        rows = min(len(tokens), len(slots))
        paged_memory.write(self._memory(), tokens[:rows], positions[:rows], slots[:rows])

    @_between_pieces
    def _attend(self, hidden: Tensor) -> None:
        if metadata := get_forward_context().attn_metadata:
            batch = metadata[self._layer]
            paged_memory.read(
                self._memory(), batch.block_table, batch.seq_lens, batch.query_start_loc, self._size, hidden
            )

    def _memory(self) -> Tensor:
        """Return the KV cache as [blocks, places in a block, WIDTH], however a release orders its axes."""
        cache = self.attn.kv_cache[0] if isinstance(self.attn.kv_cache, list) else self.attn.kv_cache
        return cache[tuple(0 if size <= 2 else slice(None) for size in cache.shape)]

    def compute_logits(self, hidden_states: Tensor, *unused: Any, **more: Any) -> Tensor:
        return self._tables.draft_logits(hidden_states, self._size)

    def load_weights(self, weights: Any) -> set[str]:
        return set()


class ToyEagle(ToyModel):
    """Acts as an EAGLE head, which returns one hidden state for the logits and one for its next step."""

    def forward(self, input_ids: Tensor, positions: Tensor, **unused: Any) -> Any:
        hidden = super().forward(input_ids, positions)
        return hidden, hidden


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
        return self._tables.target_logits(hidden_states, self._size)


class ToyCanvasTarget(ToyTarget):
    """Acts as a target that drafts by itself from a canvas of masked rows, for single and double forward.

    Canvas row i counts as the anchor's token plus i, so the drafts depend on which rows the speculator takes.
    """

    single_forward = True
    canvas_skipped = False

    def __init__(self, *, vllm_config: Any, prefix: str = "") -> None:
        super().__init__(vllm_config=vllm_config, prefix=prefix)
        self.double_forward = vllm_config.speculative_config.method == "double_forward"
        self.canvas = SimpleNamespace(rows=self.config.single_forward["block_size"])
        self.single_forward_head = ToyCanvasHead(self)
        slots = vllm_config.scheduler_config.max_num_seqs
        self.canvas_anchor_positions = torch.zeros(slots, dtype=torch.int64, device="cuda")
        self.canvas_hidden = torch.zeros(slots, self.canvas.rows, WIDTH, dtype=self._dtype, device="cuda")

    def forward(self, input_ids: Tensor, positions: Tensor, **unused: Any) -> Any:
        self._fill_canvases(input_ids, positions)
        return super().forward(input_ids, positions)

    @_between_pieces
    def _fill_canvases(self, input_ids: Tensor, positions: Tensor) -> None:
        if metadata := get_forward_context().attn_metadata:
            starts = metadata[self._layer].query_start_loc.long()
            # A round is anchored at its last verified token, and a part of a prompt at its last token.
            anchors = starts[1:] - 1 - self._drafts_of(starts.diff())
            self.canvas_anchor_positions[: len(anchors)] = positions[anchors]
            self.canvas_hidden[: len(anchors)] = self._canvas(input_ids[anchors], self.canvas.rows)

    def _drafts_of(self, rows: Tensor) -> Tensor:
        window = self.canvas.rows // 2 - 1
        return (rows == window + 1) * window

    def double_forward_draft(self, tokens: Tensor, *unused: Any, **more: Any) -> Tensor:
        return self._canvas(tokens, 1 + self.canvas.rows)

    def _canvas(self, tokens: Tensor, rows: int) -> Tensor:
        """Return hidden states [B, rows, WIDTH] for the canvases after `tokens` [B]."""
        counted = tokens[:, None] + torch.arange(rows, device=tokens.device)
        return nn.functional.pad(counted[..., None].to(self._dtype), (0, WIDTH - 1))


class ToyCanvasHead(nn.Module):
    """Drafts for a `ToyCanvasTarget`, by adding the row of the draft before to the canvas's logits."""

    def __init__(self, target: ToyModel) -> None:
        super().__init__()
        self._logits = partial(ToyModel.compute_logits, target)

    def compute_draft_logits(self, hidden_states: Tensor) -> Tensor:
        return self._logits(hidden_states) / 4

    def add_markov_bias(self, logits: Tensor, tokens: Tensor) -> Tensor:
        return logits + self._logits(nn.functional.pad(tokens[:, None].to(logits.dtype), (0, WIDTH - 1)))


class ToyDFlash(ToyModel):
    """Drafts a block at once. A masked place counts as the first token plus its distance."""

    def combine_hidden_states(self, hidden_states: Tensor) -> Tensor:
        return hidden_states

    def precompute_and_store_context_kv(
        self, states: Tensor, positions: Tensor, slots: Tensor | None = None, *unused: Any, **more: Any
    ) -> None:
        if slots is not None:
            self.remember(states[:, 0].long(), positions, slots)

    def forward(self, input_ids: Tensor, positions: Tensor, **unused: Any) -> Any:
        rows = torch.arange(len(input_ids), device=input_ids.device)
        anchor = (rows * (input_ids != toy.alarm(self._size))).cummax(0).values
        return super().forward(input_ids[anchor] + rows - anchor, positions)


class ToyDFlash2(ToyDFlash):
    """Offers a few candidates for each place of a block, and scores them by the candidate before."""

    def compute_candidates(self, hidden_states: Tensor) -> tuple[Tensor, Tensor]:
        best = self.compute_logits(hidden_states).topk(self.config.dflash_config["selector_top_k"])
        return best.indices, best.values

    def candidate_selector(self, candidates: Tensor, logits: Tensor, *unused: Tensor) -> Tensor:
        """Return the scores [B, K, previous, candidate]. Each previous one sharpens them differently."""
        sharpness = 1 + torch.arange(candidates.shape[-1], device=logits.device)[:, None] / 2
        return logits[:, :, None, :].float() * sharpness


class ToyDSpark(ToyDFlash):
    """Drafts a block with a Markov head, which adds the row of the draft before to the block's logits."""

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
    "ToyCanvasTarget": ToyCanvasTarget,
    "ToyDraft": ToyModel,
    "EagleToy": ToyEagle,
    "MiMoMTPModel": ToyModel,
    "DFlashToy": ToyDFlash,
    "DFlash2DraftModel": ToyDFlash2,
    "Qwen3DSparkModel": ToyDSpark,
}.items():
    ModelRegistry.register_model(_name, _model)
