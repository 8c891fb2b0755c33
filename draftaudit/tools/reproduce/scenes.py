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
"""They fit any engine's type, and no other argument is likely to equal one."""
_TRIALS, _SLOW_TRIALS, _SCENES = 4096, 512, 8

TokenIds = tuple[int, ...]


class Twist(NamedTuple):
    """What a probe changes: a row of q, or torch's uniforms, which go to this end of their range."""

    probe: str | None = None
    place: int = 0


class Beat(NamedTuple):
    """One request's round, as it was played."""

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


class Scene(NamedTuple):
    """An event: that each round, given its drafts, commits just the tokens of its beat."""

    twist: Twist
    beats: tuple[Beat, ...]
    expected: float
    test: CountTest

    @property
    def calls(self) -> int:
        return self.test.trials * len(self.beats)


class _Pinned(NamedTuple):
    """A proposal and a window that give every request the drafts of the beat for its age."""

    beats: Sequence[Beat]

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        beat, count = self.beats[int(requests.age[0])], len(requests.age)
        logits = None if beat.q_logits is None else beat.q_logits.repeat(count, 1, 1)
        return Drafts(torch.tensor(beat.drafts).repeat(count, 1), logits)

    def cut(self, requests: Requests, drafts: Drafts) -> Window:
        beat = self.beats[int(requests.age[0])]
        return Window(torch.full_like(requests.age, beat.rows), torch.full_like(requests.age, beat.depth))


def play(
    loaded: LoadedCase,
    twist: Twist,
    trials: int,
    seed: int,
    pinned: Sequence[Beat] = (),
    watch: Callable[[], AbstractContextManager] = nullcontext,
) -> list[list[Beat]]:
    """Each trial's first two rounds, or the `pinned` ones, in one batch. `watch` is around the verifier."""
    chunk = Chunk(0, 0, trials, trials, 2 * seed)
    loop = RoundLoop(loaded, chunk)
    if pinned:
        loop.proposal = loop.window = _Pinned(pinned)
    elif twist.probe == "zero-q":
        loop.proposal = ImpossibleDraft(loop.proposal, twist.place, loaded.target.ids)
    elif twist.probe in ("nan-row", "empty-row"):
        value = torch.nan if twist.probe == "nan-row" else -torch.inf
        loop.proposal = SpoiltRow(loop.proposal, twist.place, value, drawn_from=False)
    batch = Batch(loaded.case, chunk, loaded.target, loop.noise)
    played: list[list[Beat]] = [[] for _ in range(trials)]
    rounds = len(pinned) or (1 if twist.probe or loaded.case.seeds == "each-round" else 2)
    with loaded.backend.running(), torch.no_grad():
        while rounds and (requests := batch.admit()):
            requests = requests._replace(seed=requests.seed % len(SEEDS) + SEEDS.start)
            drafted = loop.draft(requests)
            forcing = ForcedUniforms(twist.place > 0) if twist.probe == "forced-draws" else nullcontext()
            with forcing, watch():
                committed = loop.settle(drafted)
            window, q = drafted.round.window, drafted.drafts.logits
            columns = requests.trial, drafted.drafts.tokens, window.rows, window.depth, *committed[:2]
            listed = zip(*(column.tolist() for column in (*columns, requests.seed)), strict=True)
            for row, (trial, drafts, rows, depth, tokens, count, own) in enumerate(listed):
                logits, given = None if q is None else q[row], tuple(tokens[:count])
                played[trial].append(
                    Beat(tuple(drafts), logits, rows, depth, drafted.contexts[row], given, own)
                )
            batch.commit(committed)
            rounds -= 1
    # The validator puts valid tokens in the place of a bad answer, and those aren't the engine's.
    return [] if loop.validator.breach else played


