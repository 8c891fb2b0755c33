"""The adapter for vLLM's own loop: its scheduler, V2 runner, speculators, samplers and detokenizer."""

from draftaudit.loop import EngineLoop


class VllmEngine(EngineLoop):
    markers = ("vllm/v1/engine/llm_engine.py",)
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(30, 36))
    own_cases = "engine-loop-vllm"
    implemented_by = f"{__name__}.adapter:VllmEngineAdapter"
