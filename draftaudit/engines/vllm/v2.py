"""Plays a round through vLLM's V2 runner, from `RejectionSampler` or from the kernels' own function."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases import limits
from draftaudit.cases.sampling import Parameters
from draftaudit.engines.vllm.platform import (
    config_notes,
    refuse_contradictions,
    truncation_not_run,
)
from draftaudit.engines.vllm.requests import bitmask, reported_logprobs
from draftaudit.engines.vllm.v2_code import APPLIED_BY, V2Code
from draftaudit.engines.vllm.v2_drafts import DRAFT_SAMPLERS, DraftSampler, QCache
from draftaudit.engines.vllm.v2_state import Callers, InBulk, OneByOne, in_bulk
from draftaudit.errors import ContractBreach
from draftaudit.rounds import Logprobs, Outcome, Requests, Round
from draftaudit.verifiers.parameters import apply_sampling, grammar_allows
from draftaudit.verifiers.shared import (
    Rows,
    left_alone,
    padded_logits,
    parameters_in_use,
    ragged_rows,
)
from draftaudit.verifiers.standins import Given, by_name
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
        refuse_contradictions(self.options.speculative_config, setup)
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
            keyed=setup.seeded,
            rule="match" if method == "strict" else "ratio",
            applied_by={
                name: APPLIED_BY[name] if engine.callers else "draftaudit"
                for name in parameters_in_use(setup)
            },
            not_run=_not_run(engine, setup),
            notes=config_notes(engine.source, engine.options.speculative_config),
        )

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        if self._drafter is None:
            engine = self._engine
            shared = self._cache if engine.q == engine.drafter_keeps else None
            cache = shared or QCache(engine, self._setup, engine.drafter_keeps)
            self._drafter = DRAFT_SAMPLERS[engine.options.draft_sampler](engine, self._setup, cache)
        return self._drafter.draft(requests, logits, step, self._entry.admit(requests))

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
        if (missing := self._setup.window + 1 - tokens.shape[1]) > 0 and not round.window.rows.any():
            tokens = torch.nn.functional.pad(tokens, (0, missing), value=-1)
        self._last = answer, round.window.rows + 1, tokens
        return Outcome(tokens.long(), counts.long())

    def logprobs(self) -> Logprobs:
        answer, rows, tokens = self._last
        if answer.logprobs_tensors is None:
            raise ContractBreach("the requests asked for logprobs, and got none")
        return reported_logprobs(answer.logprobs_tensors, rows.cumsum(0) - rows, tokens)

    def prepare(self, round: Round) -> Callable[[], object]:
        """The bare call of the engine for this round, to time it alone."""
        return self._call(round).run

    def _call(self, round: Round) -> EngineCall:
        batch, cache, q = self._batch(round), self._cache, None
        if cache:
            if not self._setup.engine_q:
                cache.write(round)
            q = cache.argument if self._engine.q_by_slot else cache.unpadded[round.requests.slot]
        self._engine.before_a_batch(batch.target_logits)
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
        return RaggedBatch(
            padded_logits(logits, setup), tokens, positions, rows.ends, slots, rows.spread(slots), rows.local
        )


class _SamplerEntry:
    """Enters where the model runner does."""

    def __init__(self, engine: V2Code, callers: Callers, setup: Setup, method: str) -> None:
        self._state = (InBulk if in_bulk(setup) else OneByOne)(callers, setup, engine.options.fp64_noise)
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
        self._setup, self._grammar = setup, None
        if "grammar" in parameters_in_use(setup):
            sizes = {"max_num_logits": setup.slots * (setup.window + 1), "vocab_size": setup.vocabulary}
            strides = {"mask_stride": setup.window + 1, "num_bonus_tokens": 1}
            self._grammar = by_name(callers.grammar_worker, offers | sizes | strides)

    def admit(self, requests: Requests) -> dict[str, Tensor]:
        self._state.admit(requests)
        return self._state.tables()

    def call(self, round: Round, batch: RaggedBatch, q: Any) -> EngineCall:
        requests, rows = round.requests, len(batch.pos)
        if len(self._indices) != rows:
            self._indices = torch.arange(rows, device=batch.pos.device)
        tokens, positions, indices = batch.draft_sampled, batch.pos, self._indices
        if self._setup.careful:  # a prefill puts tokens in the batch that have no logits
            tokens, positions = (torch.cat([column[:1], column]) for column in (tokens, positions))
            indices = indices + 1
        lengths = (requests.start + round.window.rows).int().add_(1)
        slots, ends, host_lengths = _on_host(requests.slot, batch.cu_num_logits, lengths)
        tables = self.admit(requests)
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
        if self._grammar:
            self._apply_grammar(self._grammar, round, batch.target_logits, input_batch)
        run = partial(self._verify, batch.target_logits, input_batch, q)
        # An inspection changes the batch around a request, and the two samplers may use its keys differently.
        if rows == len(slots) and not self._setup.careful:
            run = partial(self._state.sampler, batch.target_logits, input_batch)
        return EngineCall(run, tables | {"input_ids": tokens, "positions": positions})

    def _apply_grammar(self, make: Any, round: Round, logits: Tensor, input_batch: Given) -> None:
        """The adapter stands for the scheduler's matcher, and the engine applies the masks."""
        chosen, drafts = round.requests.sampling.grammar[:, 0, 0, 0] >= 0, round.window.rows
        allows = grammar_allows(round)
        sent = chosen[:, None].expand(allows.shape[:2])
        # An engine that is told how many rows have no draft takes only a request's own rows.
        if "mask_stride" not in make.keywords or "num_bonus_tokens" in make.keywords:
            sent = sent & (torch.arange(allows.shape[1], device=sent.device) <= drafts[:, None])
        names = list(map(str, input_batch.idx_mapping_np))
        vars(input_batch).update(req_ids=names, num_draft_tokens_per_req=drafts.int().cpu().numpy())
        make().apply_grammar_bitmask(
            logits, input_batch, list(compress(names, chosen.tolist())), bitmask(allows[sent])
        )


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

    def admit(self, requests: Requests) -> dict[str, Tensor]:
        self._by_slot["temperature"].scatter_(0, requests.slot, requests.sampling.temperature)
        self._by_slot["seed"].scatter_(0, requests.slot, requests.seed)
        return self._by_slot

    def call(self, round: Round, batch: RaggedBatch, q: Any) -> EngineCall:
        self.admit(round.requests)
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
    used = parameters_in_use(setup)
    layers = ["the scheduler and the model runner, which lay out the batch and end a request at its stop"]
    if not engine.callers:
        layers.append("RejectionSampler and Sampler, which apply the sampling parameters")
    else:
        layers += truncation_not_run(engine.options.truncation, used)
        if in_bulk(replace(setup, slots=limits.BATCH)):
            layers.append("in a batch of over 1,024 requests, the admission of each and its token counts")
        layers += ["the grammar's matcher, in whose place the adapter made the masks"] * ("grammar" in used)
        if engine.options.split_batches:
            layers.append(
                "a batch of over 1 GB of logits, for which `split_batches` lets a smaller one stand"
            )
    if engine.speculator:
        layers.append(f"the speculators' loops around {engine.speculator[1]}, which give it its positions")
    else:
        layers.append("the speculators, in whose place the adapter gave gumbel_sample its keys and its cache")
    return tuple(layers)
