"""Plays a round through vLLM's V2 runner, from `RejectionSampler` or from the kernels' own function."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.sampling import Parameters
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Outcome, Requests, Round
from draftaudit.verifiers.adapters.vllm.platform import truncation_not_run
from draftaudit.verifiers.adapters.vllm.v2_code import APPLIED_BY, V2Code
from draftaudit.verifiers.adapters.vllm.v2_state import Callers, SamplerState
from draftaudit.verifiers.shared import (
    Rows,
    apply_sampling,
    draft_probabilities,
    left_alone,
    parameters_in_use,
    ragged_rows,
)
from draftaudit.verifiers.standins import Given, by_name, parameters
from draftaudit.verifiers.traits import Setup, Traits


class RaggedBatch(NamedTuple):
    """A round in vLLM's ragged layout and under its names: B requests, with R rows between them."""

    target_logits: Tensor  # [R, V]
    draft_sampled: Tensor  # [R] int32: each request's last token, then its drafts
    pos: Tensor  # [R]
    cu_num_logits: Tensor  # [B + 1] int32
    idx_mapping: Tensor  # [B] int32
    expanded_idx_mapping: Tensor  # [R] int32
    expanded_local_pos: Tensor  # [R] int32


class EngineCall(NamedTuple):
    run: Callable[[], Any]
    inputs: dict[str, Any]
    """What the engine must leave as it is."""


class V2Adapter(V2Code):
    def start(self, setup: Setup) -> "V2Verifier":
        return V2Verifier(self, setup)


