"""The seam between the round loop and an engine."""

from typing import NamedTuple, Protocol, runtime_checkable

from torch import Tensor

from draftaudit.cases.schema import Case
from draftaudit.rounds import Drafts, Logprobs, Outcome, Requests, Round, TreeOutcome
from draftaudit.verifiers.traits import Setup, Traits


class Verifier(Protocol):
    """An engine's verifier, with fresh state for one chunk.

    A round may be played several times over, and with any subset of its requests in any order, so state such
    as a q cache is kept by slot.
    """

    traits: Traits

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        """Sample draft `step` (from 0) [B] from raw logits [B, V], with the engine's own sampler and keys.

        Only a verifier whose adapter declares `engine_noise` needs it.
        """

    def verify(self, round: Round) -> Outcome | TreeOutcome: ...


class DraftsFromCorpus(Protocol):
    """What a verifier adds if its adapter declares `ngram_drafter`."""

    def draft_tree(self, requests: Requests) -> Drafts:
        """The trees that the engine's own drafter makes from `Setup.corpus`. Every token is a valid id."""


class ReportsLogprobs(Protocol):
    """What a verifier adds if its adapter declares `raw_logprobs` or `processed_logprobs`."""

    def logprobs(self) -> Logprobs:
        """Those of the last call of `verify`."""


class Adapter(Protocol):
    """An engine's code, loaded once."""

    def start(self, setup: Setup) -> Verifier:
        """Cheap. Raises `Unsupported`, with the reason, if the engine has no such mode."""


class Generated(NamedTuple):
    """Whole trials from a running engine, with its evidence that it speculated."""

    tokens: Tensor  # [trials, length]
    drafted: int  # draft tokens that it verified
    accepted: int
    rounds: int | None  # request-rounds, if it tells


@runtime_checkable
class WholeEngine(Protocol):
    """An adapter for an engine that runs its own rounds, and is judged from outside."""

    def describe(self, case: Case) -> Traits:
        """Raises `Unsupported`, with the reason, if the engine can't be asked for this case."""

    def generate(self, case: Case, seeds: list[int]) -> Generated:
        """One trial for each seed. Anything short of that raises an `AuditError`."""
