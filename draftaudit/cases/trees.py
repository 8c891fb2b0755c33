"""Defines how a suite describes a tree of drafts. The window is the number of nodes besides the root."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from draftaudit.cases import limits
from draftaudit.cases.fields import Part, Positive, ProbabilityRows, Some, Token
from draftaudit.cases.parsing.mistakes import Mistake

Siblings = Literal["top", "with-replacement", "without-replacement"]
Depth = Annotated[Positive, Field(le=limits.WINDOW)]


class StaticTreeProposal(Part):
    """Drafts a tree of the same shape in every round, filled level by level until the window is full."""

    kind: Literal["tree"]
    rows: ProbabilityRows
    """The drafter's q: one row per previous token, or one row for all."""
    branching: Some[Depth]
    """How many children each node has, level by level."""
    siblings: Siblings = "top"
    """The likeliest tokens, and the verifier gets no q. Or samples of q."""
    fault: Literal["top-not-sampled", "pruned-by-score"] | None = None
    """Break sampled siblings on purpose, as a negative control."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.fault and self.siblings == "top":
            raise Mistake(
                "this is a fault of sampled siblings. Add `siblings: without-replacement`.", "fault"
            )
        choices = min(sum(chance > 0 for chance in row) for row in self.rows)
        if self.siblings != "with-replacement" and max(self.branching) > choices:
            raise Mistake(
                f"a row of q has only {choices} tokens to choose from. Give that or fewer.", "branching"
            )
        return self


class BeamProposal(Part):
    """Drafts a tree as EAGLE-2 does: by a beam search, keeping the nodes whose paths are likeliest."""

    kind: Literal["beam"]
    rows: ProbabilityRows
    width: Depth
    """How many nodes of a level are expanded, and how many children each gets."""
    depth: Depth


class NgramProposal(Part):
    """Drafts a trie of what follows the last token in some texts. The commonest continuations come first."""

    kind: Literal["ngram"]
    corpus: Annotated[tuple[tuple[Token, ...], ...], Field(min_length=1)]
    depth: Depth = 3
    padding: Literal["dead", "token-0"] = "dead"
    """What fills the nodes that the trie leaves over: nothing, or children of the root that hold id 0."""
    noise: Literal["fresh", "engine"] = "fresh"
    """With `engine`, the engine's own n-gram drafter reads the corpus, and pads as it likes."""


TreeProposal = StaticTreeProposal | BeamProposal | NgramProposal
