"""Gives vLLM's loop FlashInfer's sampler, which it calls for a batch that has top-k or top-p and no seed.

The worker fetches and builds the kernels, since the engine's own process has no network.
"""

import re
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.engines.vllm.platform import TRUNCATION
from draftaudit.sources import pins
from draftaudit.sources.source import Source
from draftaudit.verifiers.standins import path_of

FALLBACK = "flashinfer-python==0.7.6.post1"
"""The release that serves an engine whose own choice has no pin."""
_IS_SUPPORTED = "flashinfer_sampler_supported"
_UNITS = {
    "sampling.cu": ("top_p_sampling_from_probs", "top_k_sampling_from_probs"),
    "renorm.cu": ("top_k_mask_logits",),
}
_CALLED = (*_UNITS["sampling.cu"], "top_k_top_p_sampling_from_logits")


def is_met_by(case: Case) -> bool:
    """Return whether the case's own trials are of the kind that FlashInfer samples."""
    return case.seeds == "none" and not {"top_k", "top_p"}.isdisjoint(in_use(case.mix))


def is_default_in(source: Source) -> bool:
    """Return whether the release samples with FlashInfer unless it is told not to."""
    path = path_of(TRUNCATION)
    return source.has(path) and f"def {_IS_SUPPORTED}(".encode() in source.original(path)


def pinned_choice_of(source: Source) -> str | None:
    """Return the release of FlashInfer that the engine requires, if draftaudit has a pin for it."""
    listing = source.record.replace("RECORD", "METADATA") if source.record else "requirements/cuda.txt"
    wanted = source.has(listing) and re.search(rb"flashinfer-python==[\w.]+", source.original(listing))
    return wanted[0].decode() if wanted and pins.shipped(pins.release(wanted[0].decode())) else None


def built(requirement: str) -> Any:
    """Return the release's `SamplingLibrary`, with all that it needs in the cache."""
    from draftaudit.engines.flashinfer.library import SamplingLibrary, open_release  # few cases need TVM FFI

    library = SamplingLibrary(open_release(requirement), _UNITS)
    for unit in _UNITS:
        library.prebuild(unit)
    for name in _CALLED:
        library.require(name)
    return library


def claim_support() -> None:
    """Have the engine's samplers, which are yet to be made, believe that FlashInfer is installed."""
    for name, module in list(sys.modules.items()):
        if name.startswith("vllm.v1.") and _IS_SUPPORTED in vars(module):
            setattr(module, _IS_SUPPORTED, lambda: True)


def install(requirement: str) -> None:
    """Make the sampler importable. Call it after the boot, in which the engine would look for much more."""
    library = built(requirement)
    library.generator = torch.cuda.default_generators[0]
    package = sys.modules["flashinfer"] = ModuleType("flashinfer")
    vars(package)["sampling"] = SimpleNamespace(**{name: library.require(name) for name in _CALLED})
