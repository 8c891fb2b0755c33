"""Says where a release of SGLang keeps what the adapters call, and which release lends what it lacks."""

from draftaudit.sources import pins
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Release

CHAINS = ("sglang.kernels.ops.speculative.reject_sampling", "sglang.srt.speculative.reject_sampling")
EAGLE = "sglang.srt.speculative.eagle_utils"
EAGLE_WORKERS = ("sglang.srt.speculative.eagle_worker_common", "sglang.srt.speculative.eagle_worker_v2")
VERIFY_INPUT = "sglang.srt.speculative.eagle_info_v2"
"""Before there was an `eagle_sample`, its code was a method in this module."""
DSPARK = "sglang.srt.speculative.dspark_components.dspark_verify"
DSPARK_WORKER = "sglang.srt.speculative.dspark_components.dspark_worker_v2"
DSPARK_KERNELS = ("sglang.kernels.ops.speculative.dspark", "sglang.srt.speculative.dspark_components.kernels")

LENDER = Release("sglang", "0.5.23")
"""Early releases call operators of sgl-kernel, which is machine code. This one has their source."""


def open_lender() -> Source:
    pin = pins.shipped(LENDER)
    return Source(Origin(CachedWheel(LENDER, pin), f"{LENDER.name} {LENDER.version}", release=LENDER), [pin])
