"""Plays a round through FlashInfer's `chain_speculative_sampling`: its Python, launcher and kernel."""

import torch
from torch import Tensor

from draftaudit.engines.flashinfer import Flashinfer
from draftaudit.engines.flashinfer.library import SamplingLibrary
from draftaudit.engines.flashinfer.renorm import RENORM_UNITS, Renorm, repeated_rows, runs_top_k
from draftaudit.rounds import Outcome, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.shared import (
    APPLIED,
    apply_sampling,
    draft_probabilities,
    left_alone,
    parameters_in_use,
)
from draftaudit.verifiers.traits import Setup, Traits

_UNIT, _FUNCTION = "sampling.cu", "chain_speculative_sampling"


class FlashinferAdapter(Flashinfer):
    supported_features = BASIC | APPLIED | {"unseeded"}

    def __init__(self, source: Source, options: Flashinfer.Options) -> None:
        super().__init__(source, options)
        self.library = SamplingLibrary(source, {_UNIT: (_FUNCTION,), **RENORM_UNITS})
        self.verify = self.library.require(_FUNCTION, "draft_probs", "target_probs")
        self.renorm = Renorm(self.library)

    def start(self, setup: Setup) -> "FlashinferVerifier":
        self.library.prebuild(_UNIT)
        return FlashinferVerifier(self, setup)


class FlashinferVerifier:
    def __init__(self, engine: FlashinferAdapter, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        # The offset then moves as FlashInfer moves it, so words that two rounds share would show.
        self._generator = _PhiloxState(int(torch.randint(2**62, ())))
        self._offsets: dict[int, int] = {}
        used = parameters_in_use(setup)
        self._cuts = [name for name in ("top_k", "top_p") if name in used]
        not_run = [
            f"the engine that calls {_FUNCTION}, and the seeds that it may pass",
            "FlashInfer's softmax",
        ]
        if "top_k" in used and not runs_top_k(setup.vocabulary):
            self._cuts.remove("top_k")
            not_run.append("FlashInfer's top-k, which spreads so wide a row over blocks")
        if self._cuts:
            engine.renorm.prebuild()
            not_run += repeated_rows(setup.device)
        self.traits = Traits(
            keyed=False,
            applied_by={
                name: f"sampling.{name}_renorm_probs" if name in self._cuts else "draftaudit" for name in used
            },
            not_run=(*not_run, "FlashInfer's own copy of CUB, in whose place the compiler's ran"),
        )

    def verify(self, round: Round) -> Outcome:
        # A round that is played again finds torch's generator as it was, and must find this one so too.
        moment = int(torch.randint(2**62, ()))
        self._generator.set_offset(self._offsets.setdefault(moment, self._generator.get_offset()))
        self._engine.library.generator = self._generator
        arguments = {
            "draft_probs": draft_probabilities(round).float().contiguous(),
            "draft_token_ids": round.draft_tokens.int().contiguous(),
            "target_probs": self._target_probabilities(round),
        }
        with left_alone(self._setup, arguments):
            tokens, _, emitted = self._engine.verify(**arguments)
        return Outcome(tokens.long(), emitted.long() + 1)

    def _target_probabilities(self, round: Round) -> Tensor:
        """Return p [B, K + 1, V]. Top-k and then top-p come last, so they can be left to FlashInfer."""
        sampling = round.requests.sampling
        uncut = round.requests._replace(sampling=sampling._replace(**dict.fromkeys(self._cuts)))
        probs = apply_sampling(round._replace(requests=uncut)).softmax(-1).contiguous()
        rows, (_, each, vocabulary) = probs.flatten(0, 1), probs.shape
        if "top_k" in self._cuts:
            top_ks = sampling.top_k.masked_fill(sampling.top_k == 0, vocabulary)
            rows = self._engine.renorm.top_k(rows, top_ks.repeat_interleave(each))
        if "top_p" in self._cuts:
            rows = self._engine.renorm.top_p(rows, sampling.top_p.repeat_interleave(each))
        return rows.view_as(probs)


class _PhiloxState:
    """Stands for torch's CUDA generator, which is a seed and an offset."""

    def __init__(self, seed: int = 0) -> None:
        self._seed, self._offset = seed, 0

    def initial_seed(self) -> int:
        return self._seed

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> None:
        self._offset = offset

    def get_state(self) -> Tensor:
        return torch.tensor([self._seed, self._offset]).view(torch.uint8)

    def set_state(self, state: Tensor) -> None:
        self._seed, self._offset = state.view(torch.int64).tolist()
