"""Finds the parts of vLLM's V2 runner in a source, and what they are able to do."""

import ast
from typing import Any

import torch

from draftaudit.cases.sampling import PENALTIES, THINKING
from draftaudit.engines.vllm import Vllm
from draftaudit.engines.vllm.platform import (
    SAMPLING_PARAMS,
    SPECULATIVE_CONFIG,
    TRUNCATION,
    body_of,
    declared,
    methods,
    speculative_config,
    stand_in_for_the_platform,
    tests_for_dead_rows,
)
from draftaudit.engines.vllm.v2_state import Callers
from draftaudit.engines.vllm.v2_tables import HostTable, StagedTable
from draftaudit.errors import InputError, Unsupported
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC, offered
from draftaudit.verifiers.standins import defines, parameters, path_of
from draftaudit.verifiers.traits import Setup

_RUNNER = "vllm.v1.worker.gpu"
_CALLER = f"{_RUNNER}.spec_decode.rejection_sampler"
_CACHE = f"{_RUNNER}.spec_decode.draft_logits"
_SAMPLER = f"{_RUNNER}.sample.sampler"
_GUMBEL = f"{_RUNNER}.sample.gumbel"
_CHOSEN_LOGPROBS = f"{_RUNNER}.sample.logprob", "_fill_logprob_token_ids_kernel"

# The homes that a part has had, the latest first.
_KERNELS = (
    (f"{_RUNNER}.spec_decode.rejection_sampler_utils", "rejection_sample"),
    (f"{_RUNNER}.spec_decode.probabilistic_rejection_sampler_utils", "probabilistic_rejection_sample"),
    (_CALLER, "probabilistic_rejection_sample"),
)
_SPECULATORS = (
    (f"{_RUNNER}.spec_decode.speculator", "DraftModelSpeculator", "sample_draft"),
    (f"{_RUNNER}.spec_decode.eagle.speculator", "EagleSpeculator", "_sample_draft"),
)
_ABOVE_THE_KERNEL = (*map(path_of, (_CALLER, _SAMPLER, TRUNCATION)), SAMPLING_PARAMS, SPECULATIVE_CONFIG)
APPLIED_BY = {
    **dict.fromkeys(PENALTIES, "penalties.apply_penalties"),
    **dict.fromkeys(
        ("logit_bias", "allowed_tokens", "stop_tokens", "min_tokens"), "logit_bias.apply_logit_bias"
    ),
    "bad_words": "bad_words.apply_bad_words",
    **dict.fromkeys(THINKING, "thinking_budget.apply_thinking_budget"),
    "grammar": "StructuredOutputsWorker.apply_grammar_bitmask",
    "temperature": "gumbel.apply_temperature",
    "min_p": "min_p.apply_min_p",
    "top_k": "topk_topp_sampler.apply_top_k_top_p",
    "top_p": "topk_topp_sampler.apply_top_k_top_p",
}
_STATES = {
    "states": "SamplingStates",
    "penalties": "PenaltiesState",
    "logit_bias": "LogitBiasState",
    "bad_words": "BadWordsState",
}
_MODEL_SAMPLERS = {
    "dspark": ("DSparkSpeculator", "_sample_logits"),
    "dflash2": ("CandidateSampler", "sample"),
}
_SPLIT_ABOVE = "MAX_CHUNK_BYTES"
_CANDIDATES = 64  # the most that DFlash2's walk is given


