"""Where a release of SGLang keeps what the adapters call, and what stands in for the parts that it lacks."""

from draftaudit.sources import pins
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Release
from draftaudit.verifiers.standins import path_of

CHAINS = ("sglang.kernels.ops.speculative.reject_sampling", "sglang.srt.speculative.reject_sampling")
VERIFY_INPUT = "sglang.srt.speculative.eagle_info_v2"
"""Before there was an `eagle_sample`, its code was a method in this module."""
DSPARK_KERNELS = ("sglang.kernels.ops.speculative.dspark", "sglang.srt.speculative.dspark_components.kernels")

LENDER = Release("sglang", "0.5.23")
"""Early releases call operators of sgl-kernel, which is machine code. This one has their source."""


def first_present(source: Source, modules: tuple[str, ...]) -> str | None:
    return next((module for module in modules if source.has(path_of(module))), None)


def open_lender() -> Source:
    pin = pins.shipped(LENDER)
    return Source(Origin(CachedWheel(LENDER, pin), f"{LENDER.name} {LENDER.version}", release=LENDER), [pin])
