"""Gives SGLang's verifiers their top-k and top-p: FlashInfer's kernels, or the engine's portable code."""

from functools import cached_property

from torch import Tensor

from draftaudit.engines.flashinfer.library import SamplingLibrary, open_release
from draftaudit.engines.flashinfer.renorm import (
    RENORM_UNITS,
    Cut,
    Renorm,
    repeated_rows,
    runs_top_k,
)
from draftaudit.engines.sglang.jit import wanted_flashinfer
from draftaudit.sources.source import Source
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.traits import Setup

_BY_PLATFORM = "sglang/kernels/ops/sampling/renorm.py"
_SELECTION = "sglang/kernels/ops/sampling/topk.py"
_PORTABLE = {
    "top_k": "renorm_triton.top_k_renorm_probs_triton",
    "top_p": "sampler.top_p_normalize_probs_torch",
}


class Cuts:
    def __init__(self, source: Source, portable_top_k: Cut, portable_top_p: Cut) -> None:
        """Choose FlashInfer's kernels if the release's table names them, or else portable code."""
        self._source, self._portable_top_k, self._portable_top_p = source, portable_top_k, portable_top_p
        calls_it = source.has(_BY_PLATFORM) and b'"flashinfer.sampling"' in source.original(_BY_PLATFORM)
        self._flashinfer = wanted_flashinfer(source) if calls_it else None
        self._selects = source.has(_SELECTION)

    def top_k(self, probs: Tensor, top_ks: Tensor) -> Tensor:
        return (self._kernels.top_k if self._runs("top_k", probs.shape[-1]) else self._portable_top_k)(
            probs, top_ks
        )

    def top_p(self, probs: Tensor, top_ps: Tensor) -> Tensor:
        return (self._kernels.top_p if self._runs("top_p", probs.shape[-1]) else self._portable_top_p)(
            probs, top_ps
        )

    def prebuild(self, setup: Setup) -> None:
        if any(self._runs(name, setup.vocabulary) for name in _in_use(setup)):
            self._kernels.prebuild()

    def applied_by(self, setup: Setup) -> dict[str, str]:
        return {
            name: f"flashinfer.sampling.{name}_renorm_probs"
            if self._runs(name, setup.vocabulary)
            else portable
            for name, portable in _PORTABLE.items()
            if name in _in_use(setup)
        }

    def not_run(self, setup: Setup, may_select: bool) -> list[str]:
        """Name the cuts that were replaced. `may_select` is for a verifier that may gather the top k."""
        used = _in_use(setup)
        replaced = [name.replace("_", "-") for name in used if not self._runs(name, setup.vocabulary)]
        layers = repeated_rows(setup.device) if len(replaced) < len(used) else []
        if replaced:
            layers.append(
                f"FlashInfer's {' and '.join(replaced)}, in whose place the engine's portable code ran"
            )
        if may_select and self._selects and "top_k" in used:
            layers.append("FlashInfer's selection of the k likeliest tokens, in whose place torch's ran")
        return layers

    def _runs(self, name: str, vocabulary: int) -> bool:
        return bool(self._flashinfer) and (name == "top_p" or runs_top_k(vocabulary))

    @cached_property
    def _kernels(self) -> Renorm:
        return Renorm(SamplingLibrary(open_release(str(self._flashinfer)), RENORM_UNITS))


def _in_use(setup: Setup) -> list[str]:
    """Return the cuts that the engine applies. A greedy request has a top-k of 1, unless all are greedy."""
    sampled = [bool(kind.temperature) for kind in setup.mix]
    used = set(parameters_in_use(setup))
    if not all(sampled):
        used.add("top_k")
    return [name for name in _PORTABLE if name in used and any(sampled)]
