"""Defines the whole FlashMap drafter, with its tensors under their released names."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from draftaudit.drafters import checkpoint
from draftaudit.drafters.context import Context, ContextEncoder
from draftaudit.drafters.flashmap.config import FlashMapConfig
from draftaudit.drafters.flashmap.state import ExactState, State
from draftaudit.drafters.flashmap.vocabulary import DraftVocabulary
from draftaudit.drafters.layers import Attention, Rotation, TargetWeights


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
        """Return the normed rows, and the gate for the branch that reads them."""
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


class FlashMap(ContextEncoder):
    def __init__(self, config: FlashMapConfig) -> None:
        super().__init__()
        self.config = config
        width, target_width, eps = config.hidden_size, config.target_hidden_size, config.rms_norm_eps
        self.fc = nn.Linear(len(config.target_layer_ids) * target_width, width, bias=False)
        self.hidden_norm = nn.RMSNorm(width, eps)
        self.anchor_proj = nn.Linear(target_width, width)
        self.anchor_norm = nn.RMSNorm(width, eps)
        self.state_norm = nn.RMSNorm(target_width, eps)
        self.noise_norm = nn.RMSNorm(target_width, eps)
        self.noise_gate = nn.Parameter(torch.ones(1))
        self.x_embed = nn.Linear(target_width, width)
        self.time_embed = TimeEmbedding(config)
        self.jump_embed = TimeEmbedding(config)
        self.layers: Any = nn.ModuleList(FlowLayer(config) for _ in range(config.num_hidden_layers))
        self.final_adaln = AdaptiveNorm(config)
        self.head = nn.Linear(width, target_width)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Load a checkpoint onto the CPU, in its dtype. An `InputError` names the key or tensor at fault."""
        path = Path(folder, checkpoint.CONFIG)
        with checkpoint.about(path):
            config = checkpoint.validated(FlashMapConfig, checkpoint.read_json(path))
        with torch.device("meta"):
            model = cls(config)
        checkpoint.load_weights(model, path.parent)
        return model

    def save(self, folder: str | Path, draft_vocab_size: int = 0) -> None:
        config = self.config
        # SGLang sizes the draft's KV pool from the config, and reads it as a DSpark's.
        serving = {
            "architectures": ["FlashMapDraftModel"],
            "num_key_value_heads": config.num_attention_heads,
            "head_dim": config.head_dim,
            "markov_rank": 1,
            "markov_head_type": "vanilla",
            "mask_token_id": 0,
            "draft_vocab_size": draft_vocab_size,
        }
        checkpoint.write_tensors(Path(folder, checkpoint.WEIGHTS), self.state_dict())
        checkpoint.write_json(Path(folder, checkpoint.CONFIG), serving | config.model_dump())

    def encode(self, features: Tensor, positions: Tensor) -> Tensor:
        return self._remember(self.hidden_norm(self.fc(features)), positions)

    def start(
        self,
        requests: int,
        target: TargetWeights,
        jumps: int | None = None,
        noise: torch.Generator | None = None,
    ) -> ExactState:
        """Draw fresh noise over the whole vocabulary. `NoiseBank.draw` is cheaper."""
        config = self.config
        embedding = target.fitted_to(config.vocab_size, config.target_hidden_size).embedding
        point = torch.randn(
            requests, config.block_size, len(embedding), generator=noise, device=embedding.device
        )
        return ExactState(point, embedding, config.grid(jumps))

    def draft(
        self,
        context: Context,
        anchors: Tensor,
        target: TargetWeights,
        state: State,
        vocabulary: DraftVocabulary | None = None,
    ) -> Tensor:
        """Return logits [B, K, V], or over the draft vocabulary, for the block after `anchors` [B].

        Given the noise in `state` the drafts are independent. Draw each from softmax(logits / temperature),
        and give the verifier that very q.
        """
        return deque(self.jumps(context, anchors, target, state, vocabulary), maxlen=1)[0]

    def jumps(
        self,
        context: Context,
        anchors: Tensor,
        target: TargetWeights,
        state: State,
        vocabulary: DraftVocabulary | None = None,
    ) -> Iterator[Tensor]:
        """Yield the logits that each jump predicts. The last are those of `draft`."""
        embedding, head = target.fitted_to(self.config.vocab_size, self.config.target_hidden_size)
        if vocabulary:
            head = head[vocabulary.ids]
        # The target hasn't read the anchor yet, so its embedding stands in for its hidden states.
        positions = context.positions(1 + self.config.block_size)
        anchor = self.anchor_norm(self.anchor_proj(functional.embedding(anchors[:, None], embedding)))
        memory = torch.cat([context.memory, self._remember(anchor, positions[:, :1])], dim=1)
        present = functional.pad(context.present, (0, 1), value=True)
        rotation = self._rotation(positions[:, 1:])

        for start, end in pairwise(state.grid):
            times = self.time_embed(start) + self.jump_embed(end)
            rows = self.x_embed(self.jump_input(state, start, end))
            for layer, own in zip(self.layers, memory.unbind(2), strict=True):
                rows = layer(rows, times, rotation, own, present)
            logits = self.head(self.final_adaln(rows, times)[0]) @ head.T
            yield logits
            if end < 1:
                state = state.after(logits, vocabulary)

    def jump_input(self, state: State, start: float, end: float) -> Tensor:
        """Return what the jump from time `start` to `end` reads of the state, as [B, K, H]."""
        posterior, linear = state.embedded()
        gate = self.noise_gate * (end - start if self.config.noise_gate == "jump" else 1)
        return self.state_norm(posterior) + gate * self.noise_norm(linear)

    def _remember(self, rows: Tensor, positions: Tensor) -> Tensor:
        rotation = self._rotation(positions)
        return torch.stack([layer.cross_attn.remember(rows, rotation) for layer in self.layers], dim=2)

    def _rotation(self, positions: Tensor) -> Rotation:
        return Rotation(positions, self.config.head_dim, self.config.rope_theta, neighbours=True)
