"""The adapter for SGLang's own loop: its scheduler, its workers and their samplers.

`adapter` runs in the worker. The other modules run in the engine's process, where `engine` is the way in.
"""

from draftaudit.verifiers.engine_loop import EngineLoop


class SglangEngine(EngineLoop):
    """It has no `markers`, so `check` runs it only when it is named."""

    verified = ("sglang==0.5.20", "sglang==0.5.23", "sglang==1.0.1")
    implemented_by = f"{__name__}.adapter:SglangEngineAdapter"
