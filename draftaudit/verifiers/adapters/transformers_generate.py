"""The adapter for the whole of transformers' assisted generation, as installed, judged from outside."""

import importlib.util
from typing import TYPE_CHECKING

from draftaudit.cases.schema import Case
from draftaudit.errors import SourceError
from draftaudit.sources.source import Source
from draftaudit.verifiers.adapters.transformers import Transformers
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.traits import Traits

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Generated


class TransformersGenerate(BaseAdapter):
    class Options(Transformers.Options):
        pass

    takes = "nothing"

    def __init__(self, source: Source, options: Options) -> None:
        if not importlib.util.find_spec("transformers"):
            raise SourceError("transformers isn't installed: pip install 'draftaudit[transformers]'")
        from draftaudit.verifiers.adapters._transformers_generate import AssistedGeneration

        super().__init__(source, options)
        self._engine = AssistedGeneration(options.ensemble_weight)

    def describe(self, case: Case) -> Traits:
        return self._engine.describe(case)

    def generate(self, case: Case, seeds: list[int]) -> "Generated":
        return self._engine.generate(case, seeds)


ADAPTER = TransformersGenerate