class V2Verifier:
    def __init__(self, engine: V2Code, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        method = engine.method(setup)
        self._cache = QCache(engine, setup, engine.q) if setup.has_q else None
        self._drafter: DraftSampler | None = None
        self._full_rows: Rows | None = None
        self._processed = bool(set(setup.mix) - {Parameters(), Parameters(temperature=0)})
        self._entry = (
            _SamplerEntry(engine, engine.callers, setup, method)
            if engine.callers
            else _KernelEntry(engine, setup)
        )
        self.traits = Traits(
            keyed=True,
            rule="match" if method == "strict" else "ratio",
            applied_by={
                name: APPLIED_BY[name] if engine.callers else "draftaudit"
                for name in parameters_in_use(setup)
            },
            not_run=_not_run(engine, setup),
        )

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        if self._drafter is None:
            engine = self._engine
            shared = self._cache if engine.q == engine.drafter_keeps else None
            cache = shared or QCache(engine, self._setup, engine.drafter_keeps)
            self._drafter = DraftSampler(engine, self._setup, cache)
        return self._drafter.draft(requests, logits, step)

    def verify(self, round: Round) -> Outcome:
        call = self._call(round)
        with left_alone(self._setup, call.inputs):
            answer = call.run()
        if isinstance(answer, tuple):
            tokens, counts = answer
        else:
            tokens, counts = answer.sampled_token_ids, answer.num_sampled
            # The runner takes back this many positions of the request's KV cache.
            rejected = getattr(answer, "num_rejected", None) if self._setup.careful else None
            if rejected is not None and (rejected + counts != round.window.rows + 1).any():
                raise ContractBreach("num_sampled and num_rejected don't add up to the request's rows")
        return Outcome(tokens.long(), counts.long())

    def prepare(self, round: Round) -> Callable[[], object]:
        """The bare call of the engine for this round, to time it alone."""
        return self._call(round).run

    def _call(self, round: Round) -> EngineCall:
        batch, cache, q = self._batch(round), self._cache, None
        if cache:
            if not self._setup.engine_q:
                cache.write(round)
            q = cache.argument if self._engine.q_by_slot else cache.unpadded[round.requests.slot]
        run, inputs = self._entry.call(round, batch, q)
        inputs |= batch._asdict() | {"draft_logits": cache and cache.values}
        if self._processed:  # some releases apply sampling parameters in place, by design
            del inputs["target_logits"]
        return EngineCall(run, inputs)

    def _batch(self, round: Round) -> RaggedBatch:
        """No tensor is part of a larger one, or a read past its end would go unseen."""
        setup, requests = self._setup, round.requests
        logits = (
            apply_sampling(round) if self._processed and not self._engine.callers else round.target_logits
        )
        slots = requests.slot.int()
        tokens = slots.new_empty(len(slots), setup.window + 1)
        tokens[:, 0] = requests.last
        tokens[:, 1:] = round.draft_tokens
        if setup.ragged:
            rows = ragged_rows(round.window.rows + 1, setup.window + 1)
            logits, tokens = rows.take(logits), rows.take(tokens)
        else:
            if self._full_rows is None or len(self._full_rows.ends) != len(slots) + 1:
                self._full_rows = ragged_rows(torch.full_like(slots, setup.window + 1), setup.window + 1)
            rows = self._full_rows
            logits, tokens = logits.flatten(0, 1).contiguous(), tokens.flatten()
            if self._processed or setup.careful:
                logits = logits.clone()
        positions = rows.spread(requests.start).add_(rows.local)
        return RaggedBatch(logits, tokens, positions, rows.ends, slots, rows.spread(slots), rows.local)


class _SamplerEntry:
    """Enters where the model runner does."""

    def __init__(self, engine: V2Code, callers: Callers, setup: Setup, method: str) -> None:
        self._state = SamplerState(callers, setup, engine.options.fp64_noise)
        config = callers.config | {"num_speculative_tokens": setup.window, "rejection_sample_method": method}
        offers = {
            "sampler": self._state.sampler,
            "spec_config": Given("SpeculativeConfig", **config),
            "device": engine_device(setup.device),
            "num_speculative_steps": setup.window,
            "use_strict_rejection_sampling": method == "strict",
        }
        self._verify = by_name(callers.rejection_sampler, offers)()
        self._indices = torch.arange(0)
        self._careful = setup.careful

    def call(self, round: Round, batch: RaggedBatch, q: Any) -> EngineCall:
        requests, rows = round.requests, len(batch.pos)
        if len(self._indices) != rows:
            self._indices = torch.arange(rows, device=batch.pos.device)
        tokens, positions, indices = batch.draft_sampled, batch.pos, self._indices
        if self._careful:  # a prefill puts tokens in the batch that have no logits
            tokens, positions = (torch.cat([column[:1], column]) for column in (tokens, positions))
            indices = indices + 1
        lengths = (requests.start + round.window.rows).int().add_(1)
        slots, ends, host_lengths = _on_host(requests.slot, batch.cu_num_logits, lengths)
        self._state.admit(round, slots)
        input_batch = Given(
            "InputBatch",
            num_reqs=len(slots),
            num_tokens=len(tokens),
            num_draft_tokens=rows - len(slots),
            input_ids=tokens,
            positions=positions,
            logits_indices=indices,
            cu_num_logits=batch.cu_num_logits,
            cu_num_logits_np=ends,
            idx_mapping=batch.idx_mapping,
            idx_mapping_np=slots,
            expanded_idx_mapping=batch.expanded_idx_mapping,
            expanded_local_pos=batch.expanded_local_pos,
            seq_lens=lengths,
            seq_lens_cpu_upper_bound=torch.from_numpy(host_lengths),
        )
        inputs = self._state.inputs() | {"input_ids": tokens, "positions": positions}
        return EngineCall(lambda: self._verify(batch.target_logits, input_batch, q), inputs)


class _KernelEntry:
    """Enters at the function that launches the kernels."""

    def __init__(self, engine: V2Code, setup: Setup) -> None:
        self._kernel = engine.kernel
        self._by_slot = {
            "temperature": torch.zeros(setup.slots, device=setup.device),
            "seed": torch.zeros(setup.slots, dtype=torch.int64, device=setup.device),
        }
        self._settings = {
            "num_speculative_steps": setup.window,
            "use_block_verification": setup.method == "block",
            "use_fp64": engine.options.fp64_noise,
        }

    def call(self, round: Round, batch: RaggedBatch, q: Any) -> EngineCall:
        requests = round.requests
        self._by_slot["temperature"].scatter_(0, requests.slot, requests.sampling.temperature)
        self._by_slot["seed"].scatter_(0, requests.slot, requests.seed)
        offers = dict.fromkeys(("draft_logits", "draft_logits_cache", "draft_probs"), q)
        offers |= batch._asdict() | self._by_slot | self._settings
        return EngineCall(by_name(self._kernel, offers), dict(self._by_slot))


def _on_host(*tensors: Tensor) -> list[numpy.ndarray]:
    """The engine reads the layout of the batch on the host too. The copies share one wait."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if tensors[0].is_cuda:
        torch.cuda.current_stream().synchronize()
    return [copy.numpy() for copy in copies]


def _not_run(engine: V2Code, setup: Setup) -> tuple[str, ...]:
    layers = ["the scheduler and the model runner, which lay out the batch and count tokens for penalties"]
    if not engine.callers:
        layers.append("RejectionSampler and Sampler, which apply the sampling parameters")
    else:
        layers += truncation_not_run(engine.options.truncation, parameters_in_use(setup))
    if engine.speculator:
        layers.append(f"the speculators' loops around {engine.speculator[1]}, which give it its positions")
    else:
        layers.append("the speculators, in whose place the adapter gave gumbel_sample its keys and its cache")
    features = "logit bias, bad words, structured output, watermarking and sharded sampling"
    return (*layers, features)


class QCache:
    """[slots, K, V + padding], holding `logits`, `tempered-logits` or `probabilities`."""

    def __init__(self, engine: V2Code, setup: Setup, holds: str) -> None:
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
    def __init__(self, engine: V2Code, setup: Setup, cache: QCache) -> None:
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
