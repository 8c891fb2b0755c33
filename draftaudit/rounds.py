"""Defines one round of speculative decoding, in terms that belong to no engine.

B is the number of requests in the batch, K the largest window, V the vocabulary size. Tensors are int64
unless they say otherwise. Row 0 of a request holds its last committed token, at position `start`. Row i holds
draft i, at position `start + i`, and the logits of row i predict the token at `start + i + 1`.
"""

from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, cast

import torch
from torch import Tensor

from draftaudit.cases.sampling import Parameters, in_use

_Columns: Any = cast(Any, namedtuple)(
    "Sampling", Parameters._fields, defaults=[None] * len(Parameters._fields)
)


class Sampling(_Columns):
    """Holds the requests' sampling parameters, as float32 or int64 tensors [B, ...] named as in `Parameters`.

    A field is None when no request of the case sets it, except for `temperature`, where 0 means greedy.
    Each list in a value is a further axis, padded with -1. A mapping is a list of (token, entry) pairs.
    """

    @classmethod
    def of(cls, mix: Sequence[Parameters], device: torch.device | str) -> "Sampling":
        """Build the tensors with one entry for each kind of request."""
        columns = {}
        for name in ("temperature", *in_use(mix)):
            column = _padded([getattr(kind, name) for kind in mix])
            is_float = column.is_floating_point() or isinstance(Parameters._field_defaults[name], float)
            columns[name] = column.to(device, torch.float32 if is_float else torch.int64)
        return cls(**columns)

    def take(self, index: Tensor) -> "Sampling":
        return Sampling(*(None if column is None else column.index_select(0, index) for column in self))


def _padded(value: Any) -> Tensor:
    if not isinstance(value, list | tuple | dict):
        return torch.tensor(value)
    parts = [_padded(item) for item in (value.items() if isinstance(value, dict) else value)]
    filled = [part for part in parts if part.numel()]
    shape = [max(sizes) for sizes in zip(*(part.shape for part in filled), strict=True)]
    dtype = torch.float32 if any(part.is_floating_point() for part in filled) else torch.int64
    table = torch.full((len(parts), *shape), -1, dtype=dtype)
    for index, part in enumerate(parts):
        if part.numel():
            table[index][tuple(slice(size) for size in part.shape)] = part
    return table


class Requests(NamedTuple):
    """Holds the batch as a round finds it. Tensors are [B], except for the transcript."""

    trial: Tensor  # which trial of the chunk; trials i and j share a group if i // group == j // group
    slot: Tensor  # the request's place in per-request state; a finished request's slot is used again
    seed: Tensor
    age: Tensor  # rounds played so far: 0 marks a newcomer to its slot
    generated: Tensor  # tokens committed so far
    start: Tensor  # the position of `last`
    last: Tensor  # the last committed token
    context: Tensor  # the target's state after `last`
    sampling: Sampling
    transcript: Tensor  # [trials, 1 + length + K], shared by the whole chunk

    def history(self) -> Tensor:
        """Return the texts [B, 1 + length + K]: the prompt's token, the committed ones, then junk."""
        return self.transcript[self.trial]


class DraftTree(NamedTuple):
    """Arranges the drafts as a tree of K + 1 nodes.

    Node 0 is the last committed token, and node i is draft i.

    Row i of the target's logits then follows the path to node i, and row i of q is for node i's children.
    Parents come before their children, siblings are tried in order, and live nodes come before dead ones.
    """

    parents: Tensor  # [B, K + 1]: -1 for node 0, and 0 for a dead node
    live: Tensor  # [B, K + 1] bool


class Drafts(NamedTuple):
    """Holds a proposal's block of K drafts."""

    tokens: Tensor  # [B, K]
    logits: Tensor | None  # [B, K, V], raw: q is softmax(logits / temperature). None means q is one-hot.
    confidence: Tensor | None = None  # [B, K] float32: the chance of acceptance, given the earlier drafts'
    tree: DraftTree | None = None  # None is a chain


class Window(NamedTuple):
    """Says how much of each request's block is verified. Tensors are [B], with 0 <= depth <= rows <= K."""

    rows: Tensor  # draft rows sent to the verifier
    depth: Tensor  # how many of them are live; the rest are dead
    cap: Tensor | None = None  # after verification, keep at most this many accepted drafts


class Round(NamedTuple):
    """Holds all that a verifier is given. The verifier must leave these tensors as they are."""

    requests: Requests
    target_logits: Tensor  # [B, K + 1, V], raw, in the case's dtype
    draft_tokens: Tensor  # [B, K]; the first dead row holds -1, and so do the later ones unless it's a hole
    draft_logits: Tensor | None  # as in `Drafts`, in the case's dtype
    window: Window  # of a tree: `depth` is the number of its live drafts
    tree: DraftTree | None = None


class Outcome(NamedTuple):
    """Holds a verifier's answer: the accepted drafts and one more token."""

    tokens: Tensor  # [B, K + 1]; entries from `counts` on are ignored
    counts: Tensor  # [B]


class TreeOutcome(NamedTuple):
    """Holds an `Outcome` and the accepted path, by which an engine keeps or drops its nodes' state."""

    tokens: Tensor
    counts: Tensor
    nodes: Tensor  # [B, K]: the node of each accepted draft


class Logprobs(NamedTuple):
    """Holds the logprobs that a verifier reports for each token of an `Outcome`.

    Unwanted ones are ignored.
    """

    values: Tensor  # [B, K + 1] float
    ranks: Tensor | None = None  # [B, K + 1]: 1 for the likeliest token
    top_ids: Tensor | None = None  # [B, K + 1, longest list]: the likeliest first, or the chosen in order
    top_values: Tensor | None = None  # [B, K + 1, longest list] float


Draw = Callable[[Tensor, int], Tensor]
"""Takes raw logits [B, V] and a step from 0 to K - 1, and samples that draft [B] at the requests'
temperatures, with fresh noise or with the engine's own sampler."""


class Proposal(Protocol):
    """Supplies the drafts of each round.

    It is made afresh for each chunk. A round may be played several times over, and the last time counts, so
    keep state by slot, in such a way that playing a round again overwrites it.
    """

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        """Sample every draft through `draw`, and take any other randomness from `noise`."""


class WindowPolicy(Protocol):
    """Chooses how many drafts to verify. It may keep state by slot, on the same terms as a `Proposal`."""

    def cut(self, requests: Requests, drafts: Drafts) -> Window: ...
