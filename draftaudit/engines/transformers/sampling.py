"""Plays a round through transformers' `_speculative_sampling`, which takes one request at a time."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from draftaudit.engines.transformers import Transformers
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Outcome, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.lookup import home_of
from draftaudit.verifiers.shared import (
    APPLIED,
    apply_sampling,
    draft_probabilities,
    left_alone,
    parameters_in_use,
)
from draftaudit.verifiers.standins import by_name, fitting
from draftaudit.verifiers.traits import Setup, Traits

_MODULE, _FUNCTION = "transformers.generation.utils", "_speculative_sampling"
_INPUTS = ("candidate_input_ids", "candidate_logits", "candidate_length", "new_logits")
# In `generate`, the drafts follow a whole text, and a model's logits aren't log-probabilities.
_PREFIX, _UNNORMALISED = 3, 2.0


class SpeculativeSampling(Transformers):
    def __init__(self, source: Source, options: Transformers.Options) -> None:
        super().__init__(source, options)
        lossy = {"assistant_ensemble_weight": options.ensemble_weight} if options.ensemble_weight else {}
        source.excerpt(_MODULE)
        home = home_of(source, _FUNCTION, _MODULE) or (_MODULE, _FUNCTION)
        function = source.require(*home, *_INPUTS, *lossy)
        offers = dict.fromkeys(_INPUTS) | lossy | {"is_done_candidate": False}
        self.verify: Callable[..., Any] = by_name(function, offers)
        self.supported_features = BASIC | APPLIED | {"ragged", "capped", "unseeded"}

    def start(self, setup: Setup) -> "TransformersVerifier":
        return TransformersVerifier(self, setup)


class TransformersVerifier:
    def __init__(self, engine: SpeculativeSampling, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        self.traits = Traits(
            keyed=False,
            slow=True,
            applied_by=dict.fromkeys(parameters_in_use(setup), "draftaudit"),
            not_run=(
                "the loop of assisted generation, with its logits processors and its assistant",
                "that loop's own verification of greedy requests, of drafts without logits and of no drafts",
            ),
        )

    def verify(self, round: Round) -> Outcome:
        target, q = apply_sampling(round), draft_probabilities(round).log_().add_(_UNNORMALISED)
        candidates = torch.cat([round.requests.last[:, None].expand(-1, _PREFIX), round.draft_tokens], 1)
        rows = zip(candidates.split(1), q.split(1), target.split(1), round.window.rows.tolist(), strict=True)
        inputs = {"candidate_input_ids": candidates, "candidate_logits": q}
        with fitting(self._engine.source), left_alone(self._setup, inputs):
            answers = [self._one(*row) for row in rows]
        width = self._setup.window + 1
        tokens = [(answer + [-1] * width)[:width] for answer in answers]
        return Outcome(candidates.new_tensor(tokens), candidates.new_tensor(list(map(len, answers))))

    def _one(self, candidates: Tensor, q: Tensor, target: Tensor, drafts: int) -> list[int]:
        if not drafts:
            return torch.multinomial(target[0, 0].softmax(-1), 1).tolist()
        if drafts < self._setup.window:
            candidates, q, target = candidates[:, : _PREFIX + drafts], q[:, :drafts], target[:, : drafts + 1]
        try:
            tokens, _ = self._engine.verify(
                candidate_input_ids=candidates, candidate_logits=q, candidate_length=drafts, new_logits=target
            )
        except RuntimeError as error:
            # torch gives these errors no type of their own.
            if "probability tensor" not in str(error) and "multinomial" not in str(error):
                raise
            raise ContractBreach(
                f"the verifier had no law to sample from: {error}", code="contract.no-law"
            ) from error
        return tokens[0].tolist()
