"""YaRN, which stretches a rotary embedding over a longer context than it was trained on."""

import math
from typing import Annotated, Literal

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt
from torch import Tensor


class Yarn(BaseModel):
    """Fields bear their names in config.json."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    rope_type: Literal["yarn"] = "yarn"
    factor: Annotated[float, Field(ge=1)]
    original_max_position_embeddings: PositiveInt
    beta_fast: PositiveFloat = 32.0
    beta_slow: PositiveFloat = 1.0
    truncate: bool = True
    attention_factor: PositiveFloat | None = None
    mscale: float | None = None
    mscale_all_dim: float | None = None

    def slowing(self, pair: Tensor, size: int, theta: float) -> Tensor:
        """What each pair of channels has its frequency multiplied by.

        A pair that turns more than `beta_fast` times over the original context keeps its frequency. One that
        turns fewer than `beta_slow` times is slowed by `factor`, and those between are blended.
        """
        first, last = (
            size
            * math.log(self.original_max_position_embeddings / (math.tau * turns))
            / (2 * math.log(theta))
            for turns in (self.beta_fast, self.beta_slow)
        )
        if self.truncate:
            first, last = math.floor(first), math.ceil(last)
        first, last = max(first, 0), min(last, size - 1)
        return 1 - torch.clamp((pair - first) / (last - first or 0.001), 0, 1) * (1 - 1 / self.factor)

    @property
    def gain(self) -> float:
        """Queries and keys are both multiplied by it."""
        growth = 0.1 * math.log(self.factor)
        if self.attention_factor:
            return self.attention_factor
        if self.mscale and self.mscale_all_dim:
            return (1 + growth * self.mscale) / (1 + growth * self.mscale_all_dim)
        return 1 + growth
