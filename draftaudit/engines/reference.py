"""Adapts draftaudit's own verifier, whose source is in kernels/reference."""

from typing import TYPE_CHECKING, Literal

from draftaudit.cases.fields import Part
from draftaudit.cases.sampling import MASKS
from draftaudit.sources.source import Source
from draftaudit.storage import DATA
from draftaudit.verifiers.base import VERSION_1, BaseAdapter
from draftaudit.verifiers.traits import Setup

if TYPE_CHECKING:
    from draftaudit.verifiers.protocol import Verifier


class Reference(BaseAdapter):
    class Options(Part):
        q: Literal["probabilities", "logits"] = "probabilities"
        """What the q cache holds: float32 probabilities, or raw logits in the case's dtype."""

    supported_features = VERSION_1 | {
        *MASKS,
        "forced_tokens",
        "frequency_penalty",
        "logit_bias",
        "logit_padding",
        "narrow_q",  # its q cache is as wide as the target, and holds zeros for the tokens that q lacks
        "raw_logprobs",
        "processed_logprobs",
        "chosen_logprobs",
        "unseeded",
        "greedy_ties",
        "trees",
        "sampled_siblings",
        "ngram_drafter",
    }
    default_path = DATA / "kernels" / "reference"

    def __init__(self, source: Source, options: Options) -> None:
        super().__init__(source, options)
        self._caller = source.require("caller", "Caller", "setup", "cache_logits")
        source.require("caller", "Caller.draft", "requests", "logits", "step")
        source.require("caller", "Caller.verify", "round")
        source.follow(self._caller)

    @classmethod
    def recognises(cls, source: Source) -> bool:
        return all(source.has(f"{name}.py") for name in ("caller", "kernels", "noise", "sampling"))

    def start(self, setup: Setup) -> "Verifier":
        return self._caller(setup, cache_logits=self.options.q == "logits")
