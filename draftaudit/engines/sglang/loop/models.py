"""Makes the toys into SGLang's models, which keep their context in the engine's KV pool.

Each row reads the slots that the Triton attention kernel would read, from that kernel's own arguments.
To a CUDA graph, each function that reads values or the tables is one kernel.
"""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from sglang.srt.layers.attention.base_attn_backend import AttentionBackend
from sglang.srt.layers.logits_processor import LogitsProcessor, LogitsProcessorOutput
from sglang.srt.layers.radix_attention import RadixAttention
from sglang.srt.layers.vocab_parallel_embedding import ParallelLMHead, VocabParallelEmbedding
from sglang.srt.model_executor.forward_context import get_attn_backend, get_token_to_kv_pool
from sglang.srt.models.dflash import DFlashDraftModel
from sglang.srt.models.dspark import Qwen3DSparkModel
from sglang.srt.models.registry import ModelRegistry
from torch import Tensor, nn
from torch.nn import functional

from draftaudit.backends.graphs import as_one_kernel, pointed_at
from draftaudit.drafters.export import ExportedTarget
from draftaudit.loop import toy

HEAD_SIZE = 16
_NEVER = -1e4  # stands for -inf, which a product with a zero would turn into NaN


class ModelState:
    """Holds what the models need. The engine constructs them, so nothing can be passed to them."""

    tables: ClassVar[toy.ToyTables] = toy.ToyTables(np.zeros((1, 8)), np.zeros((1, 8)))  # for the warm-up
    sampled: ClassVar[bool] = True
    exported: ClassVar[ExportedTarget]


def memory_of(pool: Any) -> Tensor:
    """Return each KV slot's token, and its position plus one, as [slots, 2]."""
    return pool.get_key_buffer(0)[:, 0, :2]


class _Attended(NamedTuple):
    """Holds the attention kernel's arguments that say what each row attends to, by the engine's names."""

    kv_indptr: Tensor
    kv_indices: Tensor
    qo_indptr: Tensor | None
    custom_mask: Tensor | None
    mask_indptr: Tensor | None


def _read_context(tokens: Tensor, positions: Tensor, batch: Any, vocabulary: int) -> Tensor:
    """Write the rows' tokens to the KV pool, and return their hidden states [T, toy.FEATURES]."""
    memory, metadata = memory_of(get_token_to_kv_pool()), get_attn_backend().forward_metadata
    own = torch.stack([tokens, positions + 1], dim=1).to(memory.dtype)
    memory[batch.out_cache_loc] = own
    given = {name: getattr(metadata, name) for name in _Attended._fields}
    # The Triton backend doesn't know DSpark's compact windows. FlashAttention, the default, reads this.
    if metadata.qo_indptr is not None and (ragged := getattr(batch.spec_info, "ragged_verify_layout", None)):
        given["qo_indptr"] = ragged.qo_indptr_device
    return _attend(memory, own, vocabulary, **given)


@as_one_kernel
def _attend(memory: Tensor, own: Tensor, vocabulary: int, **arguments: Any) -> Tensor:
    given, rows = _Attended(**arguments), torch.arange(len(own))
    if given.qo_indptr is None:  # in decoding, the slots end with the row's own
        context, counts = _cached(memory, given, rows)
    else:
        starts = given.qo_indptr.long()
        request = torch.searchsorted(starts[1:-1], rows, right=True)
        context, counts = _cached(memory, given, request)
        first, size = starts[request, None], starts.diff()[request, None]
        columns = torch.arange(max(1, int(size.max())))
        seen = (columns <= rows[:, None] - first) & (columns < size)
        if given.custom_mask is not None and given.mask_indptr is not None:
            start = given.mask_indptr[request, None] + (rows[:, None] - first) * (counts[:, None] + size)
            mask, is_own = pointed_at(given.custom_mask), columns < size
            seen = mask[(start + counts[:, None] + columns) * is_own].bool() & is_own
        row, column = seen.nonzero(as_tuple=True)
        context = functional.pad(context, (0, 0, 0, len(columns)))
        context[row, counts[row] + seen.cumsum(1)[row, column] - 1] = own[first[row, 0] + column]
        counts = counts + seen.sum(1)
    held, places = context.long().unbind(2)
    return toy.read_context(held, places, rows, counts - 1, vocabulary)


