"""Plays a round through vLLM's V2 runner, from `RejectionSampler` or from the kernels' own function."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from draftaudit.cases.sampling import Parameters
from draftaudit.engines.vllm.admission import (
    Admission,
    InBulk,
    OneByOne,
    can_copy,
    in_bulk,
    not_copyable,
    shape_of,
)
from draftaudit.engines.vllm.batch import RaggedBatch, input_batch
from draftaudit.engines.vllm.drafts import DRAFT_SAMPLERS, DraftSampler, QCache
from draftaudit.engines.vllm.layout import APPLIED_BY, SPLIT_ABOVE, V2Layout
from draftaudit.engines.vllm.platform import config_traits, refuse_contradictions, truncation_not_run
from draftaudit.engines.vllm.requests import bitmask, no_logprobs, reported_logprobs, reported_masks
from draftaudit.engines.vllm.runner import Shape
from draftaudit.errors import ContractBreach, Unsupported
from draftaudit.rounds import Logprobs, Outcome, Requests, Round
from draftaudit.verifiers.layers import OWN_LOOP
from draftaudit.verifiers.parameters import grammar_allows
from draftaudit.verifiers.shared import (
    Rows,
    apply_sampling,
    left_alone,
    padded_logits,
    parameters_in_use,
    ragged_rows,
)
from draftaudit.verifiers.standins import by_name, parameters
from draftaudit.verifiers.traits import Setup, Traits


class EngineCall(NamedTuple):
    """Holds the call of the engine that verifies one round."""

    run: Callable[[], Any]
    inputs: dict[str, Any]
    """What the engine must leave as it is."""


class V2Adapter(V2Layout):
    def start(self, setup: Setup) -> "V2Verifier":
        refuse_contradictions(self.options.speculative_config, setup)
        return V2Verifier(self, setup)


class V2Verifier:
    def __init__(self, engine: V2Layout, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        self._shape = shape = shape_of(setup, engine.method(setup), engine.arguments(setup))
        self._cache = QCache(engine, setup, engine.q) if setup.has_q else None
        self._drafter: DraftSampler | None = None
        self._full_rows: Rows | None = None
        self._processed = bool(set(setup.mix) - {Parameters(), Parameters(temperature=0)})
        self._entry: _SamplerEntry | _KernelEntry
        self._copying_entry = None
        self._compared: set[tuple[int, int]] = set()
        if not engine.has_samplers:
            self._entry = _KernelEntry(engine, setup)
        elif in_bulk(setup):
            self._entry = _SamplerEntry(engine, setup, shape, InBulk)
        else:
            self._entry = _SamplerEntry(engine, setup, shape, OneByOne)
            if setup.careful and can_copy(setup):
                self._copying_entry = _SamplerEntry(engine, setup, shape, InBulk)
        used = parameters_in_use(setup)
        self.traits = Traits(
            keyed=setup.seeded,
            rule="match" if shape.method == "strict" else "ratio",
            applied_by={name: APPLIED_BY[name] if engine.has_samplers else "draftaudit" for name in used},
            not_run=_not_run(engine, setup),
            has_plain_sampler=engine.has_samplers,
            **config_traits(engine.options.speculative_config, engine.runner.fields_read, setup),
        )

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        if self._drafter is None:
            engine = self._engine
            shared = self._cache if engine.q == engine.drafter_keeps else None
            cache = shared or QCache(engine, self._setup, engine.drafter_keeps)
            self._drafter = DRAFT_SAMPLERS[engine.options.draft_sampler](
                engine, self._setup, self._shape, cache
            )
        own_logits = logits[:, : self._setup.q_vocabulary]
        return self._drafter.draft(requests, own_logits, step, self._entry.admit(requests))

    def verify(self, round: Round) -> Outcome:
        call = self._call(round, self._entry)
        with left_alone(self._setup, call.inputs):
            answer = self._answer(call)
        tokens, counts = (
            answer if isinstance(answer, tuple) else (answer.sampled_token_ids, answer.num_sampled)
        )
        if self._setup.careful and not isinstance(answer, tuple):
            self._inspect(round, answer)
        if (missing := self._setup.window + 1 - tokens.shape[1]) > 0 and not round.window.rows.any():
            tokens = torch.nn.functional.pad(tokens, (0, missing), value=-1)
        if self._engine.options.sampling_mask:
            _check_masks(round, answer)
        self._last = answer, round, tokens
        return Outcome(tokens.long(), counts.long())

    def logprobs(self) -> Logprobs:
        answer, round, tokens = self._last
        if answer.logprobs_tensors is None:
            raise no_logprobs()
        rows = round.window.rows + 1
        reported = reported_logprobs(answer.logprobs_tensors, rows.cumsum(0) - rows, tokens)
        return _normalised(reported, round.target_logits) if self._engine.options.raw_logits else reported

    def prepare(self, round: Round) -> Callable[[], object]:
        """Return the bare call of the engine for this round, to time it alone."""
        return self._call(round, self._entry).run

    def _answer(self, call: EngineCall) -> Any:
        try:
            return call.run()
        except AssertionError as error:
            if not (self._setup.q_padding or self._setup.q_vocabulary):
                raise
            raise Unsupported(f"{self._engine.source.label} asserts that q isn't of this width") from error

    def _inspect(self, round: Round, answer: Any) -> None:
        """Check what only this adapter can see of a round."""
        # The runner takes back this many positions of the request's KV cache.
        rejected = getattr(answer, "num_rejected", None)
        if rejected is not None and (rejected + answer.num_sampled != round.window.rows + 1).any():
            message = "num_sampled and num_rejected don't add up to the request's rows"
            raise ContractBreach(message, code="contract.rejected-count")
        # Large batches are admitted in bulk, which must give what the engine's own admission gives.
        played = set(zip(round.requests.trial.tolist(), round.requests.age.tolist(), strict=True))
        if self._copying_entry and not played <= self._compared:  # a replayed round has been compared
            self._compared |= played
            copied = self._call(round, self._copying_entry).run()
            counted = torch.arange(copied.sampled_token_ids.shape[1], device=round.draft_tokens.device)
            differing = (copied.sampled_token_ids != answer.sampled_token_ids) & (
                counted < answer.num_sampled[:, None]
            )
            if differing.any() or not copied.num_sampled.equal(answer.num_sampled):
                raise not_copyable("gives other tokens when it admits each request itself")

    def _call(self, round: Round, entry: "_SamplerEntry | _KernelEntry") -> EngineCall:
        batch, cache, q = self._batch(round), self._cache, None
        if cache:
            if not self._setup.engine_q:
                cache.write(round)
            q = cache.argument if self._engine.q_by_slot else cache.unpadded[round.requests.slot]
        if self._engine.options.split_batches:  # in about three parts. The engine counts bytes of float32
            setattr(self._engine.caller, SPLIT_ABOVE, batch.target_logits.numel() * 4 * 2 // 5)
        run, inputs = entry.call(round, batch, q)
        inputs |= batch._asdict() | {"draft_logits": cache and cache.values}
        if self._processed:  # some releases apply sampling parameters in place, by design
            del inputs["target_logits"]
        return EngineCall(run, inputs)

    def _batch(self, round: Round) -> RaggedBatch:
        """Lay the round out in rows. No tensor is part of a larger one, or a read past its end would hide."""
        setup, requests = self._setup, round.requests
        ours_to_apply = self._processed and not self._engine.has_samplers
        logits = apply_sampling(round) if ours_to_apply else round.target_logits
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
        return RaggedBatch(
            padded_logits(logits, setup), tokens, positions, rows.ends, slots, rows.spread(slots), rows.local
        )


class _SamplerEntry:
    """Enters where the model runner does."""

    def __init__(self, engine: V2Layout, setup: Setup, shape: Shape, admission: type[Admission]) -> None:
        self._engine, self._setup, self._shape = engine, setup, shape
        self._state = admission(engine, setup, shape)
        self._verify = self._state.make("rejection_sampler")
        self._has_grammar = "grammar" in parameters_in_use(setup)

    def admit(self, requests: Requests) -> dict[str, Tensor]:
        self._state.admit(requests)
        return self._state.tables()

    def call(self, round: Round, batch: RaggedBatch, q: Any) -> EngineCall:
        inputs = input_batch(self._engine.batch_class, round, batch, after_a_prefill=self._setup.careful)
        tables = self.admit(round.requests)
        if self._has_grammar:
            self._apply_grammar(round, batch.target_logits, inputs)
        run = partial(self._verify, batch.target_logits, inputs, q)
        # An inspection changes the batch around a request, and the two samplers may use its keys differently.
        if not inputs.num_draft_tokens and not self._setup.careful:
            run = partial(self._state.sampler, batch.target_logits, inputs)
        return EngineCall(run, tables | {"input_ids": inputs.input_ids, "positions": inputs.positions})

    def _apply_grammar(self, round: Round, logits: Tensor, inputs: Any) -> None:
        """Make the masks in place of the scheduler's matcher, and have the engine apply them."""
        part, state = "structured_outputs_worker", self._state
        chosen, drafts = round.requests.sampling.grammar[:, 0, 0, 0] >= 0, round.window.rows
        allows = grammar_allows(round)
        sent = chosen[:, None].expand(allows.shape[:2])
        # An engine that is told how many rows have no draft takes only a request's own rows.
        told = parameters(self._engine.classes[part])
        if "mask_stride" not in told or "num_bonus_tokens" in told:
            sent = sent & (torch.arange(allows.shape[1], device=sent.device) <= drafts[:, None])
        names = list(compress(inputs.req_ids, chosen.tolist()))
        state.make(part).apply_grammar_bitmask(logits, inputs, names, bitmask(allows[sent]))


