"""Defines a scenario, and the reference that its replies are compared with."""

from collections.abc import Sequence, Set
from typing import NamedTuple, Protocol

import numpy as np

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.schema import Case, LogprobsMode
from draftaudit.loop.messages import EngineRequest
from draftaudit.loop.toy import ToyTables

WRONG_ROW = "wrong-logprobs"


class Scenario(NamedTuple):
    """Holds all that decides one run of an engine's loop."""

    case: Case
    """It gives the engine's settings, and the kind of logprobs that requests get if they ask for any."""
    requests: Sequence[EngineRequest]
    seed: int
    """The seed of the engine's global generators."""
    has_twin: bool = False
    """Whether it is served without CUDA graphs too, which must change nothing."""

    @property
    def engine(self) -> EngineSpec:
        return self.case.engine or EngineSpec()


class Wrong(NamedTuple):
    """Describes something that an engine should never have done."""

    code: str
    reason: str
    request: int | None = None
    """The request that it happened to, if that is known."""

    @property
    def kind(self) -> str:
        """The failure's code, but one for all the ways in which a wrong row shows."""
        return self.code.replace("wrong-token", WRONG_ROW)


class Reference(Protocol):
    """Knows the target: which prompts it takes, and its logits after any text."""

    name: str
    """The check's name, which begins the codes of wrong tokens and logprobs."""
    tokens: int
    """The target gives the ids below this."""
    listed: int
    """How many of the likeliest tokens' logprobs a request asks for."""
    mode: LogprobsMode
    """The kind of logprobs that show the most."""
    tolerance: float
    """How far rounding can move a logprob."""
    block: int
    """The tokens in a block of the KV cache. Prompts often end near a block's edge."""
    longest_reply: int
    unfit: Set[str]
    """The features that requests must not have."""
    tables: ToyTables | None

    def prompt(self, rng: np.random.Generator, beginning: Sequence[int], length: int) -> list[int]:
        """Return a prompt of this length, which begins with as much of `beginning` as it can."""

    def follow_up(self, rng: np.random.Generator, length: int) -> list[int]:
        """Return a text of this length, or slightly more, that may follow any prompt and its reply."""

    def logits(self, prompt: Sequence[int], tokens: Sequence[int]) -> np.ndarray:
        """Return the raw logits [len(tokens), self.tokens] from which each token of a reply was drawn."""

    def stray(self, token: int, place: int) -> Wrong:
        """Describe a token that isn't one of the target's, at this place of a reply."""
