"""Runs the round loop (draft, cut to the window, verify, commit) for every proposal, engine and device."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, cast

import numpy
import torch
from torch import Tensor

from draftaudit.backends.gpu_objects import DEFAULT_GENERATOR
from draftaudit.backends.swallowed import despite_except
from draftaudit.drivers.batch import Batch, Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.tally import Tally
from draftaudit.drivers.validator import OutcomeValidator
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Drafts, Draw, Requests, Round
from draftaudit.toy.target import rows_of
from draftaudit.verifiers.protocol import DraftsFromCorpus


class DraftedRound(NamedTuple):
    """Holds a round that is ready to be verified."""

    round: Round
    drafts: Drafts  # as proposed, with no dead rows
    contexts: Tensor  # [B, K + 1]: the target's state in each row


Step = Callable[[Requests], Committed]
"""Plays one round. The studies that replay or watch rounds pass their own."""


class RoundLoop:
    """Plays the rounds of one chunk, with its proposal, window policy, verifier and randomness."""

    def __init__(self, loaded: LoadedCase, chunk: Chunk, careful: bool = False) -> None:
        case, slots = loaded.case, chunk.batch
        self.loaded, self.chunk = loaded, chunk
        self.setup = loaded.setup(slots, careful)
        self.proposal = loaded.proposal(slots)
        self.window = loaded.window(slots)
        self.noise = torch.Generator(loaded.device).manual_seed(chunk.seed)
        seed_global_generator(chunk.seed + 1, loaded.device)
        with loaded.backend.running(), despite_except():
            self.verifier = loaded.engine.start(self.setup)
        self.draft_scale = self.verifier.traits.draft_temperature_scale
        if self.draft_scale != 1:  # a table samples by itself, so it must be told
            self.proposal = loaded.proposal(slots, self.draft_scale)
        self.validator = OutcomeValidator(case.window.max, case.vocabulary_size, loaded.device)
        # Row d has all bits set where a request of depth d has the id -1.
        steps = torch.arange(case.window.max + 1, device=loaded.device)
        dead = torch.eq if getattr(case.window, "holes", False) else torch.ge
        self._dead = -dead(steps[:-1], steps[:, None]).long()

    def play(self, step: Step | None = None) -> tuple[Tally, Tensor]:
        """Run the chunk to its end, and return the rounds' counts and the tokens [trials, length]."""
        case, target = self.loaded.case, self.loaded.target
        batch = Batch(case, self.chunk, target, self.noise)
        rounds, tokens = 0, torch.zeros((), dtype=torch.int64, device=target.device)
        try:
            with self.loaded.backend.running(), torch.no_grad():
                while requests := batch.admit():
                    with despite_except():
                        committed = (step or self.step)(requests)
                    batch.commit(committed)
                    rounds += len(committed.counts)
                    tokens += committed.counts.sum()
        except ContractBreach as error:
            located = self.loaded.locate(error, self.chunk.number)
            return Tally(breach=located, cut_short=True), batch.outputs()[:0]
        tally = Tally(self.chunk.trials, rounds, int(tokens) - rounds)
        if self.validator.breach:
            tally = replace(tally, breach=self.loaded.locate(self.validator.breach, self.chunk.number))
        return tally, batch.outputs()

    def study(self, step: Step) -> None:
        """Run the chunk for what `step` sees of it. Raises `ContractBreach` if that can't be done."""
        tally, _ = self.play(step)
        if tally.cut_short and tally.breach:
            raise ContractBreach(
                tally.breach.reason, None, None, code=tally.breach.code, **dict(tally.breach.facts)
            )

    def step(self, requests: Requests) -> Committed:
        return self.settle(self.draft(requests))

    def draft(self, requests: Requests, draw: Draw | None = None) -> DraftedRound:
        target = self.loaded.target
        if self.setup.corpus:
            drafts = self.validator.admit_tree(cast(DraftsFromCorpus, self.verifier).draft_tree(requests))
        else:
            drafts = self.proposal.propose(
                self.as_drafted(requests), draw or self.sampler(requests), self.noise
            )
        if drafts.logits is not None:
            drafts = drafts._replace(logits=drafts.logits.to(target.dtype))
        window = self.window.cut(requests, drafts)
        if drafts.tree is None:
            contexts = target.walk(requests.context, drafts.tokens)
        else:
            contexts = target.branch(requests.context, drafts.tokens, drafts.tree.parents)
        tokens = drafts.tokens
        if self.setup.dead_rows:
            tokens = rows_of(self._dead, window.depth).bitwise_or_(tokens)
        return DraftedRound(
            Round(requests, target.logits(contexts), tokens, drafts.logits, window, drafts.tree),
            drafts,
            contexts,
        )

    def settle(self, drafted: DraftedRound) -> Committed:
        """Verify the drafts, and hold the answer to the contract."""
        round, target = drafted.round, self.loaded.target
        tokens, accepted = self.validator.admit(round, self.verifier.verify(round))
        if round.window.cap is not None and not self.verifier.traits.applies_cap:
            accepted = torch.minimum(accepted, round.window.cap)
        row = torch.arange(0, tokens.numel(), tokens.shape[1], device=tokens.device).add_(accepted)
        last = tokens.view(-1).index_select(0, row)
        contexts = (
            drafted.contexts if round.tree is None else target.walk(round.requests.context, tokens[:, :-1])
        )
        context = target.follow(contexts.view(-1).index_select(0, row), last)
        return Committed(tokens, accepted + 1, last, context)

    def as_drafted(self, requests: Requests) -> Requests:
        """Return the requests with the temperatures at which the verifier takes drafts to be sampled."""
        if self.draft_scale == 1:
            return requests
        temperature = requests.sampling.temperature * self.draft_scale
        return requests._replace(sampling=requests.sampling._replace(temperature=temperature))

    def sampler(self, requests: Requests) -> Draw:
        """Return the function that the proposal draws tokens with: the engine's sampler, or fresh noise."""

        def draw(logits: Tensor, step: int) -> Tensor:
            logits = logits.to(self.loaded.target.dtype)
            if self.setup.engine_noise:
                return self.validator.admit_drafts(self.verifier.draft(requests, logits, step))
            return sample(logits, self.as_drafted(requests).sampling.temperature, self.noise)

        return draw

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Undo whatever is played inside the block, so that the round can draw the same fresh noise again."""
        state, breach = self.noise.get_state(), self.validator.breach
        try:
            yield
        finally:
            self.noise.set_state(state)
            self.validator.breach = breach


def sample(logits: Tensor, temperature: Tensor, noise: torch.Generator) -> Tensor:
    """Sample one token [B] from each row of raw logits [B, V], by inverting its distribution function."""
    peak, favourite = logits.max(dim=1, keepdim=True)
    greedy = (temperature == 0)[:, None]
    below = ((logits.float() - peak) / temperature[:, None]).exp_().cumsum(1, dtype=torch.float64)
    point = torch.rand(len(logits), 1, dtype=torch.float64, device=logits.device, generator=noise)
    drawn = torch.searchsorted(below, point * below[:, -1:], right=True).clamp_(max=logits.shape[1] - 1)
    return torch.where(greedy, favourite, drawn).squeeze(1)


def seed_global_generator(seed: int, device: str) -> None:
    """Seed the global generators, which some verifiers draw from.

    `torch.manual_seed` isn't used, since it would visit every kind of device.
    """
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    DEFAULT_GENERATOR.manual_seed(seed)  # which seeds torch's default for the CPU too
    if device == "cuda":
        torch.cuda.manual_seed(seed)
