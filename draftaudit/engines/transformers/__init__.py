"""Declares the adapters for transformers' assisted generation: its verifier alone, and the whole of it."""

from typing import Annotated

from pydantic import Field

from draftaudit.cases.fields import Number, Part
from draftaudit.verifiers.base import FROM_OUTSIDE, BaseAdapter


class Transformers(BaseAdapter):
    class Options(Part):
        ensemble_weight: Annotated[Number, Field(gt=0, lt=1)] | None = None
        """The engine's `assistant_ensemble_weight`, which is lossy by design."""

    markers = ("transformers/generation/utils.py",)
    verified = ("transformers==5.27.1",)
    implemented_by = f"{__name__}.sampling:SpeculativeSampling"


class TransformersGenerate(BaseAdapter):
    """Runs the whole of the installed release's assisted generation, which is judged from outside."""

    class Options(Transformers.Options):
        pass

    takes = "nothing"
    driver = FROM_OUTSIDE
    implemented_by = f"{__name__}.generation:AssistedGeneration"
