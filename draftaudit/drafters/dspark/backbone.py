"""DSpark's backbone, DFlash: a Qwen3 decoder whose block sees itself whole, and the target's states."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from draftaudit.drafters.context import Context, Reader
from draftaudit.drafters.dspark.config import DSparkConfig
from draftaudit.drafters.layers import Attention, Rotation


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


class Backbone(Reader):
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
        """[B, gamma, H]: the hidden state that predicts each draft after `anchors` [B]."""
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
        return Rotation(positions, self.config.head_dim, self.config.rope_theta, neighbours=False)
