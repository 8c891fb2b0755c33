"""Cuts a case's trials into chunks. Nothing here depends on the number of workers."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from draftaudit.cases.parts import TableProposal
from draftaudit.cases.schema import Case


class Chunk(NamedTuple):
    number: int
    first: int  # the number of its first trial in the case
    trials: int
    batch: int
    seed: int
    always_scored: bool = False

    @property
    def scored(self) -> bool:
        """Whether each round is compared with the oracle, which costs more than the verifier itself.

        That is chunks 0, 4, 16, 64 and so on: all of a short run, and a share that fades in a long one.
        """
        if self.always_scored:
            return True
        return self.number == 0 or (self.number > 1 and self.number == 4 ** (self.number.bit_length() // 2))


@dataclass(frozen=True)
class ChunkPlan:
    trials: int  # at most, if the case may stop early
    size: int  # of every chunk but the last
    batch: int
    seed: int
    all_scored: bool = False  # for a verifier that costs far more than the oracle

    @property
    def chunks(self) -> int:
        return -(-self.trials // self.size)

    def chunk(self, number: int) -> Chunk:
        first = number * self.size
        # torch's CPU generator keeps only the low 32 bits of a seed, so hashed seeds would collide in a long
        # run. A chunk uses two: its own, and the next for torch's global generator.
        trials = min(self.size, self.trials - first)
        return Chunk(number, first, trials, self.batch, self.seed + 2 * number, self.all_scored)


def seed_for(run_seed: int, *labels: str) -> int:
    digest = hashlib.sha256(ascii((run_seed, *labels)).encode()).digest()
    return int.from_bytes(digest[:8]) >> 2


def strata(case: Case) -> int:
    """Return the number of strata. Trials are alike, and independent, when they are equal modulo this."""
    return math.lcm(len(case.mix), case.group)


def plan_chunks(
    case: Case, seed: int, *, limit: int | None = None, gpu_bytes: int | None = None
) -> ChunkPlan:
    """Plan chunks that take a fraction of a second and fit in memory.

    `limit` caps their trials, for a slow verifier.
    """
    rows = case.window.max + 1
    logits = rows * (case.vocabulary_size + case.q_padding + 64)  # a row has a cost, however narrow
    transcript = case.length + rows
    if gpu_bytes is None:
        batch = min(2**14, 2**23 // logits)
        size = min(2**16, 2**27 // (min(case.length, 64) * logits), 2**22 // transcript)
    else:
        # In logits, of which a round makes several copies. From 32 GB on, all GPUs cut the same chunks.
        room = min(2**29, 1 << (gpu_bytes // 64).bit_length() - 1)
        batch = min(2**19 if isinstance(case.proposal, TableProposal) else 2**17, room // logits)
        size = min(max(batch, 32 * batch // case.length), room // (4 * transcript))
    size = min(size, limit or size)
    if case.batch:
        batch = case.batch
        size = max(batch, min(size, 2**10 * batch // case.length))
    size = _rounded_up(size, 2 * strata(case))
    trials = case.max_trials if case.trials == "auto" else case.trials
    return ChunkPlan(trials, size, _rounded_up(min(batch, size), case.group), seed)


def in_steps(plan: ChunkPlan, case: Case, trials: int) -> ChunkPlan:
    """Return the plan with chunks of about so many trials, which still use each slot twice."""
    size = _rounded_up(max(trials, 2 * (case.batch or 0)), 2 * strata(case))
    if size >= plan.size:
        return plan
    return replace(plan, size=size, batch=_rounded_up(min(plan.batch, size // 2), case.group))


def _rounded_up(number: int, unit: int) -> int:
    return max(1, -(-number // unit)) * unit
