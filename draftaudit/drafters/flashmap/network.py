"""FlashMap's diffusion transformer, whose norms are modulated by the times that a jump starts and ends at."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from draftaudit.drafters.flashmap.config import FlashMapConfig
from draftaudit.drafters.layers import Attention, Rotation


class TimeEmbedding(nn.Module):
    def __init__(self, config: FlashMapConfig) -> None:
        super().__init__()
        self.linear_1 = nn.Linear(config.time_embed_dim, config.cond_dim)
        self.linear_2 = nn.Linear(config.cond_dim, config.cond_dim)
        self._scale = config.time_scale

    def forward(self, time: float) -> Tensor:
        weight, half = self.linear_1.weight, self.linear_1.in_features // 2
        frequency = (-math.log(10000) * torch.arange(half, device=weight.device) / half).exp()
        angle = frequency * (torch.tensor(time) * self._scale)
        waves = torch.cat([angle.cos(), angle.sin()]).to(weight.dtype)
        return self.linear_2(functional.silu(self.linear_1(waves)))


class AdaptiveNorm(nn.Module):
    def __init__(self, config: FlashMapConfig) -> None:
        super().__init__()
        self.linear = nn.Linear(config.cond_dim, 3 * config.hidden_size)
        self._eps = config.layer_norm_eps

    def forward(self, rows: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
        """The normed rows, and the gate for the branch that reads them."""
        scale, shift, gate = self.linear(functional.silu(times)).chunk(3)
        return functional.layer_norm(rows, rows.shape[-1:], 1 + scale, shift, self._eps), gate


class GeluMlp(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(width, inner)
        self.fc2 = nn.Linear(inner, width)

    def forward(self, rows: Tensor) -> Tensor:
        return self.fc2(functional.gelu(self.fc1(rows)))


class FlowLayer(nn.Module):
    def __init__(self, config: FlashMapConfig) -> None:
        super().__init__()
        heads = config.num_attention_heads
        attention = (config.hidden_size, heads, heads, config.head_dim, config.qk_norm_eps)
        self.self_attn_adaln, self.self_attn = AdaptiveNorm(config), Attention(*attention)
        self.cross_attn_adaln, self.cross_attn = AdaptiveNorm(config), Attention(*attention)
        self.mlp_adaln, self.mlp = AdaptiveNorm(config), GeluMlp(config.hidden_size, config.intermediate_size)

    def forward(
        self, rows: Tensor, times: Tensor, rotation: Rotation, memory: Tensor, present: Tensor
    ) -> Tensor:
        normed, gate = self.self_attn_adaln(rows, times)
        rows = rows + gate * self.self_attn(normed, rotation, self.self_attn.remember(normed, rotation))
        normed, gate = self.cross_attn_adaln(rows, times)
        rows = rows + gate * self.cross_attn(normed, rotation, memory, present)
        normed, gate = self.mlp_adaln(rows, times)
        return rows + gate * self.mlp(normed)
