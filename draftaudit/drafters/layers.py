"""Defines the layers that both drafters share. B is requests, N rows, V tokens and H the target's width."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from draftaudit.drafters.yarn import Yarn, stretched
from draftaudit.errors import InputError


class TargetWeights(NamedTuple):
    """Holds the two matrices that a drafter borrows from its target, [V, H]. Rows past V are padding."""

    embedding: Tensor
    head: Tensor

    def fitted_to(self, vocabulary: int, width: int) -> "TargetWeights":
        """Return the matrices without padding, or raise `InputError` if they are of another shape."""
        for name, matrix in zip(self._fields, self, strict=True):
            if matrix.ndim != 2 or len(matrix) < vocabulary or matrix.shape[1] != width:
                raise InputError(
                    f"the target's {name} has shape {tuple(matrix.shape)}, and the drafter needs "
                    f"{(vocabulary, width)}. Use the target that it was made for."
                )
        return TargetWeights(self.embedding[:vocabulary], self.head[:vocabulary])


class Rotation:
    """Rotary position embedding. It pairs channel j with j + size / 2, or with its neighbour."""

    def __init__(
        self, positions: Tensor, size: int, theta: float, *, neighbours: bool, yarn: Yarn | None = None
    ) -> None:
        """Compute the angles for `positions` [B, N]."""
        channel = torch.arange(size, device=positions.device)
        pair, upper = (
            (channel // 2, channel % 2) if neighbours else (channel % (size // 2), channel * 2 // size)
        )
        frequencies, gain = 1 / theta ** (2 * pair.float() / size), 1.0
        if yarn:
            by_pair, gain = stretched(yarn, size, theta)
            frequencies = by_pair.to(pair.device)[pair]
        angle = positions[..., None, None].float() * frequencies
        self._cos, self._sin = gain * angle.cos(), gain * angle.sin() * (2 * upper - 1)
        self._halves, self._axis = ((-1, 2), -1) if neighbours else ((2, -1), -2)

    def __call__(self, heads: Tensor) -> Tensor:
        """Rotate `heads` [B, N, heads, size]."""
        partner = heads.unflatten(-1, self._halves).flip(self._axis).flatten(-2)
        return (heads * self._cos + partner * self._sin).to(heads.dtype)


class Attention(nn.Module):
    """Attention with no causal mask, whose queries and keys are normalised per head and then rotated."""

    def __init__(self, width: int, heads: int, shared_heads: int, size: int, eps: float) -> None:
        super().__init__()
        self.q_proj = nn.Linear(width, heads * size, bias=False)
        self.k_proj = nn.Linear(width, shared_heads * size, bias=False)
        self.v_proj = nn.Linear(width, shared_heads * size, bias=False)
        self.o_proj = nn.Linear(heads * size, width, bias=False)
        self.q_norm = nn.RMSNorm(size, eps)
        self.k_norm = nn.RMSNorm(size, eps)
        self._heads, self._shared = (heads, size), (shared_heads, size)

    def remember(self, rows: Tensor, rotation: Rotation) -> Tensor:
        """Return the keys and the values [B, N, 2, shared heads, size] of `rows` [B, N, width]."""
        keys = rotation(self.k_norm(self.k_proj(rows).unflatten(-1, self._shared)))
        return torch.stack([keys, self.v_proj(rows).unflatten(-1, self._shared)], dim=2)

    def forward(
        self, rows: Tensor, rotation: Rotation, memory: Tensor, present: Tensor | None = None
    ) -> Tensor:
        """Have each of `rows` [B, N, width] attend to every row of `memory` that is `present` [B, M]."""
        queries = rotation(self.q_norm(self.q_proj(rows).unflatten(-1, self._heads))).transpose(1, 2)
        keys, values = memory.permute(2, 0, 3, 1, 4)
        mask = None if present is None else present[:, None, None]
        mixed = functional.scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=True)
        return self.o_proj(mixed.transpose(1, 2).flatten(2))
