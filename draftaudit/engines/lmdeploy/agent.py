"""Plays a round through lmdeploy's `SpecModelAgent._rejection_sampling`, from raw logits to tokens."""

import logging
from collections.abc import Coroutine
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from draftaudit.engines.lmdeploy import Lmdeploy
from draftaudit.errors import ContractBreach, Misfit, Unsupported
from draftaudit.rounds import Logprobs, Outcome, Requests, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC
from draftaudit.verifiers.catalogue import unaudited
from draftaudit.verifiers.lookup import annotated, find
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.shared import draft_probabilities, left_alone, parameters_in_use
from draftaudit.verifiers.standins import Given, fields_of, fitting, made, path_of
from draftaudit.verifiers.traits import Setup, Traits

_ROOT = "lmdeploy.pytorch"
_AGENT = f"{_ROOT}.spec_decode.spec_agent"
_PROCESSOR = f"{_ROOT}.engine.logits_process"
_EXCERPTED = ("lmdeploy.messages", *(f"{_ROOT}.{name}" for name in ("engine.model_agent.agent", "messages")))
_FOLDERS = {"triton": "cuda", "torch": "default"}
_OPERATORS = {  # by module: the operator's name, and how its class begins in each folder
    "rejection_sampling": ("RejectionSampling", {"cuda": "Cuda", "default": "Default"}),
    "multinomial_sampling": ("MultinomialSampling", {"cuda": "Triton", "default": "Default"}),
}


class LmdeployAgent(Lmdeploy):
    sampling_order = ("repetition_penalty", "temperature", "top_k", "top_p", "min_p")
    supported_features = BASIC | {
        *sampling_order,
        *("greedy", "greedy_ties", "capped", "bad_words", "stop_tokens", "min_tokens", "raw_logprobs"),
    }

    def __init__(self, source: Source, options: Lmdeploy.Options) -> None:
        super().__init__(source, options)
        source.stand_in("lmdeploy.utils", get_logger=logging.getLogger)
        for module in _EXCERPTED:
            source.excerpt(module)
        _choose_operators(source, options.operators)
        self.has_torch_verifier = source.has(path_of(f"{_ROOT}.backends.default.rejection_sampling"))
        source.require(f"{_ROOT}.nn.multinomial_sampling", "multinomial_sampling")
        source.follow(find(source, "FusedLogitsProcessor", _AGENT))
        source.stand_in(_AGENT, build_specdecode_proposer=lambda *_, **__: Given("the proposer"))
        self._agent = source.require(_AGENT, "SpecModelAgent")
        inputs = ("model_inputs", "extra_inputs", "sampling_inputs")
        self.verify = source.require(_AGENT, "SpecModelAgent._rejection_sampling", *inputs)
        self.model_inputs, self.extra_inputs, self.sampling_inputs = (
            annotated(source, self.verify, name) for name in inputs
        )
        with fitting(source):
            source.follow(type(self.agent(1, None).rejection_sampler))
        classes = (
            find(source, "SpeculativeConfig", "lmdeploy.messages", "lmdeploy"),
            find(source, "SamplingParam", f"{_ROOT}.messages", f"{_ROOT}.engine.engine_instance"),
        )
        offered = [name for settings in classes for name in fields_of(settings)]
        source.omissions += unaudited(source.origin.name, offered, Path(__file__).with_name("settings.yaml"))

    def agent(self, window: int, logprobs_mode: str | None) -> Any:
        """Make the engine's agent with its own constructor. It has no draft model."""
        spec, misc, backend, distribution = (
            annotated(self.source, self._agent.__init__, name)
            for name in ("specdecode_config", "misc_config", "backend_config", "dist_ctx")
        )
        ranks = made(distribution, dist_config=made(annotated(self.source, spec, "dist_config")))
        return made(
            self._agent,
            {"inputs_strategy": Given("ModelInputsStrategy", create_make_dummy_meta=lambda config: None)},
            specdecode_config=made(spec, {"method": "eagle"}, num_speculative_tokens=window),
            misc_config=made(misc, logprobs_mode=logprobs_mode),
            backend_config=made(backend),
            dist_ctx=ranks,
        )

    def start(self, setup: Setup) -> "LmdeployVerifier":
        if self.options.operators == "torch" and not self.has_torch_verifier:
            raise Unsupported(f"{self.source.label} has no torch operator for rejection sampling")
        with fitting(self.source):
            return LmdeployVerifier(self, setup)


