"""The adapter for SGLang's EAGLE verifier, entered at `eagle_sample`."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from draftaudit.cases.fields import Number, Part
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier

Threshold = Annotated[Number, Field(gt=0, le=1)]


class Sglang(BaseAdapter):
    class Options(Part):
        deterministic: bool | None = None
        """Key coins and draft noise by the request's seed. By default, wherever the engine offers it."""
        sampler: Literal["chain", "target-only"] = "chain"
        """Rejection sampling against q, or the Triton port of the tree verifier, which ignores q."""
        threshold_single: Threshold = 1.0
        threshold_acc: Threshold = 1.0
        """The tree verifier's thresholds. Below 1 it is lossy by design."""

        @model_validator(mode="after")
        def _thresholds_are_read(self) -> Self:
            if self.sampler == "chain" and min(self.threshold_single, self.threshold_acc) < 1:
                raise ValueError("the chain sampler has no thresholds. Add `sampler: target-only`")
            return self

    markers = ("sglang/kernels/ops/speculative/reject_sampling.py",)
    verified = ("sglang==0.5.20", "sglang==0.5.23", "sglang==1.0.1")
    variants = {"unseeded": {"deterministic": False}}

    def __init__(self, source: Source, options: Options) -> None:
        from draftaudit.verifiers.adapters._sglang import EagleCode

        super().__init__(source, options)
        self._engine = EagleCode(source, options)

    def start(self, setup: Setup) -> "Verifier":
        from draftaudit.verifiers.adapters._sglang import EagleVerifier

        return EagleVerifier(self._engine, setup)


ADAPTER = Sglang