class V2Code(Vllm):
    def __init__(self, source: Source, options: Vllm.Options) -> None:
        super().__init__(source, options)
        stand_in_for_the_platform(source, options.truncation)
        source.stand_in(
            f"{_RUNNER}.buffer_utils",
            UvaBackedTensor=HostTable,
            StagedWriteTensor=StagedTable,
            async_copy_to_gpu=lambda x, out: out.copy_(torch.as_tensor(x)),
        )
        # Counting NaNs is for metrics alone, and its module imports torch's compiler.
        source.stand_in("vllm.envs", VLLM_COMPUTE_NANS_IN_LOGITS=False)
        source.stand_in(f"{_RUNNER}.metrics.logits", get_num_nans=None)

        entry = options.entry or "sampler"
        if not options.entry and (absent := [path for path in _ABOVE_THE_KERNEL if not source.has(path)]):
            source.notes.append(f"{source.label} has no {absent[0]}, so only the kernels were audited.")
            entry = "kernel"

        # From above, the engine finds its own kernels, so a fork may call them what it likes.
        home, name = next(((m, n) for m, n in _KERNELS if defines(source, m, n)), _KERNELS[0])
        self.kernel: Any = None
        if entry == "kernel":
            self.kernel = source.require(home, name, "target_logits", "draft_sampled", "cu_num_logits")
        elif defines(source, home, name):
            self.kernel = source.require(home, name)
        takes, text = (parameters(self.kernel), source.read(path_of(home))) if self.kernel else ({}, "")
        self.q_by_slot = home != _CALLER or "expanded_idx_mapping" in takes
        self.needs_q = name.startswith("probabilistic") and "HAS_DRAFT_LOGITS" not in text
        self.cache_class = source.require(_CACHE, "DraftLogitsCache") if source.has(path_of(_CACHE)) else None

        noise = _GUMBEL if entry == "kernel" or source.has(path_of(_GUMBEL)) else _SAMPLER
        self.gumbel_sample = source.require(noise, "gumbel_sample")
        tempered = any("processed" in name for name in parameters(self.gumbel_sample) if "logits" in name)
        self.drafter_keeps = "tempered-logits" if tempered else "logits"
        self.q = options.q or self.drafter_keeps
        self.speculator = self._speculator()

        self.model_samplers = self._model_samplers()
        self.callers = self._callers() if entry == "sampler" else None
        has_blocks = "block" in self.callers.methods if self.callers else False
        has_blocks |= "use_block_verification" in takes
        # The marker came in no later than block verification. A kernel that has lost its test for it fails.
        has_dead_rows = has_blocks or tests_for_dead_rows(text)
        has_budget = not self.callers or source.has(path_of(f"{_RUNNER}.sample.thinking_budget"))
        if options.speculative_config and not self.callers:
            raise InputError(
                "The option `speculative_config` is read above the kernel: use `entry: sampler`."
            )
        self.supported_features = (
            BASIC
            | set(APPLIED_BY).difference(() if has_budget else THINKING)
            | {"greedy", "ragged", "capped", "engine_noise", "q_padding", "logit_padding", "greedy_ties"}
            | offered(block=has_blocks, dead_rows=has_dead_rows)
            | offered(**dict.fromkeys(("unseeded", "raw_logprobs", "processed_logprobs"), bool(self.callers)))
            | offered(chosen_logprobs=bool(self.callers) and defines(source, *_CHOSEN_LOGPROBS))
        )

    def method(self, setup: Setup) -> str:
        """The engine's `rejection_sample_method` for this setup."""
        label = self.source.label
        if setup.engine_q and self.q != self.drafter_keeps:
            raise Unsupported(f"the draft sampler of {label} keeps {self.drafter_keeps}, and `q` is {self.q}")
        if self.options.split_batches and (
            not (self.callers and hasattr(self.source.module(_CALLER), _SPLIT_ABOVE))
            or self.options.speculative_config.get("enable_adaptive_verification")
        ):
            raise Unsupported(f"{label} doesn't verify a large batch in parts")
        if (sampler := self.options.draft_sampler) != "speculator":
            if sampler not in self.model_samplers:
                raise Unsupported(f"{label} has no {sampler} draft sampler that can be entered alone")
            if not setup.engine_noise:
                raise Unsupported(f"the {sampler} draft sampler only matters with `noise: engine`")
            if sampler == "dflash2" and setup.vocabulary > _CANDIDATES:
                raise Unsupported(f"the dflash2 draft sampler keeps at most {_CANDIDATES} tokens of q")
        method: str = setup.method
        if self.callers and method == "standard" and "strict" in self.callers.methods:
            method = "probabilistic" if setup.has_q else "strict"
        chosen = self.options.speculative_config.get("rejection_sample_method", method)
        if (chosen == "block") != (method == "block"):
            raise Unsupported(f"`rejection_sample_method` is {chosen}, so there is no {method} verification")
        if self.needs_q and not setup.has_q and chosen in ("standard", "probabilistic"):
            raise Unsupported(f"the rejection kernel of {label} needs a q")
        return chosen

    def before_a_batch(self, logits: torch.Tensor) -> None:
        if self.options.split_batches:  # in about three parts. The engine counts bytes of float32
            setattr(self.source.module(_CALLER), _SPLIT_ABOVE, logits.numel() * 4 * 2 // 5)

    def _speculator(self) -> tuple[type, str] | None:
        """The speculators' class and its method that samples a draft, if they have one."""
        for module, owner, usual in _SPECULATORS:
            method = usual if defines(self.source, module, usual) else _renamed(self.source, module, owner)
            if method:
                self.source.require(module, f"{owner}.{method}")
                return self.source.require(module, owner), method
        return None

    def _model_samplers(self) -> dict[str, Any]:
        """The classes with a draft sampler of their own. Their base would import the whole drafter."""
        base = self.speculator[0] if self.speculator else object
        self.source.stand_in(f"{_RUNNER}.spec_decode.dflash.speculator", DFlashSpeculator=base)
        found = {}
        for name, (owner, method) in _MODEL_SAMPLERS.items():
            if defines(self.source, module := f"{_RUNNER}.spec_decode.{name}.speculator", method):
                self.source.excerpt(module, owner)
                self.source.require(module, f"{owner}.{method}")
                found[name] = self.source.require(module, owner)
        if "dflash2" in found:
            self.source.follow(found["dflash2"])
        return found

    def _callers(self) -> Callers:
        source = self.source
        caller = source.require(_CALLER, "RejectionSampler")
        sampler = source.require(_SAMPLER, "Sampler")
        source.require(_SAMPLER, "Sampler.apply_sampling_params", "logits")
        source.require(TRUNCATION, "apply_top_k_top_p")
        states = [source.require(f"{_RUNNER}.sample.{module}", name) for module, name in _STATES.items()]
        state = source.require(f"{_RUNNER}.states", "RequestState")
        post_update = source.require(f"{_RUNNER}.input_batch", "post_update")
        grammar = source.require(f"{_RUNNER}.structured_outputs", "StructuredOutputsWorker")
        for owner in (caller, sampler, state, grammar, *states):
            source.follow(owner)

        config = speculative_config(source, path_of(_CALLER), self.options.speculative_config)
        requests = declared(source, SAMPLING_PARAMS, "SamplingParams")
        return Callers(
            caller, sampler, state, post_update, grammar, requests, config, methods(source, path_of(_CALLER))
        )


def _renamed(source: Source, module: str, owner: str) -> str | None:
    """The method that turns hidden states into one draft and its q, by what it takes and what it calls."""
    if not source.has(path_of(module)):
        return None
    text = source.original(path_of(module)).decode(errors="replace")
    for node in body_of(text, path_of(module), owner):
        if isinstance(node, ast.FunctionDef) and "gumbel_sample" in ast.unparse(node):
            takes = {argument.arg for argument in node.args.args}
            if {"hidden_states", "draft_logits", "draft_step"} <= takes:
                return node.name
    return None
