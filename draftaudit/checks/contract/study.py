"""Plays a few rounds with extra checks, for the parts of the contract that a single answer doesn't show."""

from typing import Any, TypeVar

import torch
from torch import Tensor

from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.drivers.batch import Committed, differing, random_seeds
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.tally import Breach
from draftaudit.drivers.variants import shortened
from draftaudit.rounds import DraftTree, Outcome, Requests, Round, Sampling, Window
from draftaudit.verifiers.shared import left_alone

Batched = TypeVar("Batched", Round, Outcome)

# An engine may pick another kernel for another batch size, and rounding can then tip a single request.
_TELLING = 2


def inspect(loaded: LoadedCase, chunk: Chunk, rearranging: bool = True) -> Finding:
    """The first breach in a small chunk: of bounds, of the inputs, or of independence from the batch."""
    loop = RoundLoop(loaded.with_case(shortened(loaded.case)), chunk, careful=True)
    changes: dict[str, int] = {}

    def verify(round: Round) -> Outcome:
        tensors = round.requests._asdict() | round.requests.sampling._asdict() | round.window._asdict()
        with left_alone(loop.setup, tensors | round._asdict() | (round.tree._asdict() if round.tree else {})):
            return Outcome(*(tensor.clone() for tensor in loop.verifier.verify(round)[:2]))

    def step(requests: Requests) -> Committed:
        drafted = loop.draft(requests)
        answer = verify(drafted.round)
        if rearranging and loop.verifier.traits.keyed:
            for change, (round, kept) in _rearranged(drafted.round, loop.noise).items():
                again = take(verify(round), torch.arange(len(kept), device=kept.device))
                changes[change] = changes.get(change, 0) + int(differing(take(answer, kept), again).sum())
        return loop.settle(drafted)

    tally, _ = loop.play(step)
    telling = (
        Breach(0, f"{count} requests got another answer to the same inputs {change}")
        for change, count in changes.items()
        if count >= _TELLING
    )
    breach = tally.breach or next(telling, None)
    return breached(breach) if breach else Finding(status="pass")


def _rearranged(round: Round, noise: torch.Generator) -> dict[str, tuple[Round, Tensor]]:
    """Other batches, each with the indices in `round` of the unchanged requests that it starts with."""
    count = len(round.draft_tokens)
    order = torch.randperm(count, generator=noise, device=noise.device)
    half = order[: (count + 1) // 2]
    shuffled = take(round, order)
    seeds = torch.cat([round.requests.seed[half], random_seeds(count - len(half), noise)])
    reseeded = shuffled._replace(requests=shuffled.requests._replace(seed=seeds))
    return {
        "when the call was repeated": (round, order.sort().values),
        "when the batch was shuffled": (shuffled, order),
        "when other requests left the batch": (take(round, half), half),
        "when other requests had other seeds": (reseeded, half),
    }


def take(batched: Batched, index: Tensor) -> Batched:
    """Those requests of a batch."""

    def part(name: str, value: Any) -> Any:
        if isinstance(value, Round | Requests | Sampling | Window | DraftTree | Outcome):
            return type(value)(*map(part, value._fields, value))
        return value if value is None or name == "transcript" else value[index]

    return part("", batched)