class _KernelEntry:
    """Enters at the function that launches the kernels."""

    def __init__(self, engine: V2Layout, setup: Setup) -> None:
        self._kernel = engine.kernel
        temperature = torch.zeros(setup.slots, device=setup.device)
        seeds = torch.zeros(setup.slots, dtype=torch.int64, device=setup.device)
        self._by_slot = {"temperature": temperature, "draft_temperature": temperature, "seed": seeds}
        self._settings = {
            "num_speculative_steps": setup.window,
            "use_block_verification": setup.method == "block",
            "use_fp64": engine.options.fp64_noise,
        }

    def admit(self, requests: Requests) -> dict[str, Tensor]:
        self._by_slot["temperature"].scatter_(0, requests.slot, requests.sampling.temperature)
        self._by_slot["seed"].scatter_(0, requests.slot, requests.seed)
        return self._by_slot

    def call(self, round: Round, batch: RaggedBatch, q: Any) -> EngineCall:
        self.admit(round.requests)
        offers = dict.fromkeys(("draft_logits", "draft_logits_cache", "draft_probs"), q)
        offers |= batch._asdict() | self._by_slot | self._settings
        return EngineCall(by_name(self._kernel, offers), dict(self._by_slot))


def _check_masks(round: Round, answer: Any) -> None:
    """Raise `ContractBreach` unless each token's sampling mask is just the tokens that it was drawn from."""
    support = apply_sampling(round).isfinite()
    is_sampled = torch.arange(support.shape[1], device=support.device) < answer.num_sampled[:, None]
    differs = reported_masks(answer, support.shape[2]).to(support.device) != support[is_sampled]
    temperature = round.requests.sampling.temperature.repeat_interleave(answer.num_sampled)
    if differs[temperature > 0].any():  # a server gives greedy requests no masks
        message = "a token's sampling mask isn't the set of tokens that it was drawn from"
        raise ContractBreach(message, code="contract.sampling-mask")


def _normalised(reported: Logprobs, logits: Tensor) -> Logprobs:
    """Turn the values that an engine reports of these `logits` [B, K + 1, V] into logprobs."""
    assert reported.top_values is not None
    total = logits.float().logsumexp(2)
    return reported._replace(
        values=reported.values - total, top_values=reported.top_values - total[..., None]
    )


def _not_run(engine: V2Layout, setup: Setup) -> tuple[str, ...]:
    used = parameters_in_use(setup)
    layers = list(OWN_LOOP)
    if not engine.has_samplers:
        layers.append("RejectionSampler and Sampler, which apply the sampling parameters")
    else:
        layers += truncation_not_run(engine.options.truncation, used)
        if "grammar" in used:
            layers.append("the grammar's matcher, in whose place the adapter made the masks")
        if engine.options.split_batches:
            layers.append(
                "a batch of over 1 GB of logits, for which `split_batches` lets a smaller one stand"
            )
    return tuple(layers)
