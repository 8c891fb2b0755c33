"""Tells a worker what transformers' `generate` can be asked for."""

from typing import Any

from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.cases.parts import FixedWindow
from draftaudit.cases.schema import Case
from draftaudit.engines.transformers.loop import TransformersEngine
from draftaudit.errors import Unsupported
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.traits import Traits

_GENERATE = "transformers/generation/utils.py"
_ASKED_FOR_BY = {"mtp": b"use_mtp", "dflash": b"dflash"}
"""The speculators that older releases lack, each with the word by which a caller asks for it."""


class TransformersEngineAdapter(EngineLoopAdapter, TransformersEngine):
    runs_in = f"{__package__}.engine"
    variable_prefix = "TRANSFORMERS_"
    sampling_order = ("repetition_penalty", "temperature", "top_k", "top_p", "min_p")
    supported_features = BASIC | {
        *("greedy", "engine_noise", "unseeded", "sync", "raw_logprobs", "processed_logprobs"),
        *("top_k", "top_p", "min_p", "repetition_penalty", "stop_tokens", "min_tokens", "stop_strings"),
    }
    stand_ins = ("the release's own versions of its dependencies: the installed ones",)
    not_run = (
        "the models' layers, though the toys keep their context in the engine's cache",
        "drafts by early exit, by Gemma 4's assistant, and by a model with another tokenizer",
    )

    def __init__(self, source: Source, options: Any) -> None:
        super().__init__(source, options)
        code = source.as_patched(_GENERATE)
        self.speculators = [name for name in self.speculators if _ASKED_FOR_BY.get(name, b"") in code]

    def describe(self, case: Case) -> Traits:
        traits, speculator = super().describe(case), self.boot_settings(case).speculator
        if speculator == NO_SPECULATOR:
            return traits
        if not isinstance(case.window, FixedWindow):
            raise Unsupported(f"The loop of {self.source.label} is driven only with a fixed window")
        if case.has_q == (speculator in self.without_q):
            needed = "fixed" if case.has_q else "sampled"
            raise Unsupported(f"With the speculator {speculator}, {self.source.label} needs {needed} drafts")
        return traits