def _cached(memory: Tensor, given: _Attended, request: Tensor) -> tuple[Tensor, Tensor]:
    """Return what the slots of each row's `request` hold, [T, L, 2], and how many they are."""
    starts = given.kv_indptr.long()
    counts = starts[request + 1] - starts[request]
    places = torch.arange(int(counts.max()))
    places = (starts[request, None] + places) * (places < counts[:, None])
    return memory[pointed_at(given.kv_indices)[places]], counts


class _Lookup(LogitsProcessor):
    """Replaces the head's product by a table. The engine still picks the rows and keeps hidden states."""

    def _compute_lm_head(self, hidden_states: Tensor, lm_head: Any, *args: Any, **kwargs: Any) -> Tensor:
        return self.look_up(hidden_states.float())


class PooledTarget(nn.Module):
    def __init__(self, config: Any, quant_config: None = None, prefix: str = "") -> None:
        super().__init__()
        self.config, self._vocabulary = config, config.vocab_size
        self._layers: list[int] = []
        shape = config.vocab_size, config.hidden_size
        self.embed_tokens = VocabParallelEmbedding(*shape, padding_size=1)
        self.lm_head = ParallelLMHead(*shape, padding_size=1)
        self.attention = RadixAttention(1, HEAD_SIZE, 1.0, 1, layer_id=0)
        self.logits_processor = _Lookup(config)
        self.logits_processor.look_up = as_one_kernel(self._logits)

    def load_weights(self, weights: Iterable[tuple[str, Tensor]]) -> None:
        for module in (self.embed_tokens, self.lm_head):
            module.weight.data.copy_(torch.eye(*module.weight.shape))

    def get_input_embeddings(self) -> nn.Module:
        return self.embed_tokens

    def get_embed_and_head(self) -> tuple[Tensor, Tensor]:
        return self.embed_tokens.weight, self.lm_head.weight

    def set_dflash_layers_to_capture(self, layers: list[int]) -> None:
        self._layers = layers

    @torch.no_grad()
    def forward(self, input_ids: Tensor, positions: Tensor, forward_batch: Any, **unused: Any) -> Any:
        features = _read_context(input_ids, positions, forward_batch, self._vocabulary)
        hidden = functional.pad(features, (0, max(0, self.config.hidden_size - toy.FEATURES)))
        hidden = hidden.to(self.lm_head.weight.dtype)
        captured = [self._output(layer, hidden) for layer in self._layers] or None
        return self.logits_processor(input_ids, hidden, self.lm_head, forward_batch, captured)

    def _logits(self, hidden: Tensor) -> Tensor:
        logits = ModelState.tables.target_logits(hidden, self._vocabulary)
        # The engine samples after each chunk of a prompt, where the toy raises its alarm. A grammar would
        # leave such a row no token.
        return torch.where(hidden[:, toy.FEATURES - 1, None] != 0, logits.clamp(min=_NEVER), logits)

    def _output(self, layer: int, hidden: Tensor) -> Tensor:
        return hidden


