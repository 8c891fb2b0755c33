"""vLLM's draft sampler, and the cache in which it keeps q for the verifier."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from draftaudit.rounds import Requests, Round
from draftaudit.verifiers.adapters._vllm_engine import V2Runner
from draftaudit.verifiers.shared import draft_probabilities
from draftaudit.verifiers.standins import Given, by_name, parameters
from draftaudit.verifiers.traits import Setup


class QCache:
    """[slots, K, V + padding], holding `logits`, `tempered-logits` or `probabilities`."""

    def __init__(self, engine: V2Runner, setup: Setup, holds: str) -> None:
        self._holds = holds
        dtype = getattr(torch, setup.dtype) if holds == "logits" else torch.float32
        shape = (setup.slots, setup.window, setup.vocabulary + setup.q_padding)
        self.argument: Any
        """The cache as the engine passes it around."""
        if engine.cache_class:
            self.argument = engine.cache_class(*shape, dtype=dtype, fill=0.0, device=setup.device)
            self.values = self.argument.values
        else:
            self.argument = self.values = torch.zeros(shape, dtype=dtype, device=setup.device)
        self.unpadded = self.values[..., : setup.vocabulary]

    def write(self, round: Round) -> None:
        q = round.draft_logits
        assert q is not None
        if self._holds == "probabilities":
            q = draft_probabilities(round)
        elif self._holds == "tempered-logits":
            temperature = round.requests.sampling.temperature
            q = q / temperature.masked_fill(temperature == 0, 1)[:, None, None]
        self.unpadded.index_copy_(0, round.requests.slot, q)


class DraftSampler:
    def __init__(self, engine: V2Runner, setup: Setup, cache: QCache) -> None:
        self._engine, self._cache = engine, cache
        self._dtype = getattr(torch, setup.dtype)
        self._temperature = torch.zeros(setup.slots, device=setup.device)
        self._seeds = torch.zeros(setup.slots, dtype=torch.int64, device=setup.device)
        self._steps = torch.arange(setup.window, device=setup.device)

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        self._temperature.scatter_(0, requests.slot, requests.sampling.temperature)
        self._seeds.scatter_(0, requests.slot, requests.seed)
        logits, slots, column = logits.to(self._dtype).contiguous(), requests.slot.int(), self._steps[step]
        verified_at = requests.start + step
        offers = {"logits": logits, "temperature": self._temperature}
        if self._engine.speculator is None:
            offers |= {"expanded_idx_mapping": slots, "seed": self._seeds, "pos": verified_at}
            return by_name(self._engine.gumbel_sample, offers | self._without_speculator(step))()
        offers |= {"hidden_states": logits, "idx_mapping": slots, "seeds": self._seeds, "draft_step": column}
        offers |= {"draft_logits": self._cache.argument, "sample_src_positions": verified_at}
        if "sample_src_positions" not in parameters(self._sample):
            # The drafter's own positions, which lag the target's by one.
            offers |= dict.fromkeys(("positions", "pos"), verified_at - 1)
        return by_name(self._sample, offers)()

    def _without_speculator(self, step: int) -> dict[str, Any]:
        """The rest of what the speculators pass to `gumbel_sample`."""
        values = self._cache.values
        return {
            "apply_temperature": True,
            "is_drafting": True,
            "use_fp64": self._engine.options.fp64_noise,
            "processed_logits_out": values[:, step],
            **dict.fromkeys(("output_processed_logits", "logits_cache"), values),
            **dict.fromkeys(("output_processed_logits_col", "logits_cache_col"), self._steps[step]),
        }

    @cached_property
    def _sample(self) -> Any:
        """The method of a speculator whose draft model's hidden states are its logits."""
        assert self._engine.speculator
        owner, method = self._engine.speculator
        concrete: Any = type(owner.__name__, (owner,), {})
        concrete.__abstractmethods__ = frozenset()
        speculator = object.__new__(concrete)
        vars(speculator).update(
            model=Given("the draft model", compute_logits=lambda hidden_states: hidden_states),
            device=self._seeds.device,
            temperature=self._temperature,
            seeds=self._seeds,
            draft_logits=self._cache.argument,
            num_speculative_steps=len(self._steps),
            use_fp64_gumbel=self._engine.options.fp64_noise,
            use_local_argmax_reduction=False,
            draft_watermarker=None,
            acceptance_estimator=None,
        )
        return getattr(speculator, method)
