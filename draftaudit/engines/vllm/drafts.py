"""Calls vLLM's draft samplers, and holds the cache in which they keep q for the verifier."""

from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.engines.vllm.layout import V2Layout
from draftaudit.engines.vllm.runner import Shape
from draftaudit.rounds import Requests, Round
from draftaudit.verifiers.shared import draft_probabilities
from draftaudit.verifiers.standins import Given, by_name, parameters
from draftaudit.verifiers.traits import Setup


class QCache:
    """Caches q as [slots, K, V + padding], in `logits`, `tempered-logits` or `probabilities`."""

    def __init__(self, engine: V2Layout, setup: Setup, holds: str) -> None:
        self._holds = holds
        sparse = engine.options.draft_sampler == "dflash2"
        dtype = getattr(torch, setup.dtype) if holds == "logits" and not sparse else torch.float32
        self._width = setup.q_vocabulary or setup.vocabulary
        shape = (setup.slots, setup.window, self._width + setup.q_padding)
        self.argument: Any
        """The cache as the engine passes it around."""
        if engine.cache_class:
            self.argument = engine.cache_class(
                *shape, dtype=dtype, fill=-torch.inf if sparse else 0.0, device=setup.device
            )
            self.values = self.argument.values
        else:
            self.argument = self.values = torch.zeros(shape, dtype=dtype, device=setup.device)
        self.unpadded = self.values[..., : self._width]

    def write(self, round: Round) -> None:
        q = round.draft_logits
        assert q is not None
        if self._holds == "probabilities":
            q = draft_probabilities(round)
        elif self._holds == "tempered-logits":
            temperature = round.requests.sampling.temperature
            q = q / temperature.masked_fill(temperature == 0, 1)[:, None, None]
        self.unpadded.index_copy_(0, round.requests.slot, q[..., : self._width].to(self.values.dtype))


class DraftSampler:
    """Calls the sampler that the draft model, EAGLE and MTP share."""

    def __init__(self, engine: V2Layout, setup: Setup, shape: Shape, cache: QCache) -> None:
        self._engine, self._shape, self._cache = engine, shape, cache
        self._dtype = getattr(torch, setup.dtype)
        self._steps = torch.arange(setup.window, device=setup.device)

    def draft(self, requests: Requests, logits: Tensor, step: int, tables: dict[str, Tensor]) -> Tensor:
        """Sample draft `step` [B] from `logits` [B, V]. `tables` has each slot's temperature and seed."""
        logits, slots, column = logits.to(self._dtype).contiguous(), requests.slot.int(), self._steps[step]
        verified_at = requests.start + step
        offers = {"logits": logits, "temperature": tables["draft_temperature"]}
        if self._engine.speculator is None:
            offers |= {"expanded_idx_mapping": slots, "seed": tables["seed"], "pos": verified_at}
            return by_name(self._engine.gumbel_sample, offers | self._without_speculator(step))()
        sample = getattr(self._speculator(self._engine.speculator[0], tables), self._engine.speculator[1])
        offers |= {
            "hidden_states": logits,
            "idx_mapping": slots,
            "seeds": tables["seed"],
            "draft_step": column,
        }
        offers |= {"draft_logits": self._cache.argument, "sample_src_positions": verified_at}
        if "sample_src_positions" not in parameters(sample):
            # The drafter's own positions, which lag the target's by one.
            offers |= dict.fromkeys(("positions", "pos"), verified_at - 1)
        return by_name(sample, offers)()

    def _without_speculator(self, step: int) -> dict[str, Any]:
        """Return the rest of what the speculators pass to `gumbel_sample`."""
        values = self._cache.values
        return {
            "apply_temperature": True,
            "is_drafting": True,
            "use_fp64": self._engine.options.fp64_noise,
            "processed_logits_out": values[:, step],
            **dict.fromkeys(("output_processed_logits", "logits_cache"), values),
            **dict.fromkeys(("output_processed_logits_col", "logits_cache_col"), self._steps[step]),
        }

    def _speculator(self, owner: type, tables: dict[str, Tensor]) -> Any:
        """Return a speculator whose draft model's hidden states are its logits."""
        speculator: Any = object.__new__(_concrete(owner))
        vars(speculator).update(
            model=Given("the draft model", compute_logits=lambda hidden_states: hidden_states),
            device=engine_device(self._steps.device.type),
            temperature=tables["draft_temperature"],
            seeds=tables["seed"],
            draft_logits=self._cache.argument,
            num_speculative_steps=len(self._steps),
            use_fp64_gumbel=self._engine.options.fp64_noise,
            _step_cols=self._steps,
            _d2t_scatter_index=None,
            _attribute=partial(self._engine.runner.speculator_attribute, shape=self._shape),
        )
        return speculator