class ServedTarget(PooledTarget):
    """Acts as a target with the embedding, head and hidden states that one of our drafters was fitted on."""

    def load_weights(self, weights: Iterable[tuple[str, Tensor]]) -> None:
        self.embed_tokens.weight.data.copy_(ModelState.exported.embedding)
        self.lm_head.weight.data.copy_(ModelState.exported.head)

    def _logits(self, hidden: Tensor) -> Tensor:
        return ModelState.exported.logits[self._context(hidden)]

    def _output(self, layer: int, hidden: Tensor) -> Tensor:
        layers = ModelState.exported.layers.tolist()
        outputs = ModelState.exported.features[self._context(hidden)].chunk(len(layers), dim=1)
        return outputs[layers.index(layer)].to(hidden.dtype)

    def _context(self, hidden: Tensor) -> Tensor:
        digits = hidden[:, : toy.ORDER].long() * self._vocabulary ** torch.arange(toy.ORDER)
        return digits.sum(1) % len(ModelState.exported.logits)


class PooledEagle(PooledTarget):
    hot_token_id = None

    def set_embed_and_head(self, embedding: Tensor, head: Tensor) -> None: ...

    def _logits(self, hidden: Tensor) -> Tensor:
        return ModelState.tables.draft_logits(hidden, self._vocabulary)


class BigramDSpark(Qwen3DSparkModel):
    """Runs the engine's DSpark model, with a backbone that gives zeros and the table in its Markov head."""

    def load_weights(self, weights: Iterable[tuple[str, Tensor]]) -> None:
        for weight in self.parameters():
            weight.data.zero_()
        self.markov_head.markov_w1.weight.data.fill_diagonal_(1)
        if self.confidence_head:  # from 0.95 to 0.27, by the token before the draft
            weights = self.confidence_head.proj.weight.data[0]
            weights.copy_(3 - 2 * (torch.arange(len(weights)) % 3))

    def forward(self, input_ids: Tensor, *args: Any, **kwargs: Any) -> Any:
        head = self.markov_head.markov_w2.weight.data
        head.copy_(_bigram_logits(len(head)).T)
        return LogitsProcessorOutput(
            next_token_logits=None, hidden_states=head.new_zeros(len(input_ids), len(head))
        )


class BigramDFlash(DFlashDraftModel):
    """Runs the engine's own DFLASH model, whose rows the target's head turns into the table's argmax."""

    def load_weights(self, weights: Iterable[tuple[str, Tensor]]) -> None:
        for weight in self.parameters():
            weight.data.zero_()

    def forward(self, input_ids: Tensor, positions: Tensor, forward_batch: Any, **unused: Any) -> Any:
        block = _bigram_chains(input_ids.view(forward_batch.batch_size, -1), self.config.vocab_size)
        hidden = block.to(self.fc.weight.dtype)
        return LogitsProcessorOutput(next_token_logits=None, hidden_states=hidden)


@as_one_kernel
def _bigram_chains(block: Tensor, vocabulary: int) -> Tensor:
    """Return the likeliest tokens after the first column of `block` [B, K], as one-hot rows [B * K, V]."""
    following, block = _bigram_logits(vocabulary).argmax(1), block.clone()
    for column in range(1, block.shape[1]):
        block[:, column] = following[block[:, column - 1]]
    return functional.one_hot(block.flatten(), vocabulary)


@as_one_kernel
def _bigram_logits(vocabulary: int) -> Tensor:
    """Return the draft table's row after each token, [V, V], where the tokens before it are the same."""
    hidden = torch.arange(float(vocabulary))[:, None].expand(-1, toy.FEATURES)
    logits = ModelState.tables.draft_logits(hidden, vocabulary)
    if not ModelState.sampled:
        logits = functional.one_hot(logits.argmax(1), vocabulary).log()
    return logits.clamp(min=_NEVER)


def register(sampled: bool) -> None:
    """Make the toys known to the engine. `sampled` says whether their drafts are drawn, or are the argmax."""
    ModelState.sampled = sampled
    for model in (PooledTarget, ServedTarget, PooledEagle, BigramDSpark, BigramDFlash):
        ModelRegistry.models[model.__name__] = model
    # They read DSpark's compact windows as FlashAttention does, so the graphs of those can be replayed too.
    AttentionBackend.supports_ragged_verify_graph = True
