"""Calls FlashInfer's top-k and top-p, which cut rows of probabilities [n, V] and normalise what is left."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from draftaudit.backends.ptx.launches import current_runner
from draftaudit.engines.flashinfer.library import SamplingLibrary

_UNIT = "renorm.cu"
RENORM_UNITS = {_UNIT: ("top_k_renorm_probs", "top_p_renorm_probs")}
_BESIDE_THE_ROW = 4096  # bytes of shared memory, at most, that top-k needs for its histograms

Cut = Callable[[Tensor, Tensor], Tensor]
"""A function that cuts rows, given each row's k or p."""


class Renorm:
    def __init__(self, library: SamplingLibrary) -> None:
        self._library = library
        self._top_k = library.require("top_k_renorm_probs", "probs", "top_k")
        self._top_p = library.require("top_p_renorm_probs", "probs", "top_p")

    def prebuild(self) -> None:
        self._library.prebuild(_UNIT)

    def top_k(self, probs: Tensor, top_ks: Tensor) -> Tensor:
        return _by_distinct_rows(self._top_k, probs, top_ks)

    def top_p(self, probs: Tensor, top_ps: Tensor) -> Tensor:
        return _by_distinct_rows(self._top_p, probs, top_ps)


def runs_top_k(vocabulary: int) -> bool:
    """Return whether a row fits one block's shared memory. A wider one needs blocks that wait for others."""
    return 4 * vocabulary + _BESIDE_THE_ROW <= current_runner().most_shared


def repeated_rows(device: str) -> list[str]:
    """Return a line of `Traits.not_run`, if `_by_distinct_rows` leaves any out."""
    if device != "cpu":
        return []
    return ["FlashInfer's cuts on a row that repeats in a batch: the first one's answer served"]


def _by_distinct_rows(cut: Cut, probs: Tensor, limits: Tensor) -> Tensor:
    """Cut each distinct row once. A row takes 1,024 threads, which is slow on a CPU, and a toy has few."""
    if not probs.is_cpu:
        return cut(probs, limits)
    rows = np.hstack([part.contiguous().view(len(probs), -1).view(torch.uint8) for part in (probs, limits)])
    _, first, places = np.unique(
        rows.view(f"V{rows.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    return cut(probs[first], limits[first])[places]