def find_scenes(loaded: LoadedCase, twist: Twist, seed: int, effort: int) -> Iterator[Scene]:
    """For one kind of request. Under a probe, or an unknown rule, only a forbidden token counts."""
    traits = RoundLoop(loaded, Chunk(0, 0, 1, 1, 0)).verifier.traits
    rule: str = loaded.case.verifier.rule or traits.rule
    rule = "unknown" if twist.probe else loaded.case.method if rule == "ratio" else rule
    usual = _SLOW_TRIALS if traits.slow else _TRIALS
    trials = effort * usual
    for beats in _worth_replaying(loaded, play(loaded, twist, usual, seed), rule):
        replays = play(loaded, twist, trials, seed + 1, beats)
        reach = 1.0  # the exact chance that the earlier rounds commit what their beats did
        for number, beat in enumerate(beats if replays else ()):
            chances = _chances(loaded, beat, rule)
            counts = Counter(replay[number].tokens for replay in replays if len(replay) > number)
            for tokens in sorted(chances.keys() | counts.keys()):
                if rule == "unknown" and not _is_forbidden(loaded, beat, tokens):
                    continue
                expected, observed = reach * chances.get(tokens, 0.0), counts[tokens] / trials
                # The most striking of many shares is likely to be overstated.
                excess = math.copysign(2 * math.sqrt(observed * (1 - observed) / trials), observed - expected)
                is_plain = (observed - expected) ** 2 > 25 * expected * (1 - expected) / trials + 1e-12
                if is_plain and (test := count_test(expected, observed - excess)):
                    yield Scene(twist, (*beats[:number], beat._replace(tokens=tokens)), expected, test)
            reach *= chances.get(beat.tokens, 0.0)
            replays = [one for one in replays if len(one) > number and one[number].tokens == beat.tokens]


def shows_alone(loaded: LoadedCase, scene: Scene, seed: int) -> bool:
    """In a batch of one request, as in a script. An engine may choose its kernels by the size of a batch."""
    trials = (play(loaded, scene.twist, 1, seed + 2 + n, scene.beats) for n in range(scene.test.trials))
    outcomes = [beat.tokens for beat in scene.beats]
    count = sum([beat.tokens for beat in beats] == outcomes for played in trials for beats in played)
    return not scene.test.low <= count <= scene.test.high


def _worth_replaying(loaded: LoadedCase, played: list[list[Beat]], rule: str) -> list[list[Beat]]:
    """Trials that got a forbidden token, then those whose drafts are the most common."""
    suspects, common, examples = Counter[tuple](), Counter[tuple](), {}
    for beats in played:
        key = (*(beat.inputs for beat in beats), beats[0].tokens if len(beats) > 1 else ())
        examples[key] = beats
        common[key] += rule != "unknown"
        suspects[key] += any(_is_forbidden(loaded, beat, beat.tokens) for beat in beats)
    chosen = (key for counts in (suspects, common) for key, count in counts.most_common(_SCENES) if count)
    return [examples[key] for key in dict.fromkeys(chosen)]


def target_rows(loaded: LoadedCase, beat: Beat) -> Tensor:
    """[depth + 1, symbols]: p."""
    return loaded.target.probabilities[0, beat.contexts[: beat.depth + 1]]


def draft_rows(loaded: LoadedCase, beat: Beat) -> Tensor:
    """[depth, symbols]: q."""
    temperature, drafts = loaded.case.mix[0].temperature, torch.tensor(beat.drafts)
    if beat.q_logits is None or not temperature:
        return torch.nn.functional.one_hot(drafts, loaded.target.vocabulary).double()[: beat.depth]
    return (beat.q_logits.double() / temperature).softmax(1)[: beat.depth]


def _is_forbidden(loaded: LoadedCase, beat: Beat, tokens: TokenIds) -> bool:
    rows = loaded.target.probabilities.numpy()[0]
    return not rows[beat.contexts.numpy()[: len(tokens)], list(tokens)].all()


def _chances(loaded: LoadedCase, beat: Beat, rule: str) -> dict[TokenIds, float]:
    """Of all that the round may commit. Empty if the rule is unknown."""
    if rule == "unknown":
        return {}
    drafts = torch.tensor(beat.drafts[: beat.depth], dtype=torch.int64)
    law = outcome_law(target_rows(loaded, beat), draft_rows(loaded, beat), drafts, rule)
    return {(*beat.drafts[:kept], token): float(law[kept, token]) for kept, token in law.nonzero().tolist()}
