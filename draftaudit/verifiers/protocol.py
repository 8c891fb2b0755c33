"""Defines the interfaces through which draftaudit calls an engine."""

from typing import NamedTuple, Protocol, runtime_checkable

from torch import Tensor

from draftaudit.cases.schema import Case
from draftaudit.rounds import Drafts, Logprobs, Outcome, Requests, Round, TreeOutcome
from draftaudit.verifiers.traits import Setup, Traits


class Verifier(Protocol):
    """Plays rounds through an engine's verifier, with fresh state for one chunk.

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
    """Drafts from a corpus. A verifier does this too if its adapter declares `ngram_drafter`."""

    def draft_tree(self, requests: Requests) -> Drafts:
        """Return the trees that the engine's own drafter makes from `Setup.corpus`.

        Every token is a valid id.
        """


class ReportsLogprobs(Protocol):
    """Reports logprobs.

    A verifier does this too if its adapter declares `raw_logprobs` or `processed_logprobs`.
    """

    def logprobs(self) -> Logprobs:
        """Return the logprobs of the tokens that the last call of `verify` gave."""


class Adapter(Protocol):
    """Holds an engine's code, which is loaded once, and starts a verifier for each chunk."""

    def start(self, setup: Setup) -> Verifier:
        """Return a new verifier, which should be quick.

        Raise `Unsupported`, with the reason, if the engine has no such mode.
        """


class Generated(NamedTuple):
    """Holds whole trials from a running engine, with the evidence that it speculated."""

    tokens: Tensor  # [trials, length]
    drafted: int  # draft tokens that it verified
    accepted: int
    rounds: int | None  # request-rounds, if it tells
    logprobs: Logprobs | None = None  # [trials, length], if the case asks for them


@runtime_checkable
class WholeEngine(Protocol):
    """Gets whole trials from an engine that runs its own rounds, and is judged from outside."""

    def describe(self, case: Case) -> Traits:
        """Return the case's traits.

        Raise `Unsupported`, with the reason, if the engine can't play the case.
        """

    def generate(self, case: Case, seeds: list[int]) -> Generated:
        """Return one trial for each seed, or raise an `AuditError` if any is missing."""
