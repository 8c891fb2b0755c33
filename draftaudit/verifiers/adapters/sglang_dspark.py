"""The adapter for the accept path of SGLang's DSpark worker, entered at `accept_draft_tokens`."""

from typing import TYPE_CHECKING

from draftaudit.cases.fields import Part
from draftaudit.sources.source import Source
from draftaudit.verifiers.adapters.sglang import Sglang
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier


class SglangDspark(BaseAdapter):
    class Options(Part):
        blockwise: bool = False
        """Take the opt-in kernels that tile the vocabulary. They still verify token by token."""

    markers = ("sglang/kernels/ops/speculative/dspark/dspark_accept.py",)
    verified = Sglang.verified
    rank = 1

    def __init__(self, source: Source, options: Options) -> None:
        from draftaudit.verifiers.adapters._sglang_dspark import DsparkCode

        super().__init__(source, options)
        self._engine = DsparkCode(source, options)

    def start(self, setup: Setup) -> "Verifier":
        from draftaudit.verifiers.adapters._sglang_dspark import DsparkVerifier

        return DsparkVerifier(self._engine, setup)


ADAPTER = SglangDspark
