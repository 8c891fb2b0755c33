"""Searches a case for one request, with given drafts, whose first rounds come out wrong most plainly."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor

from draftaudit.checks.probes.study import ForcedUniforms, ImpossibleDraft, SpoiltRow
from draftaudit.drivers.batch import Batch
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.rounds import Drafts, Draw, Requests, Window
from draftaudit.tools.reproduce.outcomes import CountTest, count_test, outcome_law

SEEDS = range(2**30, 2**31)
"""The requests' seeds. They fit any engine's type, and no other argument is likely to equal one."""
_TRIALS, _SLOW_TRIALS, _CANDIDATES = 4096, 512, 8

TokenIds = tuple[int, ...]


class AppliedProbe(NamedTuple):
    """Holds a probe and its place: the row of q that it changes, or the end that it forces uniforms to."""

    name: str | None = None
    place: int = 0


class RecordedRound(NamedTuple):
    """Holds one request's round, as it was played."""

    drafts: TokenIds
    q_logits: Tensor | None  # [K, V]
    rows: int
    depth: int
    contexts: Tensor  # [K + 1]
    tokens: TokenIds
    seed: int

    @property
    def inputs(self) -> tuple:
        return self.drafts, self.rows, self.depth


class Counterexample(NamedTuple):
    """Holds a sequence of rounds whose observed frequency differs from its exact probability."""

    probe: AppliedProbe
    rounds: tuple[RecordedRound, ...]
    expected: float
    test: CountTest

    @property
    def calls(self) -> int:
        return self.test.trials * len(self.rounds)


class _Pinned(NamedTuple):
    """Acts as proposal and window, and replays the recorded drafts for every request."""

    rounds: Sequence[RecordedRound]

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        round, count = self.rounds[int(requests.age[0])], len(requests.age)
        logits = None if round.q_logits is None else round.q_logits.repeat(count, 1, 1)
        return Drafts(torch.tensor(round.drafts).repeat(count, 1), logits)

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        round = self.rounds[int(requests.age[0])]
        return Window(torch.full_like(requests.age, round.rows), torch.full_like(requests.age, round.depth))


def play(
    loaded: LoadedCase,
    probe: AppliedProbe,
    trials: int,
    seed: int,
    pinned: Sequence[RecordedRound] = (),
    watch: Callable[[], AbstractContextManager] = nullcontext,
) -> list[list[RecordedRound]]:
    """Play each trial's first two rounds, or the `pinned` ones, with `watch` around the verifier."""
    chunk = Chunk(0, 0, trials, trials, 2 * seed)
    loop = RoundLoop(loaded, chunk)
    if pinned:
        loop.proposal = loop.window = _Pinned(pinned)
    elif probe.name == "zero-q":
        loop.proposal = ImpossibleDraft(loop.proposal, probe.place, loaded.target.ids)
    elif probe.name in ("nan-row", "empty-row"):
        value = torch.nan if probe.name == "nan-row" else -torch.inf
        loop.proposal = SpoiltRow(loop.proposal, probe.place, value, drawn_from=False)
    batch = Batch(loaded.case, chunk, loaded.target, loop.noise)
    played: list[list[RecordedRound]] = [[] for _ in range(trials)]
    remaining = len(pinned) or (1 if probe.name or loaded.case.seeds == "each-round" else 2)
    with loaded.backend.running(), torch.no_grad():
        while remaining and (requests := batch.admit()):
            requests = requests._replace(seed=requests.seed % len(SEEDS) + SEEDS.start)
            drafted = loop.draft(requests)
            forcing = ForcedUniforms(probe.place > 0) if probe.name == "forced-draws" else nullcontext()
            with forcing, watch():
                committed = loop.settle(drafted)
            window, q = drafted.round.window, drafted.drafts.logits
            columns = requests.trial, drafted.drafts.tokens, window.rows, window.depth, *committed[:2]
            listed = zip(*(column.tolist() for column in (*columns, requests.seed)), strict=True)
            for row, (trial, drafts, rows, depth, tokens, count, own) in enumerate(listed):
                logits, given = None if q is None else q[row], tuple(tokens[:count])
                played[trial].append(
                    RecordedRound(tuple(drafts), logits, rows, depth, drafted.contexts[row], given, own)
                )
            batch.commit(committed)
            remaining -= 1
    # The validator puts valid tokens in the place of a bad answer, and those aren't the engine's.
    return [] if loop.validator.breach else played


