"""Declares the adapters for SGLang: its EAGLE, NGRAM and DFLASH verifiers, and DSpark's accept path."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.fields import Number, Part
from draftaudit.cases.schema import Case
from draftaudit.engines.sglang.layout import CHAINS, DSPARK, DSPARK_WORKER, EAGLE_WORKERS, VERIFY_INPUT
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.standins import path_of

_LOOP = "sglang-engine"
Threshold = Annotated[Number, Field(ge=0, le=1)]


class Sglang(BaseAdapter):
    class Options(Part):
        sampler: Literal["chain", "tree", "target-only", "dflash"] | None = None
        """Chooses the kernel that verifies: rejection sampling against q; the CUDA tree verifier, which
        ignores q; its Triton port for AMD; or the CUDA one as DFLASH calls it.

        With none named, a case that a default server meets runs as it does there, with the tree verifier and
        unseeded coins. Drafts with a q and block verification exist only with the chain sampler.
        """
        deterministic: bool | None = None
        """Key coins and draft noise by the request's seed. By default, in every other case, if offered."""
        threshold_single: Threshold = 1.0
        threshold_acc: Threshold = 1.0
        """The tree verifier's thresholds. Below 1 it is lossy by design."""

        @model_validator(mode="after")
        def _thresholds_are_read(self) -> Self:
            if self.sampler in (None, "chain") and min(self.threshold_single, self.threshold_acc) < 1:
                raise ValueError("the chain sampler has no thresholds. Add `sampler: tree`")
            return self

    markers = tuple(map(path_of, (*CHAINS, VERIFY_INPUT, EAGLE_WORKERS[0])))
    verified = ("sglang==0.5.20", "sglang==0.5.23", "sglang==1.0.1")
    title = "the verifier of EAGLE, NGRAM and DFLASH"
    terms = {"n-gram drafts": "NGRAM", "sampled drafts": "rejection sampling", "min_tokens": "min_new_tokens"}
    launched_by = f"{__name__}.launch:read_launch"
    oldest = "sglang==0.5.12"
    variants = {
        "unseeded": {"sampler": "chain", "deterministic": False},
        "deterministic": {"sampler": "tree", "deterministic": True},
        "dflash": {"sampler": "dflash"},
    }
    implemented_by = f"{__name__}.eagle:EagleAdapter"

    @classmethod
    def fallback(cls, case: Case) -> tuple[str, EngineSpec] | None:
        """Choose the speculator for the case's sampler. A server runs the chain sampler only with a q."""
        options = cls.Options.model_validate(case.verifier.options)
        if options.sampler == "target-only" or (
            options.sampler and (options.sampler == "chain") != case.has_q
        ):
            return None
        thresholds = options.model_dump(include={"threshold_single", "threshold_acc"}, exclude_defaults=True)
        settings = {f"speculative_accept_{name}": value for name, value in thresholds.items()}
        if options.deterministic:
            settings["enable_deterministic_inference"] = True
        return _LOOP, EngineSpec(
            speculator="dflash" if options.sampler == "dflash" else "eagle", settings=settings
        )


class SglangDspark(BaseAdapter):
    class Options(Part):
        blockwise: bool = False
        """Take the opt-in kernels that tile the vocabulary. They still verify token by token."""

    markers = tuple(map(path_of, (DSPARK, DSPARK_WORKER)))
    verified = Sglang.verified
    title = "DSPARK's verifier"
    oldest = "sglang==0.5.16"
    rank = 1
    implemented_by = f"{__name__}.dspark:DsparkAdapter"

    @classmethod
    def fallback(cls, case: Case) -> tuple[str, EngineSpec] | None:
        return None if case.verifier.options.get("blockwise") else (_LOOP, EngineSpec(speculator="dspark"))
