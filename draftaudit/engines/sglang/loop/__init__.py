"""Declares the adapter for SGLang's own loop: its scheduler, its workers and their samplers.

`adapter` runs in the worker. The other modules run in the engine's process, where `engine` is the way in.
"""

from draftaudit.loop import EngineLoop


class SglangEngine(EngineLoop):
    markers = ("sglang/srt/managers/scheduler.py",)
    oldest = "sglang==0.5.17"
    verified = ("sglang==0.5.20", "sglang==0.5.23", "sglang==1.0.1")
    speculators = ("dspark", "eagle", "ngram", "dflash")
    without_q = ("ngram", "dflash")
    loop_code = (
        *(f"sglang/srt/managers/{name}" for name in ("schedule", "req.py", "overlap_utils.py")),
        "sglang/srt/speculative/",
    )
    slower_by = 2
    own_cases, state_cases = "engine-loop-sglang", "engine-state"
    implemented_by = f"{__name__}.adapter:SglangEngineAdapter"
