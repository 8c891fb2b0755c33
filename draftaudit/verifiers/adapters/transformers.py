"""The adapter for `_speculative_sampling`, the verifier of transformers' assisted generation."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from draftaudit.cases.fields import Number, Part
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier


class Transformers(BaseAdapter):
    class Options(Part):
        ensemble_weight: Annotated[Number, Field(gt=0, lt=1)] | None = None
        """The engine's `assistant_ensemble_weight`, which is lossy by design."""

    markers = ("transformers/generation/utils.py",)
    verified = ("transformers==5.27.1",)

    def __init__(self, source: Source, options: Options) -> None:
        from draftaudit.verifiers.adapters._transformers import TransformersCode

        super().__init__(source, options)
        self._engine = TransformersCode(source, options)

    def start(self, setup: Setup) -> "Verifier":
        from draftaudit.verifiers.adapters._transformers import TransformersVerifier

        return TransformersVerifier(self._engine, setup)


ADAPTER = Transformers