def find_counterexamples(
    loaded: LoadedCase, probe: AppliedProbe, seed: int, effort: int
) -> Iterator[Counterexample]:
    """Search one kind of request. Under a probe, or an unknown rule, only a forbidden token counts."""
    traits = RoundLoop(loaded, Chunk(0, 0, 1, 1, 0)).verifier.traits
    rule: str = loaded.case.verifier.rule or traits.rule
    rule = "unknown" if probe.name else loaded.case.method if rule == "ratio" else rule
    usual = _SLOW_TRIALS if traits.slow else _TRIALS
    trials = effort * usual
    for rounds in _worth_replaying(loaded, play(loaded, probe, usual, seed), rule):
        replays = play(loaded, probe, trials, seed + 1, rounds)
        reach = 1.0  # the exact chance that the earlier rounds commit what was recorded
        for number, round in enumerate(rounds if replays else ()):
            chances = _chances(loaded, round, rule)
            counts = Counter(replay[number].tokens for replay in replays if len(replay) > number)
            for tokens in sorted(chances.keys() | counts.keys()):
                if rule == "unknown" and not _is_forbidden(loaded, round, tokens):
                    continue
                expected, observed = reach * chances.get(tokens, 0.0), counts[tokens] / trials
                # The most striking of many shares is likely to be overstated.
                excess = math.copysign(2 * math.sqrt(observed * (1 - observed) / trials), observed - expected)
                is_plain = (observed - expected) ** 2 > 25 * expected * (1 - expected) / trials + 1e-12
                if is_plain and (test := count_test(expected, observed - excess)):
                    yield Counterexample(
                        probe, (*rounds[:number], round._replace(tokens=tokens)), expected, test
                    )
            reach *= chances.get(round.tokens, 0.0)
            replays = [one for one in replays if len(one) > number and one[number].tokens == round.tokens]


def shows_alone(loaded: LoadedCase, example: Counterexample, seed: int) -> bool:
    """Return whether it shows in a batch of one, as in a script. Kernels may depend on a batch's size."""
    trials = (
        play(loaded, example.probe, 1, seed + 2 + n, example.rounds) for n in range(example.test.trials)
    )
    outcomes = [round.tokens for round in example.rounds]
    count = sum([round.tokens for round in rounds] == outcomes for played in trials for rounds in played)
    return not example.test.low <= count <= example.test.high


def _worth_replaying(
    loaded: LoadedCase, played: list[list[RecordedRound]], rule: str
) -> list[list[RecordedRound]]:
    """Return the trials that got a forbidden token, then those whose drafts are the most common."""
    suspects, common, examples = Counter[tuple](), Counter[tuple](), {}
    for rounds in played:
        key = (*(round.inputs for round in rounds), rounds[0].tokens if len(rounds) > 1 else ())
        examples[key] = rounds
        common[key] += rule != "unknown"
        suspects[key] += any(_is_forbidden(loaded, round, round.tokens) for round in rounds)
    chosen = (key for counts in (suspects, common) for key, count in counts.most_common(_CANDIDATES) if count)
    return [examples[key] for key in dict.fromkeys(chosen)]


def target_rows(loaded: LoadedCase, round: RecordedRound) -> Tensor:
    """Return p, as [depth + 1, symbols]."""
    return loaded.target.probabilities[0, round.contexts[: round.depth + 1]]


def draft_rows(loaded: LoadedCase, round: RecordedRound) -> Tensor:
    """Return q, as [depth, symbols]."""
    temperature, drafts = loaded.case.mix[0].temperature, torch.tensor(round.drafts)
    if round.q_logits is None or not temperature:
        return torch.nn.functional.one_hot(drafts, loaded.target.vocabulary).double()[: round.depth]
    return (round.q_logits.double() / temperature).softmax(1)[: round.depth]


def _is_forbidden(loaded: LoadedCase, round: RecordedRound, tokens: TokenIds) -> bool:
    rows = loaded.target.probabilities.numpy()[0]
    return not rows[round.contexts.numpy()[: len(tokens)], list(tokens)].all()


def _chances(loaded: LoadedCase, round: RecordedRound, rule: str) -> dict[TokenIds, float]:
    """Return the exact chance of all that the round may commit, or nothing if the rule is unknown."""
    if rule == "unknown":
        return {}
    drafts = torch.tensor(round.drafts[: round.depth], dtype=torch.int64)
    law = outcome_law(target_rows(loaded, round), draft_rows(loaded, round), drafts, rule)
    return {(*round.drafts[:kept], token): float(law[kept, token]) for kept, token in law.nonzero().tolist()}
