"""Finds the parts of vLLM's V2 runner in a source, and what they are able to do."""

import ast
from typing import Any

import torch

from draftaudit.cases.sampling import PENALTIES, THINKING, in_use
from draftaudit.engines.vllm import Vllm
from draftaudit.engines.vllm.answers import PARTS
from draftaudit.engines.vllm.loop import VllmEngine
from draftaudit.engines.vllm.platform import TRUNCATION, check_config, stand_in_for_the_platform
from draftaudit.engines.vllm.runner import BootedRunner
from draftaudit.engines.vllm.settings import (
    features_lacking,
    method_name,
    rejection_methods,
    require_arguments,
    unaudited,
)
from draftaudit.engines.vllm.unbooted import UnbootedRunner
from draftaudit.errors import InputError, Unsupported
from draftaudit.loop.processes import WontBoot
from draftaudit.omissions import Cause, Omission
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import BASIC, offered
from draftaudit.verifiers.standins import defines, parameters, path_of
from draftaudit.verifiers.traits import Setup

_RUNNER = "vllm.v1.worker.gpu"
_CALLER = f"{_RUNNER}.spec_decode.rejection_sampler"
_GUMBEL = f"{_RUNNER}.sample.gumbel"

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
_ON_LOGITS = {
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
APPLIED_BY = _ON_LOGITS | {"forced_tokens": "trace_replay.TraceReplayState"}
_OF_THE_KERNEL = BASIC | {
    *_ON_LOGITS,
    *("greedy", "greedy_ties", "ragged", "capped", "engine_noise", "q_padding", "logit_padding"),
}
_OF_THE_SAMPLERS = {
    *("block", "dead_rows", "unseeded", "forced_tokens"),
    *("raw_logprobs", "processed_logprobs", "chosen_logprobs", "raw_logits"),
}
_MODEL_SAMPLERS = {
    "dspark": ("DSparkSpeculator", "_sample_logits"),
    "dflash2": ("CandidateSampler", "sample"),
}
SPLIT_ABOVE = "MAX_CHUNK_BYTES"
_CANDIDATES = 64  # the most that DFlash2's walk is given


class V2Layout(Vllm):
    """Loads the V2 runner's code from `RejectionSampler` down, or with `entry: kernel` only its kernels."""

    def __init__(self, source: Source, options: Vllm.Options) -> None:
        super().__init__(source, options)
        self.has_samplers = options.entry != "kernel"
        if options.speculative_config and not self.has_samplers:
            raise InputError(
                "The option `speculative_config` is read above the kernel: use `entry: sampler`."
            )
        check_config(source, options.speculative_config)
        stand_in_for_the_platform(source, options.truncation)
        # Counting NaNs is for metrics alone, and its module imports torch's compiler.
        source.stand_in("vllm.envs", VLLM_COMPUTE_NANS_IN_LOGITS=False)
        source.stand_in(f"{_RUNNER}.metrics.logits", get_num_nans=None)
        self.runner = self._runner()
        self._load_kernel()
        self.speculator = self._speculator()
        self.model_samplers = self._model_samplers()
        self.cache_class = self.runner.q_cache_class()
        if self.has_samplers:
            self._load_samplers()

        noise = (
            _GUMBEL
            if source.has(path_of(_GUMBEL)) or not self.has_samplers
            else self.classes["sampler"].__module__
        )
        self.gumbel_sample = source.require(noise, "gumbel_sample")
        tempered = any("processed" in name for name in parameters(self.gumbel_sample) if "logits" in name)
        self.drafter_keeps = "tempered-logits" if tempered else "logits"
        self.q = options.q or self.drafter_keeps

    def method(self, setup: Setup) -> str:
        """Return the engine's `rejection_sample_method` for this setup, or raise `Unsupported`."""
        label = self.source.label
        if setup.engine_q and self.q != self.drafter_keeps:
            raise Unsupported(f"the draft sampler of {label} keeps {self.drafter_keeps}, and `q` is {self.q}")
        if self.options.split_batches and (
            not (self.has_samplers and hasattr(self.caller, SPLIT_ABOVE))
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
        method = method_name(self._methods if self.has_samplers else (), setup.method, setup.has_q)
        chosen = self.options.speculative_config.get("rejection_sample_method", method)
        if (chosen == "block") != (method == "block"):
            raise Unsupported(f"`rejection_sample_method` is {chosen}, so there is no {method} verification")
        if self._needs_q and not setup.has_q and chosen in ("standard", "probabilistic"):
            raise Unsupported(f"the rejection kernel of {label} needs a q")
        return chosen

    def arguments(self, setup: Setup) -> dict[str, Any]:
        """Return the further arguments of an engine that serves this setup, or raise `Unsupported`."""
        arguments: dict[str, Any] = {}
        if "forced_tokens" in in_use(setup.mix):
            arguments["enable_trace_replay"] = True
            if any(0 < len(kind.forced_tokens) < setup.length + setup.window for kind in setup.mix):
                raise Unsupported("vLLM ends a reply with its forced tokens, so they must outlast its rounds")
        if self.options.sampling_mask:
            arguments |= {"return_sampling_mask": True, "logprobs_mode": "processed_logprobs"}
            if setup.logprobs == "raw" or self.options.raw_logits:
                raise Unsupported("with sampling masks, vLLM gives only processed logprobs")
        if self.options.raw_logits:
            arguments["logprobs_mode"] = "raw_logits"
            if "raw_logits" not in self.supported_features:
                raise Unsupported(f"{self.source.label} can't report logits in place of logprobs")
            if setup.logprobs == "processed":
                raise Unsupported("with `raw_logits`, vLLM gives no processed logprobs")
        if arguments and not isinstance(self.runner, BootedRunner):
            raise Unsupported(f"`{next(iter(arguments))}` needs samplers that the engine's own boot has made")
        require_arguments(self.source, arguments)
        return arguments

    def _runner(self) -> BootedRunner | UnbootedRunner:
        source = self.source
        if not self.has_samplers:
            return UnbootedRunner(source, self.options)
        cause: Cause = "substituted"
        if source.origin.renamed:
            reason = "its package has another name"
        elif not VllmEngine.recognises(source):
            reason = "it isn't a whole engine"
        else:
            try:
                return BootedRunner(source, self.options)
            except WontBoot as error:
                reason = str(error).partition("\n")[0].rstrip(".")
                # An import may fail for what this machine lacks, but the user's own edit may break the start.
                if error.facts.get("stage") == "start" and (source.patched or not source.origin.is_published):
                    cause = "failed"
        what = f"The samplers of {source.label} got its declared defaults, as it can't boot here: {reason}."
        source.omissions.append(Omission(kind="setting", cause=cause, what=what))
        return UnbootedRunner(source, self.options)

    def _load_kernel(self) -> None:
        """Load the function that launches the kernels. From above, the engine finds it under any name."""
        source = self.source
        home, name = next(((m, n) for m, n in _KERNELS if defines(source, m, n)), _KERNELS[0])
        self.kernel: Any = None
        if not self.has_samplers:
            self.kernel = source.require(home, name, "target_logits", "draft_sampled", "cu_num_logits")
        elif defines(source, home, name):
            self.kernel = source.require(home, name)
        takes = parameters(self.kernel) if self.kernel else {}
        self.q_by_slot = home != _CALLER or "expanded_idx_mapping" in takes
        self._needs_q = "draft_logits" in takes and takes["draft_logits"].annotation is torch.Tensor
        blocks = "use_block_verification" in takes
        # A runner that gathers q for the kernel keeps it too, and as wide as the target.
        self._of_the_kernel = _OF_THE_KERNEL | offered(narrow_q=self.q_by_slot)
        self.supported_features = self._of_the_kernel | offered(block=blocks, dead_rows=blocks)

    def _load_samplers(self) -> None:
        source = self.source
        self.classes = {part: self.runner.part_class(part) for part in PARTS}
        self.caller = source.module(self.classes["rejection_sampler"].__module__)
        self.post_update, self.batch_class = map(self.runner.imported, ("post_update", "InputBatch"))
        self.request_class = source.require("vllm.sampling_params", "SamplingParams")
        source.require(TRUNCATION, "apply_top_k_top_p")
        for owner in self.classes.values():
            _follow_with_members(source, owner)
        self._methods = rejection_methods(source)
        self.supported_features = (self._of_the_kernel | _OF_THE_SAMPLERS) - features_lacking(source)
        source.omissions += unaudited(source)

    def _speculator(self) -> tuple[type, str] | None:
        """Return the speculators' class and its method that samples a draft, if they have one."""
        for module, owner, usual in _SPECULATORS:
            method = usual if defines(self.source, module, usual) else _renamed(self.source, module, owner)
            if method:
                self.source.require(module, f"{owner}.{method}")
                return self.source.require(module, owner), method
        return None

    def _model_samplers(self) -> dict[str, Any]:
        """Return the classes that have a draft sampler of their own, without importing their drafters."""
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


def _follow_with_members(source: Source, owner: type) -> None:
    """Load now the files that a class needs, and those of the classes that its constructor makes."""
    source.follow(owner)
    scope = vars(source.module(owner.__module__))
    for name in owner.__init__.__code__.co_names:  # type: ignore[misc]
        member = scope.get(name)
        if isinstance(member, type) and member.__module__.startswith(source.spelt(_RUNNER)):
            source.follow(member)


def _renamed(source: Source, module: str, owner: str) -> str | None:
    """Return the method that turns hidden states into one draft and its q, by what it takes and calls."""
    if not source.has(path_of(module)):
        return None
    classes = (
        node for node in ast.parse(source.original(path_of(module))).body if isinstance(node, ast.ClassDef)
    )
    for node in next((found.body for found in classes if found.name == owner), []):
        if isinstance(node, ast.FunctionDef) and "gumbel_sample" in ast.unparse(node):
            takes = {argument.arg for argument in node.args.args}
            if {"hidden_states", "draft_logits", "draft_step"} <= takes:
                return node.name
    return None
