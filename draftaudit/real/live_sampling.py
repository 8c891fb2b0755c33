"""Samples text from running servers until the `sampled` check knows its answer."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from draftaudit.engines.openai_server.drafts import DraftCounts
from draftaudit.engines.openai_server.server import CROWD, Request, Server
from draftaudit.models.rollouts import Rollout, Sampling
from draftaudit.real.sampled import Reference, SampledTest

_CONTROL_ROLLOUTS = 32  # at least
_MOST_UNJUDGED = 4  # times the budget of tokens may be drawn, with those that can't be judged


@dataclass
class SamplingState:
    test: SampledTest
    drafts: DraftCounts = DraftCounts()  # noqa: RUF009
    asked: int = 0
    """The requests so far, to either server. Each has its own prompt and seed."""
    calibrated: bool = False


class SampledRequests(NamedTuple):
    prompts: Sequence[list[int]]
    sampling: Sampling
    max_tokens: int
    seed: int

    def number(self, number: int) -> Request:
        """Return a request. Every other one has no seed, and each prompt is asked for in both ways."""
        turn, place = divmod(number, len(self.prompts))
        seed = random.Random(f"{self.seed} {self.sampling} {number}").randrange(2**31)
        return Request(
            self.prompts[place], self.max_tokens, self.sampling, seed if (turn + place) % 2 else None
        )


class Sampler(NamedTuple):
    on: Server
    off: Server | None
    reference: Reference
    requests: SampledRequests
    tolerance: float
    budget: int
    """The most tokens to judge from each server."""

    def run(self, state: SamplingState, went_on: Callable[[str], None]) -> None:
        """Measure the control, and then test the audited server. `went_on` is called after each step."""
        test, ledger = state.test, state.test.ledger
        while self.off and not state.calibrated:
            for batch in self.reference.scores(self._draw(self.off, state), is_control=True):
                test.calibrate(batch)
            tokens = sum(control.by_tokens.tokens for control in test.controls.values())
            drift = test.control_drift(self.requests.sampling)
            is_sharp = drift is not None and (drift[1] - drift[0]).max() / 2 <= self.tolerance / 3
            state.calibrated = state.asked >= _CONTROL_ROLLOUTS and (
                is_sharp or self._is_spent(tokens, state.asked)
            )
            went_on(f"the control has {tokens:,} tokens")

        while not self._knows(state):
            with self.on.watching() as counted:
                rollouts = self._draw(self.on, state)
                state.drafts = state.drafts.plus(counted())
            for batch in self.reference.scores(rollouts):
                test.add(batch, self.reference)
            went_on(test.standing)
            if self._is_spent(ledger.tokens, state.asked - test.control_read):
                break

    def _knows(self, state: SamplingState) -> bool:
        ledger = state.test.ledger
        if ledger.failed_at or state.test.wrong_reference or ledger.tokens >= self.budget:
            return True
        if ledger.drifted_at:  # it can't pass any more, and fails only if the drift is beyond all excuse
            (low, high), (lowest, highest) = ledger.limits, ledger.excusable / ledger.tokens
            return bool((low >= lowest).all() and (high <= highest).all())
        return ledger.bound <= self.tolerance

    def _is_spent(self, tokens: int, requests: int) -> bool:
        return tokens >= self.budget or requests * self.requests.max_tokens >= _MOST_UNJUDGED * self.budget

    def _draw(self, server: Server, state: SamplingState) -> list[Rollout]:
        sampling = self.requests.sampling
        lists = server is self.off and server.gives_raw_logprobs(sampling) and server.list_size
        numbers = range(state.asked, state.asked + CROWD)
        requests = [self.requests.number(number)._replace(top_logprobs=lists or None) for number in numbers]
        rollouts = []
        for request, reply in zip(requests, server.together(server.generate, requests), strict=True):
            rollout = Rollout(request.prompt, reply.tokens, sampling)
            lacking = len(reply.tokens) - len(reply.logprobs)
            if lists and lacking >= 0:
                rollout = rollout._replace(
                    logprobs=[*reply.logprobs, *(None for _ in range(lacking))],
                    top_logprobs=[*reply.top_logprobs, *({} for _ in range(lacking))],
                )
            rollouts.append(rollout)
        state.asked += CROWD
        return [rollout for rollout in rollouts if rollout.tokens]
