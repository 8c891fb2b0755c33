"""The adapter for the rejection sampler of vLLM's V1 model runner."""

from typing import TYPE_CHECKING

from draftaudit.sources.source import Source
from draftaudit.verifiers.adapters.vllm import RunnerOptions
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier


class VllmV1(BaseAdapter):
    class Options(RunnerOptions):
        seeded: bool = False
        """Give every other request a generator of its own, as one with a seed has."""

    markers = ("vllm/v1/sample/rejection_sampler.py",)
    verified = tuple(f"vllm==0.{minor}.0" for minor in range(18, 34))
    rank = 1
    variants = {"seeded": {"seeded": True}}

    def __init__(self, source: Source, options: Options) -> None:
        from draftaudit.verifiers.adapters._vllm_v1 import V1Runner

        super().__init__(source, options)
        self._engine = V1Runner(source, options)

    def start(self, setup: Setup) -> "Verifier":
        from draftaudit.verifiers.adapters._vllm_v1 import V1Verifier

        return V1Verifier(self._engine, setup)


ADAPTER = VllmV1