class LmdeployVerifier:
    def __init__(self, engine: LmdeployAgent, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        _refuse_another_law(engine.source.label, setup)
        self._agent = engine.agent(setup.window, setup.logprobs and "raw_logprobs")
        self._sampler = self._agent.rejection_sampler
        self._top_ks = [kind.top_k if kind.temperature else 1 for kind in setup.mix]
        notes = order_notes(engine.sampling_order, setup.mix)
        if setup.has_q:
            notes = ("The engine's own drafts are greedy, and it never gives its sampler a q.", *notes)
        other = {"triton": "the torch operators for other devices", "torch": "the Triton operators for CUDA"}
        self.traits = Traits(
            keyed=False,
            applied_by=dict.fromkeys(parameters_in_use(setup), "logits_process.FusedLogitsProcessor"),
            not_run=(
                "the scheduler and make_sampling_inputs, which lay out the batch, its bans and its seeds",
                "the proposers",
                "guided decoding",
                other[engine.options.operators],
            ),
            notes=notes,
        )

    def verify(self, round: Round) -> Outcome:
        engine, requests, width = self._engine, round.requests, self._setup.window + 1
        q = None if round.draft_logits is None else draft_probabilities(round)
        drafts = round.draft_tokens.clone()
        if q is not None:
            self._agent.rejection_sampler = partial(self._sampler, draft_probs=q)
        with fitting(engine.source):
            logits = round.target_logits.flatten(0, 1).clone()
            extra = made(engine.extra_inputs, target_logits=logits, output_draft_token_ids=drafts)
            sampling = self._sampling_inputs(requests)
            with left_alone(self._setup, vars(sampling) | {"draft_token_ids": drafts, "draft_probs": q}):
                answer = _finish(engine.verify(self._agent, self._model_inputs(round), extra, sampling))
        tokens, counts = answer.output_token_ids, width - answer.num_rejected_tokens
        if self._setup.careful:  # the engine goes on from `next_token_ids`, whatever it has emitted
            last = tokens.gather(1, (counts.long() - 1).clamp(0, width - 1)[:, None]).squeeze(1)
            if (last != answer.next_token_ids).any():
                raise ContractBreach(
                    "next_token_ids isn't the last token that the request was given",
                    code="contract.next-token",
                )
        self._last = answer
        return Outcome(tokens, counts)

    def logprobs(self) -> Logprobs:
        tokens, reported = self._last.output_token_ids, self._last.logprobs
        if reported is None:
            raise ContractBreach(
                "the requests asked for logprobs, and got none", code="contract.missing-logprobs"
            )
        ids, values = (part.view(*tokens.shape, -1) for part in (reported.indices, reported.vals))
        own = values[..., 0].masked_fill(ids[..., 0] != tokens, torch.nan)
        return Logprobs(own, top_ids=ids[..., 1:], top_values=values[..., 1:])

    def _model_inputs(self, round: Round) -> Any:
        requests, width = round.requests, self._setup.window + 1
        described = {
            "input_ids": torch.cat([requests.last[:, None], round.draft_tokens], 1).view(1, -1),
            "history_lengths": requests.start.clone(),
            "num_ignored_history": torch.zeros_like(requests.start),
            "max_q_seqlen": width,
            "max_kv_seqlen": int(requests.start.max()) + width,
            "sum_kv_seqlen": int((requests.start + width).sum()),
        }
        lengths = torch.full_like(requests.last, width)
        return made(self._engine.model_inputs, described, seq_length=lengths, is_decoding=True)

    def _sampling_inputs(self, requests: Requests) -> Any:
        """Make the batch's `SamplingInputs`, in which a greedy request has top-k 1 at temperature 1."""
        sampling = requests.sampling
        greedy = sampling.temperature == 0
        top_k = torch.zeros_like(requests.last) if sampling.top_k is None else sampling.top_k
        top_k = top_k.masked_fill(greedy, 1).clamp_(max=self._setup.vocabulary)
        repeated = None
        if sampling.repetition_penalty is not None:
            # It penalises only what it generated, so the prompt's token is given as the first of that.
            history = requests.history()
            committed = torch.arange(history.shape[1], device=history.device) <= requests.generated[:, None]
            repeated = torch.where(committed, history, history[:, :1])
        most = self._setup.most_logprobs(requests.trial.tolist()) if self._setup.logprobs else None
        return made(
            self._engine.sampling_inputs,
            {"has_greedy": 1 in self._top_ks},
            temperature=sampling.temperature.masked_fill(greedy, 1),
            repetition_penalty=sampling.repetition_penalty,
            generated_ids=repeated,
            top_k=top_k if len(set(self._top_ks)) > 1 else None,
            top_p=sampling.top_p,
            min_p=sampling.min_p,
            max_top_k=min(max(self._top_ks), self._setup.vocabulary) if all(self._top_ks) else 0,
            random_seeds=requests.seed & 0xFFFFFFFF,
            random_offsets=requests.start + 1,
            logits_processors=[],
            max_num_logprobs=-1 if most is None else max(most, 1),  # to the engine, 0 asks for none
            batch_size=len(greedy),
            **_bans(requests),
        )


def _bans(requests: Requests) -> dict[str, Tensor]:
    """Return the bans: bad words, and the stop tokens of a request that is short of its `min_tokens`."""
    sampling = requests.sampling
    bans: dict[str, Tensor] = {}
    if sampling.bad_words is not None:
        bans |= {"bad_words": sampling.bad_words[..., 0], "bad_mask": sampling.bad_words[..., 0] >= 0}
    if sampling.min_tokens is not None and sampling.stop_tokens is not None:
        bans |= {"stop_words": sampling.stop_tokens, "stop_mask": sampling.stop_tokens >= 0}
        bans["num_ignore_eos"] = sampling.min_tokens - requests.generated
    return bans


def _refuse_another_law(label: str, setup: Setup) -> None:
    """Raise `Unsupported` where the engine without speculation doesn't follow the case's law either."""
    if any(len(word) > 1 for kind in setup.mix for word in kind.bad_words):
        raise Unsupported(f"{label} has no bad words of several tokens")
    if setup.greedy_ties and any(kind.temperature for kind in setup.mix):
        raise Unsupported(f"{label} has no rule for a greedy request's ties beside requests that sample")
    if setup.logprobs and setup.dtype != "float32":
        raise Unsupported(f"{label} rounds its logprobs to {setup.dtype}", feature="raw_logprobs")


def _choose_operators(source: Source, operators: str) -> None:
    """Stand in for the engine's backend, which would import every kernel in order to pick these two."""
    kernel = source.require(f"{_ROOT}.kernels.cuda.multinomial_sampling", "multinomial_sampling")
    source.stand_in(f"{_ROOT}.kernels.cuda", multinomial_sampling=kernel)
    classes: dict[tuple[str, str], type] = {}

    def build(name: str) -> Any:
        return classes[_FOLDERS[operators], name]()

    backend = Given(
        "OpsBackend",
        build_op=lambda spec: build(type(spec).__name__.removesuffix("BuildSpec")),
        get_layer_impl_builder=lambda kind: Given("Builder", build=partial(build, kind.name)),
    )
    source.stand_in(f"{_ROOT}.backends", get_backend=lambda backend_type=None: backend)
    for module, (name, prefixes) in _OPERATORS.items():
        if not source.has(path_of(f"{_ROOT}.backends.{module}")):
            continue
        for folder, prefix in prefixes.items():
            classes[folder, name] = source.require(
                f"{_ROOT}.backends.{folder}.{module}", f"{prefix}{name}Impl"
            )
            source.follow(classes[folder, name])


def _finish(coroutine: Coroutine[Any, None, Any]) -> Any:
    """Run the engine's coroutine to its end. Without a grammar, it has nothing to wait for."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    coroutine.close()
    raise Misfit("The engine's _rejection_sampling waits for something that the adapter doesn't supply.")
