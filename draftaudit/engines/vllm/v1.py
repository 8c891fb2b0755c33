"""Plays a round through the `RejectionSampler` of vLLM's V1 runner, which samples the bonus token too."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.sampling import PENALTIES
from draftaudit.engines.vllm import VllmV1, v1_early
from draftaudit.engines.vllm.platform import (
    TRUNCATION,
    check_config,
    config_traits,
    refuse_contradictions,
    stand_in_for_the_platform,
    truncation_not_run,
)
from draftaudit.engines.vllm.requests import no_logprobs, reported_logprobs, request_fields
from draftaudit.engines.vllm.settings import rejection_methods
from draftaudit.engines.vllm.unbooted import DeclaredConfig
from draftaudit.rounds import Logprobs, Outcome, Requests, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC, offered
from draftaudit.verifiers.layers import OWN_LOOP
from draftaudit.verifiers.parameters import by_token
from draftaudit.verifiers.shared import (
    draft_probabilities,
    left_alone,
    padded_logits,
    parameters_in_use,
    ragged_rows,
)
from draftaudit.verifiers.standins import Given, by_name, defines, parameters
from draftaudit.verifiers.traits import Setup, Traits

_CALLER = "vllm.v1.sample.rejection_sampler"
_PROCESSORS = "vllm.v1.sample.logits_processor.builtin"
_PROPOSERS = ("vllm.v1.spec_decode.llm_base_proposer", "vllm.v1.spec_decode.eagle")
_SAMPLE_DRAFT = "compute_probs_and_sample_next_token"
_APPLIED_BY = {
    **dict.fromkeys(PENALTIES, "penalties.apply_all_penalties"),
    **dict.fromkeys(("temperature", "top_k", "top_p"), "rejection_sampler.apply_sampling_constraints"),
    "allowed_tokens": "RejectionSampler.apply_logits_processors",
    "bad_words": "bad_words.apply_bad_words_with_drafts",
    **dict.fromkeys(("stop_tokens", "min_tokens"), "builtin.MinTokensLogitsProcessor"),
}


class V1Adapter(VllmV1):
    def __init__(self, source: Source, options: VllmV1.Options) -> None:
        super().__init__(source, options)
        self.stand_in_for_the_platform()
        source.stand_in("vllm", SamplingParams=Given)
        source.stand_in("vllm._aiter_ops", rocm_aiter_ops=Given("rocm_aiter_ops", is_enabled=lambda: False))
        source.excerpt("vllm.model_executor.layers.utils", "apply_penalties")
        self.has_repetition_operator = defines(source, "vllm._custom_ops", "apply_repetition_penalties")
        if self.has_repetition_operator:
            source.excerpt("vllm._custom_ops", "apply_repetition_penalties_torch")
            repetition = source.require("vllm._custom_ops", "apply_repetition_penalties_torch")
            source.stand_in("vllm._custom_ops", apply_repetition_penalties=repetition)

        forward = source.require(
            _CALLER, "RejectionSampler.forward", "metadata", "draft_probs", "sampling_metadata"
        )
        self.is_early = "bonus_token_ids" in parameters(forward)
        self.greedy_temperature = v1_early.greedy_temperature(source) if self.is_early else 0.0
        self.rejection_sampler = source.require(_CALLER, "RejectionSampler")
        self.sampler = source.require("vllm.v1.sample.sampler", "Sampler")
        self.layout = source.require("vllm.v1.spec_decode.metadata", "SpecDecodeMetadata")
        self.metadata = source.require("vllm.v1.sample.metadata", "SamplingMetadata")
        check_config(source, options.speculative_config)
        self.fields_read: set[str] = set()
        parse = getattr(self.rejection_sampler, "parse_output", None)
        self.packs_logprobs = parse is not None and "logprobs_tensors" not in parameters(parse)
        """Whether it gives logprobs only for the tokens that it emits."""
        has_min_tokens = hasattr(source.module(_CALLER), "MinTokensLogitsProcessor") or defines(
            source, _PROCESSORS, "apply_with_spec_decode"
        )
        if has_min_tokens:
            self.min_tokens = source.require(_PROCESSORS, "MinTokensLogitsProcessor")
            source.follow(self.min_tokens)
        for owner in (self.rejection_sampler, self.sampler, source.require(TRUNCATION, "TopKTopPSampler")):
            source.follow(owner)

        self.sample_draft = None
        if proposer := next(
            (module for module in _PROPOSERS if defines(source, module, _SAMPLE_DRAFT)), None
        ):
            source.excerpt(proposer, _SAMPLE_DRAFT)
            self.sample_draft = source.require(proposer, _SAMPLE_DRAFT, "logits", "sampling_metadata")
        self.supported_features = (
            BASIC
            | (set(_APPLIED_BY) - {"min_tokens"})
            | {"greedy", "greedy_ties", "ragged", "capped", "unseeded", "logit_padding"}
            | offered(raw_logprobs=not self.is_early, processed_logprobs=not self.is_early)
            | offered(engine_noise=bool(self.sample_draft))
            | offered(dead_rows="block" in rejection_methods(source))  # the marker came in with that method
            | offered(min_tokens=has_min_tokens)
        )

    def stand_in_for_the_platform(self) -> None:
        stand_in_for_the_platform(self.source, self.options.truncation)

    def start(self, setup: Setup) -> "V1Verifier":
        refuse_contradictions(self.options.speculative_config, setup)
        return V1Verifier(self, setup)


class V1Verifier:
    def __init__(self, engine: V1Adapter, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        self._used = parameters_in_use(setup)
        greedy = [kind.temperature == 0 for kind in setup.mix]
        self._moods = {"all_greedy": all(greedy), "all_random": not any(greedy)}
        self._fp64 = {"use_fp64_gumbel": engine.options.fp64_noise}
        self._kinds = [
            Given("SamplingParams", structured_outputs=None, **request_fields(kind, setup))
            for kind in setup.mix
        ]
        mode = {"logprobs_mode": f"{setup.logprobs}_logprobs"} if setup.logprobs else {}
        offers = {
            "sampler": by_name(engine.sampler, self._fp64 | mode)(),
            "spec_config": DeclaredConfig(
                engine.source, engine.options.speculative_config, engine.fields_read
            ),
            "device": engine_device(setup.device),
        }
        self._verify = by_name(engine.rejection_sampler, offers)()
        if engine.is_early:
            self._verify = partial(v1_early.verify, offers["sampler"], self._verify)
        slots = setup.slots if setup.engine_q else 0
        self._kept_q = torch.zeros(slots, setup.window, setup.vocabulary, device=setup.device)
        seeded = engine.options.seeded and setup.seeded
        self._generators = [torch.Generator(setup.device) for _ in range(setup.slots if seeded else 0)]
        self._generator_states: dict[int, tuple[int, Tensor]] = {}  # by slot, before a round of that age
        not_run = [
            *OWN_LOOP,
            "FlashInfer's sampler",
            *truncation_not_run(engine.options.truncation, self._used),
        ]
        if engine.is_early:
            not_run.append(v1_early.NOT_RUN)
        if "repetition_penalty" in self._used and engine.has_repetition_operator:
            not_run.append("the CUDA operator for repetition, in whose place the engine's torch code ran")
        applied_by = {name: _APPLIED_BY[name] for name in self._used}
        slow = seeded or "bad_words" in self._used
        penalised = not set(PENALTIES).isdisjoint(self._used)
        self.traits = Traits(
            keyed=False,
            slow=slow,
            applied_by=applied_by,
            not_run=tuple(not_run),
            notes=(v1_early.PENALTIES_NOTE,) if engine.is_early and penalised else (),
            **config_traits(engine.options.speculative_config, engine.fields_read, setup),
        )

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        assert self._engine.sample_draft
        metadata = Given("SamplingMetadata", temperature=self._temperature(requests), **self._moods)
        offers = {"logits": logits.to(torch.float32, copy=True), "sampling_metadata": metadata}
        drafts, q = by_name(self._engine.sample_draft, offers | self._fp64)()
        if self._setup.engine_q:
            self._kept_q[requests.slot, step] = q
        return drafts

    def verify(self, round: Round) -> Outcome:
        call = self._call(round)
        arguments = call.keywords
        inputs = arguments | vars(arguments["metadata"]) | vars(arguments["sampling_metadata"])
        with left_alone(self._setup, inputs):
            self._last = call()
        tokens = self._last.sampled_token_ids
        missing = self._setup.window + 1 - tokens.shape[1]
        tokens = torch.nn.functional.pad(tokens.long(), (0, missing), value=-1)
        return Outcome(tokens, (tokens != -1).sum(1))

    def logprobs(self) -> Logprobs:
        tokens, tensors = self._last.sampled_token_ids, self._last.logprobs_tensors
        if tensors is None:
            raise no_logprobs()
        first_rows = torch.arange(len(tokens), device=tokens.device) * tokens.shape[1]
        if self._engine.packs_logprobs:
            counts = (tokens != -1).sum(1)
            first_rows = counts.cumsum(0) - counts
        missing = self._setup.window + 1 - tokens.shape[1]
        return reported_logprobs(tensors, first_rows, torch.nn.functional.pad(tokens, (0, missing), value=-1))

    def _call(self, round: Round) -> partial[Any]:
        window, counts = self._setup.window, round.window.rows
        drafts, rows = ragged_rows(counts, window), ragged_rows(counts + 1, window + 1)
        indices = torch.arange(len(rows.local), dtype=torch.int32, device=counts.device)
        fields = {
            "draft_token_ids": drafts.take(round.draft_tokens).int(),
            "num_draft_tokens": counts.tolist(),
            "cu_num_draft_tokens": drafts.ends[1:].clone(),
            "cu_num_sampled_tokens": rows.ends[1:].clone(),
            "target_logits_indices": indices[: len(drafts.request)] + drafts.request,
            "bonus_logits_indices": rows.ends[1:] - 1,
            "logits_indices": indices,
        }
        layout = by_name(self._engine.layout, fields)()
        q = self._q(round)
        return partial(
            self._verify,
            metadata=layout,
            draft_probs=None if q is None else drafts.take(q),
            logits=padded_logits(rows.take(round.target_logits), self._setup),
            sampling_metadata=self._sampling(round, layout.num_draft_tokens),
        )

    def _temperature(self, requests: Requests) -> Tensor:
        temperature = requests.sampling.temperature
        return temperature.masked_fill(temperature == 0, self._engine.greedy_temperature)

    def _q(self, round: Round) -> Tensor | None:
        """Return q as float32 probabilities [B, K, V], or None if the verifier gets none."""
        if round.draft_logits is None or self._moods["all_greedy"]:
            return None
        if self._setup.engine_q:
            return self._kept_q[round.requests.slot]
        return draft_probabilities(round)

    def _sampling(self, round: Round, counts: list[int]) -> Any:
        sampling, vocabulary = round.requests.sampling, self._setup.vocabulary
        zeros = torch.zeros_like(sampling.temperature)
        top_k, presence, repetition = sampling.top_k, sampling.presence_penalty, sampling.repetition_penalty
        if top_k is not None:
            top_k = top_k.masked_fill((top_k == 0) | (top_k > vocabulary), vocabulary).int()
        offers: dict[str, Any] = self._moods | {
            "temperature": None if self._moods["all_greedy"] else self._temperature(round.requests),
            "top_k": top_k,
            "top_p": None if sampling.top_p is None else sampling.top_p.clone(),
            "no_penalties": set(PENALTIES).isdisjoint(self._used),
            "presence_penalties": zeros if presence is None else presence.clone(),
            "repetition_penalties": zeros + 1 if repetition is None else repetition.clone(),
            "frequency_penalties": zeros
            if sampling.frequency_penalty is None
            else sampling.frequency_penalty.clone(),
            "prompt_token_ids": None,
            "output_token_ids": [],
            "generators": self._own_generators(round.requests) if self._generators else {},
            "max_num_logprobs": self._setup.most_logprobs(round.requests.trial.tolist())
            if self._setup.logprobs
            else None,
            "allowed_token_ids_mask": None,
            "bad_words_token_ids": {},
            "min_p": None,
            "min_tokens": {},
            "logit_bias": [],
            "logitsprocs": Given("LogitsProcessors", argmax_invariant=[], non_argmax_invariant=[]),
        }
        if sampling.allowed_tokens is not None:
            listed = by_token(sampling.allowed_tokens, vocabulary)
            offers["allowed_token_ids_mask"] = ~listed & listed.any(1, keepdim=True)
        if {*PENALTIES, "bad_words", "min_tokens"} & set(self._used):
            offers |= self._histories(round, counts)
        return by_name(self._engine.metadata, offers)()

    def _own_generators(self, requests: Requests) -> dict[int, torch.Generator]:
        """Return by row the generators of every other request. As in the runner, each is seeded only once."""
        generators = {}
        rows = zip(requests.slot.tolist(), requests.seed.tolist(), requests.age.tolist(), strict=True)
        for row, (slot, seed, age) in enumerate(rows):
            if slot % 2:
                continue
            generators[row] = generator = self._generators[slot]
            if age == 0 or slot not in self._generator_states:
                generator.manual_seed(seed)
            elif age == self._generator_states[slot][0]:  # a check plays the round again
                generator.set_state(self._generator_states[slot][1])
            self._generator_states[slot] = age, generator.get_state()
        return generators

    def _histories(self, round: Round, counts: list[int]) -> dict[str, Any]:
        """Return the fields of `SamplingMetadata` for the parameters that read a request's output."""
        history, requests = round.requests.history(), round.requests
        outputs = _lists(history[:, 1:], requests.generated.tolist())
        kinds = [self._kinds[trial % len(self._kinds)] for trial in requests.trial.tolist()]
        words = {row: kind.bad_words_token_ids for row, kind in enumerate(kinds) if kind.bad_words_token_ids}
        processors = []
        if "min_tokens" in self._used:
            processors.append(self._engine.min_tokens(None, engine_device(self._setup.device), False))
            added = [(row, kind, None, outputs[row]) for row, kind in enumerate(kinds)]
            processors[0].update_state(Given("BatchUpdate", added=added, removed=[], moved=[]))
        return {
            "prompt_token_ids": history[:, :1].clone(),
            "output_token_ids": outputs,
            "spec_token_ids": _lists(round.draft_tokens, counts),
            "bad_words_token_ids": words,
            "logitsprocs": Given("LogitsProcessors", argmax_invariant=[], non_argmax_invariant=processors),
        }


def _lists(tokens: Tensor, lengths: list[int]) -> list[list[int]]:
    return [row[:length] for row, length in zip(tokens.tolist(), lengths, strict=True)]
