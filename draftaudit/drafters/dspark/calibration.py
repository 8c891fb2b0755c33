"""Calibrates the confidence head by sequential temperature scaling, which changes speed and no law."""

from pathlib import Path
from typing import Annotated, Self

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat
from torch import Tensor

from draftaudit.drafters.checkpoint import about, read_json, validated, write_json
from draftaudit.errors import InputError

_BINS = 15


class Calibration(BaseModel):
    """Holds a temperature for each draft, in the format of SGLang's STS file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    temperatures: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    dataset: str = ""
    num_samples: int = 0
    ece_before: tuple[float, ...] = ()
    ece_after: tuple[float, ...] = ()

    @classmethod
    def load(cls, path: str | Path, gamma: int) -> Self:
        path = Path(path)
        with about(path):
            calibration = validated(cls, read_json(path))
            if (count := len(calibration.temperatures)) != gamma:
                raise InputError(f"there are {count} temperatures for {gamma} drafts. Give one for each.")
        return calibration

    def save(self, path: str | Path) -> None:
        write_json(Path(path), self.model_dump())

    @classmethod
    def fit(cls, logits: Tensor, accepted: Tensor) -> Self:
        """Fit the temperatures to the head's `logits` [rounds, gamma] and the `accepted` counts [rounds]."""
        if not len(logits):
            raise InputError("there are no rounds to calibrate on.")
        logits = logits.double()
        grid = torch.logspace(-1, 1, 41, dtype=torch.float64, device=logits.device)
        unscaled = logits.sigmoid().cumprod(dim=1)
        survival, chosen, before, after = torch.ones_like(logits[:, 0]), [], [], []
        for step, column in enumerate(logits.unbind(1)):
            candidates = survival * (column / grid[:, None]).sigmoid()
            errors = calibration_error(candidates, accepted > step)
            best = errors.argmin()
            survival = candidates[best]
            chosen.append(float(grid[best]))
            before.append(float(calibration_error(unscaled[:, step], accepted > step)))
            after.append(float(errors[best]))
        return cls(
            temperatures=tuple(chosen),
            num_samples=len(logits),
            ece_before=tuple(before),
            ece_after=tuple(after),
        )

    def confidence(self, logits: Tensor) -> Tensor:
        """Turn the head's logits [B, gamma] into calibrated confidences."""
        return (logits / logits.new_tensor(self.temperatures)).sigmoid()


def calibration_error(predicted: Tensor, happened: Tensor) -> Tensor:
    """Return the expected calibration error of `predicted` [..., N] against `happened` [N]."""
    bins = (predicted * _BINS).long().clamp(max=_BINS - 1)
    gaps = predicted.new_zeros(*predicted.shape[:-1], _BINS)
    gaps.scatter_add_(-1, bins, predicted - happened.to(predicted.dtype))
    return gaps.abs().sum(dim=-1) / len(happened)
