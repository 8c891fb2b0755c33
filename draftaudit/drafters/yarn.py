"""Describes YaRN, which stretches a rotary embedding over a longer context than it was trained on."""

import functools
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt
from torch import Tensor


class Yarn(BaseModel):
    """Holds YaRN's settings, under their names in config.json."""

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


@functools.lru_cache(maxsize=8)
def stretched(yarn: Yarn, size: int, theta: float) -> tuple[Tensor, float]:
    """Return the frequency of each pair of channels, and the factor on both queries and keys."""
    from transformers import Qwen3Config  # slow to import, and few drafters use YaRN
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    settings = {
        "head_dim": size,
        "max_position_embeddings": round(yarn.factor * yarn.original_max_position_embeddings),
        "rope_parameters": yarn.model_dump(exclude_none=True) | {"rope_theta": theta},
    }
    return ROPE_INIT_FUNCTIONS["yarn"](Qwen3Config.from_dict(settings))
