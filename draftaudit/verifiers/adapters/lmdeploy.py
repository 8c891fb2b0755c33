"""The adapter for lmdeploy's PyTorch engine, entered above its logits processor."""

from typing import TYPE_CHECKING, Literal

from draftaudit.cases.fields import Part
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier


class Lmdeploy(BaseAdapter):
    class Options(Part):
        operators: Literal["triton", "torch"] = "triton"
        """The engine's operators for CUDA, or those that its other devices fall back on."""

    markers = ("lmdeploy/pytorch/spec_decode/reject_sampler.py",)
    verified = ("lmdeploy==0.18.0",)

    def __init__(self, source: Source, options: Options) -> None:
        from draftaudit.verifiers.adapters._lmdeploy import LmdeployAgent

        super().__init__(source, options)
        self._engine = LmdeployAgent(source, options)

    def start(self, setup: Setup) -> "Verifier":
        from draftaudit.verifiers.adapters._lmdeploy import LmdeployVerifier

        return LmdeployVerifier(self._engine, setup)


ADAPTER = Lmdeploy
