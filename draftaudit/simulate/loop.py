"""The round loop: draft, cut to the window, verify, commit. It serves every proposal, engine and device."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy
import torch
from torch import Tensor

from draftaudit.errors import ContractBreach
from draftaudit.rounds import Drafts, Draw, Outcome, Requests, Round
from draftaudit.simulate.batch import Batch, Committed
from draftaudit.simulate.chunks import Chunk
from draftaudit.simulate.loaded_case import LoadedCase
from draftaudit.simulate.tally import Breach, Tally
from draftaudit.toy.target import rows_of


class DraftedRound(NamedTuple):
    """A round that is ready to be verified."""

    round: Round
    drafts: Drafts  # as proposed, with no dead rows
    contexts: Tensor  # [B, K + 1]: the target's state in each row


Step = Callable[[Requests], Committed]
"""Plays one round. The studies that replay or watch rounds pass their own."""


class RoundLoop:
    """The proposal, the window policy and the verifier of one chunk, with its randomness."""

    def __init__(self, loaded: LoadedCase, chunk: Chunk, careful: bool = False) -> None:
        case, slots = loaded.case, chunk.batch
        self.loaded, self.chunk = loaded, chunk
        self.setup = loaded.setup(slots, careful)
        self.proposal = loaded.proposal(slots)
        self.window = loaded.window(slots)
        self.noise = torch.Generator(loaded.device).manual_seed(chunk.seed)
        seed_global_generator(chunk.seed + 1, loaded.device)
        with loaded.backend.running():
            self.verifier = loaded.engine.start(self.setup)
        self.validator = OutcomeValidator(case.window.max, case.vocabulary_size, loaded.device)
        # Row d has all bits set where a request of depth d has the id -1.
        steps = torch.arange(case.window.max + 1, device=loaded.device)
        dead = torch.eq if getattr(case.window, "holes", False) else torch.ge
        self._dead = -dead(steps[:-1], steps[:, None]).long()

    def play(self, step: Step | None = None) -> tuple[Tally, Tensor]:
        """Run the chunk to its end. Returns the rounds' counts and each trial's tokens, [trials, length]."""
        case, target = self.loaded.case, self.loaded.target
        batch = Batch(case, self.chunk, target, self.noise)
        rounds, tokens = 0, torch.zeros((), dtype=torch.int64, device=target.device)
        try:
            with self.loaded.backend.running(), torch.no_grad():
                while requests := batch.admit():
                    committed = (step or self.step)(requests)
                    batch.commit(committed)
                    rounds += len(committed.counts)
                    tokens += committed.counts.sum()
        except ContractBreach as error:
            located = self.loaded.locate(error, self.chunk.number)
            return Tally(breach=located, cut_short=True), batch.outputs()[:0]
        tally = Tally(self.chunk.trials, rounds, int(tokens) - rounds)
        if self.validator.complaint:
            tally = replace(tally, breach=Breach(self.chunk.number, self.validator.complaint))
        return tally, batch.outputs()

    def study(self, step: Step) -> None:
        """Run the chunk for what `step` sees of it. Raises `ContractBreach` if that can't be done."""
        tally, _ = self.play(step)
        if tally.cut_short and tally.breach:
            raise ContractBreach(tally.breach.reason)

    def step(self, requests: Requests) -> Committed:
        return self.settle(self.draft(requests))

    def draft(self, requests: Requests, draw: Draw | None = None) -> DraftedRound:
        target = self.loaded.target
        drafts = self.proposal.propose(requests, draw or self.sampler(requests), self.noise)
        if drafts.logits is not None:
            drafts = drafts._replace(logits=drafts.logits.to(target.dtype))
        window = self.window.cut(requests, drafts)
        contexts = target.walk(requests.context, drafts.tokens)
        tokens = drafts.tokens
        if self.setup.dead_rows:
            tokens = rows_of(self._dead, window.depth).bitwise_or_(tokens)
        return DraftedRound(
            Round(requests, target.logits(contexts), tokens, drafts.logits, window), drafts, contexts
        )

    def settle(self, drafted: DraftedRound) -> Committed:
        """Verify the drafts, and hold the answer to the contract."""
        round = drafted.round
        tokens, accepted = self.validator.admit(round, self.verifier.verify(round))
        if round.window.cap is not None and not self.verifier.traits.applies_cap:
            accepted = torch.minimum(accepted, round.window.cap)
        row = torch.arange(0, tokens.numel(), tokens.shape[1], device=tokens.device).add_(accepted)
        last = tokens.view(-1).index_select(0, row)
        context = self.loaded.target.follow(drafted.contexts.view(-1).index_select(0, row), last)
        return Committed(tokens, accepted + 1, last, context)

    def sampler(self, requests: Requests) -> Draw:
        """What the proposal draws its tokens with: the engine's own sampler, or fresh noise."""

        def draw(logits: Tensor, step: int) -> Tensor:
            logits = logits.to(self.loaded.target.dtype)
            if self.setup.engine_noise:
                return self.validator.admit_drafts(self.verifier.draft(requests, logits, step))
            return sample(logits, requests.sampling.temperature, self.noise)

        return draw

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Whatever is played inside doesn't count: the round's fresh noise is there to be drawn again."""
        state, complaint = self.noise.get_state(), self.validator.complaint
        try:
            yield
        finally:
            self.noise.set_state(state)
            self.validator.complaint = complaint


def sample(logits: Tensor, temperature: Tensor, noise: torch.Generator) -> Tensor:
    """One token [B] from each row of raw logits [B, V], by inverting its distribution function."""
    peak, favourite = logits.max(dim=1, keepdim=True)
    greedy = (temperature == 0)[:, None]
    below = ((logits.float() - peak) / temperature[:, None]).exp_().cumsum(1, dtype=torch.float64)
    point = torch.rand(len(logits), 1, dtype=torch.float64, device=logits.device, generator=noise)
    drawn = torch.searchsorted(below, point * below[:, -1:], right=True).clamp_(max=logits.shape[1] - 1)
    return torch.where(greedy, favourite, drawn).squeeze(1)


def seed_global_generator(seed: int, device: str) -> None:
    """For the verifiers that draw from one. `torch.manual_seed` would visit every kind of device."""
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if device == "cuda":
        torch.cuda.manual_seed(seed)


class OutcomeValidator:
    """Holds each answer to the contract, and replaces a bad one by valid tokens to go on."""

    def __init__(self, window: int, vocabulary: int, device: str) -> None:
        self.complaint: str | None = None
        """The first breach seen."""
        self._window, self._vocabulary = window, vocabulary
        steps = torch.arange(window + 1, device=device)
        self._first = -(steps[:-1] < steps[:, None]).long()  # row n has all bits set in its first n entries

    def admit(self, round: Round, outcome: Outcome) -> tuple[Tensor, Tensor]:
        """The tokens [B, K + 1], all valid ids, and how many of them [B] are accepted drafts."""
        requests, limit = len(round.draft_tokens), round.window.depth
        shapes = tuple(outcome.tokens.shape), tuple(outcome.counts.shape)
        if shapes != (expected := ((requests, self._window + 1), (requests,))):
            raise ContractBreach(
                f"the verifier returned tokens and counts of shapes {shapes}, not {expected}"
            )
        returned, claimed = outcome.tokens.long(), outcome.counts.long() - 1
        accepted = torch.minimum(claimed, limit).clamp_(min=0)
        tokens = returned.clamp(0, self._vocabulary - 1).contiguous()
        if self.complaint is None:
            # Each of these is zero where the answer is sound.
            last = returned.gather(1, accepted[:, None]).squeeze(1)
            faults = (claimed ^ accepted) | (last ^ last.clamp(0, self._vocabulary - 1))
            strays = (returned[:, :-1] ^ round.draft_tokens).bitwise_and_(rows_of(self._first, accepted))
            if strays.count_nonzero() + faults.count_nonzero():
                culprit = int(((faults != 0) | (strays != 0).any(1)).nonzero()[0])
                self.complaint = self._describe(round, outcome, culprit)
        return tokens, accepted

    def admit_drafts(self, drafts: Tensor) -> Tensor:
        """The answer [B] of the engine's draft sampler, as valid ids."""
        valid = drafts.long().clamp(0, self._vocabulary - 1)
        if self.complaint is None and (invalid := valid != drafts).any():
            self.complaint = f"the draft sampler returned {self._outside(int(drafts[invalid][0]))}"
        return valid

    def _describe(self, round: Round, outcome: Outcome, request: int) -> str:
        count = int(outcome.counts[request])
        depth, rows = int(round.window.depth[request]), int(round.window.rows[request])
        drafts, tokens = round.draft_tokens[request, :rows].tolist(), outcome.tokens[request, :count].tolist()
        if depth + 1 < count <= rows + 1:
            return f"a dead row was accepted: the drafts {drafts} gave {tokens}"
        if not 1 <= count <= depth + 1:
            return f"the drafts {drafts} gave {count} tokens, where 1 to {depth + 1} are possible"
        if tokens[:-1] != drafts[: count - 1]:
            return f"the accepted tokens aren't the drafts: the drafts {drafts} gave {tokens}"
        return f"the drafts {drafts} gave {self._outside(tokens[-1])}"

    def _outside(self, token: int) -> str:
        return f"the id {token}, which is outside the vocabulary of {self._vocabulary:,} tokens"
