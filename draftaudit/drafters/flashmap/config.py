"""Reads a FlashMap config.json. The defaults are the released drafter's."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from draftaudit.errors import InputError

Grid = tuple[float, ...]
"""The times that the jumps start and end at, from 0 to 1."""


class FlashMapConfig(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    model_type: Literal["flashmap"] = "flashmap"
    target_hidden_size: PositiveInt = 4096
    vocab_size: PositiveInt = 151936
    target_layer_ids: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)] = (1, 9, 17, 25, 33)
    block_size: PositiveInt = 16
    hidden_size: PositiveInt = 2048
    num_hidden_layers: PositiveInt = 6
    num_attention_heads: PositiveInt = 16
    intermediate_size: PositiveInt = 8192
    cond_dim: PositiveInt = 256
    time_embed_dim: Annotated[PositiveInt, Field(multiple_of=2)] = 256
    time_scale: float = 1000.0
    rope_theta: PositiveFloat = 10000.0
    rms_norm_eps: PositiveFloat = 1e-6
    qk_norm_eps: PositiveFloat = 1e-5
    layer_norm_eps: PositiveFloat = 1e-6
    noise_gate: Literal["jump", "constant"] = "jump"
    num_steps: PositiveInt = 1
    jump_grids: dict[int, Grid] = {
        1: (0.0, 1.0),
        2: (0.0, 0.8172569274902344, 1.0),
        3: (0.0, 0.8010796308517456, 0.8310279846191406, 1.0),
        4: (0.0, 0.7906050682067871, 0.8172569274902344, 0.8379518389701843, 1.0),
    }

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.hidden_size % (2 * self.num_attention_heads):
            raise InputError("hidden_size must split into num_attention_heads heads of an even size.")
        for jumps, grid in self.jump_grids.items():
            rises = all(start < end for start, end in pairwise(grid))
            if not rises or len(grid) != jumps + 1 or grid[:1] + grid[-1:] != (0, 1):
                raise InputError(
                    f"jump_grids.{jumps} should rise from 0 to 1 in {jumps} jumps: {list(grid)}."
                )
        self.grid()
        return self

    @property
    def head_dim(self) -> int:
        return self.hidden_size // self.num_attention_heads

    def grid(self, jumps: int | None = None) -> Grid:
        """Return the times of this many jumps, by default `num_steps`."""
        jumps = self.num_steps if jumps is None else jumps
        if jumps not in self.jump_grids:
            raise InputError(f"jump_grids has no grid for {jumps} jumps. It has {sorted(self.jump_grids)}.")
        return self.jump_grids[jumps]
