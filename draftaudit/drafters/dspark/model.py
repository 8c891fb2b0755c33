"""Defines the whole DSpark drafter, with its tensors under their released names."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from draftaudit.drafters import checkpoint
from draftaudit.drafters.context import Context, ContextEncoder
from draftaudit.drafters.dspark.config import DSparkConfig
from draftaudit.drafters.dspark.heads import HEADS, ConfidenceHead
from draftaudit.drafters.layers import Attention, Rotation, TargetWeights
from draftaudit.rounds import Draw


class GatedMlp(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(width, inner, bias=False)
        self.up_proj = nn.Linear(width, inner, bias=False)
        self.down_proj = nn.Linear(inner, width, bias=False)

    def forward(self, rows: Tensor) -> Tensor:
        return self.down_proj(functional.silu(self.gate_proj(rows)) * self.up_proj(rows))


class DecoderLayer(nn.Module):
    def __init__(self, config: DSparkConfig) -> None:
        super().__init__()
        width, eps = config.hidden_size, config.rms_norm_eps
        self.input_layernorm = nn.RMSNorm(width, eps)
        self.self_attn = Attention(
            width, config.num_attention_heads, config.num_key_value_heads, config.head_dim, eps
        )
        self.post_attention_layernorm = nn.RMSNorm(width, eps)
        self.mlp = GatedMlp(width, config.intermediate_size)

    def forward(self, rows: Tensor, rotation: Rotation, memory: Tensor, present: Tensor) -> Tensor:
        normed = self.input_layernorm(rows)
        memory = torch.cat([memory, self.self_attn.remember(normed, rotation)], dim=1)
        rows = rows + self.self_attn(normed, rotation, memory, present)
        return rows + self.mlp(self.post_attention_layernorm(rows))


class Backbone(ContextEncoder):
    def __init__(self, config: DSparkConfig) -> None:
        super().__init__()
        self.config = config
        width = config.hidden_size
        self.fc = nn.Linear(len(config.target_layer_ids) * width, width, bias=False)
        self.hidden_norm = nn.RMSNorm(width, config.rms_norm_eps)
        self.layers: Any = nn.ModuleList(DecoderLayer(config) for _ in range(config.num_hidden_layers))
        self.norm = nn.RMSNorm(width, config.rms_norm_eps)

    def encode(self, features: Tensor, positions: Tensor) -> Tensor:
        rows, rotation = self.hidden_norm(self.fc(features)), self._rotation(positions)
        return torch.stack([layer.self_attn.remember(rows, rotation) for layer in self.layers], dim=2)

    def forward(self, context: Context, anchors: Tensor, embedding: Tensor) -> Tensor:
        """Return the hidden states [B, gamma, H] that predict the drafts after `anchors` [B]."""
        gamma = self.config.block_size
        masks = gamma - 1 if self.config.sample_from_anchor else gamma
        tokens = functional.pad(anchors[:, None], (0, masks), value=self.config.mask_token_id)
        rows = functional.embedding(tokens, embedding)
        rotation = self._rotation(context.positions(1 + masks))
        present = functional.pad(context.present, (0, 1 + masks), value=True)
        for layer, memory in zip(self.layers, context.memory.unbind(2), strict=True):
            rows = layer(rows, rotation, memory, present)
        return self.norm(rows[:, -gamma:])

    def _rotation(self, positions: Tensor) -> Rotation:
        config = self.config
        return Rotation(
            positions, config.head_dim, config.rope_theta, neighbours=False, yarn=config.rope_scaling
        )


_ALIASES = {"encoder.fc.weight": "fc.weight", "encoder.output_norm_enc.weight": "hidden_norm.weight"}


class Block(NamedTuple):
    tokens: Tensor  # [B, gamma]
    logits: Tensor  # [B, gamma, V]: the verifier must be given softmax(logits / temperature)
    base_logits: Tensor  # before the Markov head's correction
    confidence_logits: Tensor | None  # [B, gamma] float32, before calibration


class DSpark(Backbone):
    def __init__(self, config: DSparkConfig) -> None:
        super().__init__(config)
        width, rank = config.hidden_size, config.markov_rank
        self.markov_head = HEADS[config.markov_head_type](config.vocab_size, rank, width)
        self.confidence_head = None
        if config.enable_confidence_head:
            self.confidence_head = ConfidenceHead(width, rank if config.confidence_head_with_markov else 0)

    @classmethod
    def load(cls, folder: str | Path, num_draft_tokens: int | None = None) -> Self:
        """Load a checkpoint onto the CPU, in its dtype. An `InputError` names the key or tensor at fault."""
        path = Path(folder, checkpoint.CONFIG)
        with checkpoint.about(path):
            config = DSparkConfig.parse(checkpoint.read_json(path), num_draft_tokens)
        with torch.device("meta"):
            model = cls(config)
        # A released checkpoint carries frozen copies of the target's matrices.
        copies = dict.fromkeys(
            ["embed_tokens.weight", "lm_head.weight"], (config.vocab_size, config.hidden_size)
        )
        checkpoint.load_weights(model, path.parent, _released_name, copies)
        return model

    def save(self, folder: str | Path) -> None:
        checkpoint.write_tensors(Path(folder, checkpoint.WEIGHTS), self.state_dict())
        family = {"model_type": "qwen3", "architectures": ["Qwen3DSparkModel"]}
        checkpoint.write_json(
            Path(folder, checkpoint.CONFIG), family | self.config.model_dump(exclude_none=True)
        )

    def draft(self, context: Context, anchors: Tensor, target: TargetWeights, draw: Draw) -> Block:
        """Sample a block after `anchors` [B], the last committed tokens."""
        hidden, base = self._base(context, anchors, target)
        tokens, logits = self.markov_head.sample(base, anchors, hidden, draw)
        return Block(tokens, logits, base, self._confidence(hidden, _previous(anchors, tokens)))

    def score(self, context: Context, anchors: Tensor, target: TargetWeights, tokens: Tensor) -> Block:
        """Return the block that `draft` gives when it happens to draw `tokens` [B, gamma]."""
        hidden, base = self._base(context, anchors, target)
        previous = _previous(anchors, tokens)
        return Block(
            tokens, self.markov_head(base, previous, hidden), base, self._confidence(hidden, previous)
        )

    def _base(self, context: Context, anchors: Tensor, target: TargetWeights) -> tuple[Tensor, Tensor]:
        embedding, head = target.fitted_to(self.config.vocab_size, self.config.hidden_size)
        hidden = self(context, anchors, embedding)
        return hidden, hidden @ head.T

    def _confidence(self, hidden: Tensor, previous: Tensor) -> Tensor | None:
        if self.confidence_head is None:
            return None
        return self.confidence_head(hidden, self.markov_head.markov_w1(previous))


def _previous(anchors: Tensor, tokens: Tensor) -> Tensor:
    return torch.cat([anchors[:, None], tokens[:, :-1]], dim=1)


def _released_name(name: str) -> str:
    name = name.removeprefix("model.")
    return _ALIASES.get(name, name)
