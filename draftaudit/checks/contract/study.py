"""Plays a few rounds with extra checks, for the parts of the contract that a single answer doesn't show."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor

from draftaudit.backends.poison import zeros_for_poison
from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.drivers.batch import Committed, differing, random_seeds
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop, seed_global_generator
from draftaudit.drivers.tally import Breach
from draftaudit.drivers.variants import shortened
from draftaudit.rounds import DraftTree, Outcome, Requests, Round, Sampling, Window
from draftaudit.verifiers.shared import left_alone

Batched = TypeVar("Batched", Round, Outcome)

_REARRANGEMENTS = {
    "repeated": "when the call was repeated",
    "shuffled": "when the batch was shuffled",
    "halved": "when other requests left the batch",
    "others-reseeded": "when other requests had other seeds",
}
_TELLING = 2
"""So many of a keyed verifier's answers must change. Another batch size may get another kernel, whose
rounding can tip a single request."""
_BEYOND_CHANCE = 30
"""So many of an unkeyed verifier's answers must change, while none does in a control. Fresh random numbers
change the control at least as often, so that happens by chance once in 2 ** 30 times."""


def inspect(loaded: LoadedCase, chunk: Chunk, rearranging: bool = True) -> Finding:
    """Return the first breach in a small chunk. With `rearranging`, each round is also replayed."""
    inspection = _Inspection(RoundLoop(loaded.with_case(shortened(loaded.case)), chunk, careful=True))
    with loaded.backend.watching_races():
        tally, _ = inspection.loop.play(inspection.replaying_step if rearranging else inspection.step)
    breach = tally.breach or next(inspection.breaches(), None)
    return breached(breach) if breach else Finding(status="pass")


class _Inspection:
    def __init__(self, loop: RoundLoop) -> None:
        self.loop = loop
        self._keyed = loop.verifier.traits.keyed
        self._changed: Counter[str] = Counter()
        """For each kind of replay, how many requests got another answer."""

    def step(self, requests: Requests) -> Committed:
        drafted = self.loop.draft(requests)
        self._verify(drafted.round)
        return self.loop.settle(drafted)

    def replaying_step(self, requests: Requests) -> Committed:
        drafted = self.loop.draft(requests)
        (self._replay_keyed if self._keyed else self._replay_unkeyed)(drafted.round)
        return self.loop.settle(drafted)

    def breaches(self) -> Iterator[Breach]:
        changed = self._changed
        if self._keyed:
            for name, when in _REARRANGEMENTS.items():
                if changed[name] >= _TELLING:
                    reason = f"{changed[name]} requests got other tokens for the same seed and inputs {when}"
                    code = "contract.unrepeatable" if name == "repeated" else "contract.batch-dependence"
                    yield Breach(0, reason, code=code, facts=(("change", name),))
        elif changed["shuffled"] >= _BEYOND_CHANCE and not changed["repeated"] + changed["reseeded"]:
            yield Breach(
                0,
                "the verifier draws the same random numbers in every call: a repeated call gave the same "
                f"answers, although {changed['shuffled']} changed when the batch was shuffled",
                code="contract.stuck-generator",
            )
        if changed["zeroed"] >= (_TELLING if self._keyed else _BEYOND_CHANCE) and not changed["rewound"]:
            yield Breach(
                0,
                f"{changed['zeroed']} requests got another answer when memory from `torch.empty` or its like "
                "held other values, so the verifier reads memory that it hasn't written",
                code="contract.unwritten-memory",
            )

    def _replay_keyed(self, round: Round) -> None:
        answer = self._verify(round)
        for name, (other, kept) in _rearranged(round, self.loop.noise).items():
            self._compare(name, answer, other, kept)
        with zeros_for_poison():
            self._compare("zeroed", answer, round)

    def _replay_unkeyed(self, round: Round) -> None:
        """Replay with the global generators rewound, and then with them running on."""
        changed, noise = self._changed, self.loop.noise
        seed = int(random_seeds(1, noise)) % 2**63

        def rewind() -> None:
            seed_global_generator(seed, self.loop.loaded.device)

        rewind()
        answer = self._verify(round)
        if not changed["rewound"]:
            rewind()
            self._compare("rewound", answer, round)
            rewind()
            with zeros_for_poison():
                self._compare("zeroed", answer, round)
        if not changed["repeated"] + changed["reseeded"]:
            seeds = random_seeds(len(round.draft_tokens), noise)
            self._compare("repeated", answer, round)
            self._compare("reseeded", answer, round._replace(requests=round.requests._replace(seed=seeds)))
        if not changed["repeated"] + changed["reseeded"]:
            self._compare("shuffled", answer, *_rearranged(round, noise)["shuffled"])

    def _compare(self, name: str, answer: Outcome, round: Round, kept: Tensor | None = None) -> None:
        """Count the answers that differ in `round`, which has all the requests or begins with `kept`."""
        again = self._verify(round)
        if kept is not None:
            answer, again = take(answer, kept), take(again, torch.arange(len(kept), device=kept.device))
        self._changed[name] += int(differing(answer, again).sum())

    def _verify(self, round: Round) -> Outcome:
        """Verify the round, and require that its tensors are left as they were."""
        tensors = round.requests._asdict() | round.requests.sampling._asdict() | round.window._asdict()
        tensors |= round._asdict() | (round.tree._asdict() if round.tree else {})
        with left_alone(self.loop.setup, tensors):
            return Outcome(*(tensor.clone() for tensor in self.loop.verifier.verify(round)[:2]))


def _rearranged(round: Round, noise: torch.Generator) -> dict[str, tuple[Round, Tensor]]:
    """Return other batches. Each begins with unchanged requests, and comes with their indices in `round`."""
    count = len(round.draft_tokens)
    order = torch.randperm(count, generator=noise, device=noise.device)
    half = order[: (count + 1) // 2]
    shuffled = take(round, order)
    seeds = torch.cat([round.requests.seed[half], random_seeds(count - len(half), noise)])
    reseeded = shuffled._replace(requests=shuffled.requests._replace(seed=seeds))
    return {
        "repeated": (round, order.sort().values),
        "shuffled": (shuffled, order),
        "halved": (take(round, half), half),
        "others-reseeded": (reseeded, half),
    }


def take(batched: Batched, index: Tensor) -> Batched:
    """Return the requests of a batch that `index` names."""

    def part(name: str, value: Any) -> Any:
        if isinstance(value, Round | Requests | Sampling | Window | DraftTree | Outcome):
            return type(value)(*map(part, value._fields, value))
        return value if value is None or name == "transcript" else value[index]

    return part("", batched)