class DsparkSampler(DraftSampler):
    """Calls DSpark's own sampler."""

    def draft(self, requests: Requests, logits: Tensor, step: int, tables: dict[str, Tensor]) -> Tensor:
        sample = self._speculator(self._engine.model_samplers["dspark"], tables)._sample_logits
        logits = logits.to(self._dtype).contiguous()
        offers = {"logits": logits, "idx_map": requests.slot.int(), "sample_pos": requests.start + step + 1}
        if "bias" in parameters(sample):  # the kernel adds the Markov head's part, and halves add exactly
            offers |= {"logits": logits / 2, "bias": logits / 2}
        return by_name(sample, offers | {"step": step})()


class CandidateWalk(DraftSampler):
    """Calls the sampler of DFlash2 and LiLiCorr. It draws whole blocks, so each step redraws the earlier."""

    def __init__(self, engine: V2Layout, setup: Setup, shape: Shape, cache: QCache) -> None:
        super().__init__(engine, setup, shape, cache)
        sizes = setup.slots, setup.window, setup.q_vocabulary or setup.vocabulary
        self._walk = engine.model_samplers["dflash2"](*sizes, engine_device(setup.device))

    def draft(self, requests: Requests, logits: Tensor, step: int, tables: dict[str, Tensor]) -> Tensor:
        (count, width), window = logits.shape, len(self._steps)
        if not step:
            self._ids = torch.arange(width, device=logits.device).repeat(count, window, 1)
            self._scores = logits.new_zeros(count, window, width, width, dtype=torch.float32)
            self._previous = torch.zeros_like(requests.slot)
        # Each candidate of the step before has a row of scores. Only that of the one drawn holds the logits.
        scores, self._ids[:, step] = logits.float().sort(descending=True)
        self._scores[torch.arange(count, device=logits.device), step, self._previous] = scores
        drafts = torch.empty_like(self._ids[..., 0])
        offers = {
            "candidate_ids": self._ids,
            "scores": self._scores,
            "num_reqs": count,
            "sample_pos": requests.start[:, None] + self._steps + 1,
            "idx_mapping": requests.slot.int().repeat_interleave(window),
            "temperature": tables["draft_temperature"],
            "seeds": tables["seed"],
            "draft_tokens": drafts,
            "draft_logits": self._cache.argument,
            "use_fp64": self._engine.options.fp64_noise,
        }
        by_name(self._walk.sample, offers)()
        self._previous = (self._ids[:, step] == drafts[:, step, None]).int().argmax(1)
        return drafts[:, step]


DRAFT_SAMPLERS = {"speculator": DraftSampler, "dspark": DsparkSampler, "dflash2": CandidateWalk}


@lru_cache(maxsize=8)
def _concrete(owner: type) -> type:
    """Return a subclass that can be made, and has from the runner's own speculator what it isn't given."""
    concrete: Any = type(owner.__name__, (owner,), {"__getattr__": lambda self, name: self._attribute(name)})
    concrete.__abstractmethods__ = frozenset()
    return concrete
