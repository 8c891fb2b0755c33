"""Plays a round through SGLang's `eagle_sample`: its softmax, its cuts, its coins and its sampler."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.sampling import PENALTIES
from draftaudit.errors import Unsupported
from draftaudit.rounds import Logprobs, Outcome, Requests, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.adapters.sglang import Sglang
from draftaudit.verifiers.adapters.sglang.platform import Platform, replaced_code, sampling_info, top_k_range
from draftaudit.verifiers.adapters.sglang.stages import APPLIED_BY
from draftaudit.verifiers.base import offered
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.parameters import by_token, output_counts
from draftaudit.verifiers.shared import draft_probabilities, left_alone, parameters_in_use
from draftaudit.verifiers.standins import Given, by_name, defines, parameters, path_of
from draftaudit.verifiers.traits import Setup, Traits

_CALLER = "sglang.srt.speculative.eagle_utils"
_DRAFTS = "sglang.srt.speculative.spec_utils"
_KERNELS = "sglang.kernels.ops.speculative"
_REPETITION = "sglang.srt.sampling.penaltylib.repetition_penalty"
_SIMULATION = ("generate_simulated_accept_index", "generate_simulated_accept_index_device")
_ACCUMULATED = (*PENALTIES, "logit_bias", "stop_tokens", "min_tokens")
_APPLIED_BY = {
    "top_k": "renorm_triton.top_k_renorm_probs_triton",
    "top_p": "sampler.top_p_normalize_probs_torch",
}


class EagleAdapter(Sglang):
    def __init__(self, source: Source, options: Sglang.Options) -> None:
        super().__init__(source, options)
        self.platform = Platform(source)
        self.settings: Given | None = None
        """The speculative settings of the verifier whose turn it is."""
        source.stand_in("sglang.srt.runtime_context", get_spec=lambda: self.settings)
        source.require("sglang.kernels.ops.sampling.murmur_hash", "murmur_hash32", "seed")

        source.excerpt(_DRAFTS, "sample_draft_proposal", "SIMULATE_ACC_TOKEN_MODE")
        source.stand_in(_DRAFTS, SIMULATE_ACC_LEN=-1, **dict.fromkeys(_SIMULATION))
        self.sample_draft = source.require(
            _DRAFTS, "sample_draft_proposal", "next_token_logits", "temperatures"
        )
        self.has_seeds = "positions" in parameters(self.sample_draft)

        self.has_target_only = source.has(path_of(f"{_KERNELS}.target_only_sampling"))
        if self.has_target_only:
            name = "tree_speculative_sampling_target_only"
            port = source.require(f"{_KERNELS}.target_only_sampling", f"{name}_triton")
            source.stand_in(f"{_KERNELS}.sampling", **{name: port})

        source.excerpt(_CALLER, "eagle_sample", "verify_tree_greedy_triton")
        self.verify = source.require(_CALLER, "eagle_sample", "verify_input", "batch", "logits_output")
        source.require("sglang.srt.utils.async_probe", "maybe_detect_nan")
        self.has_penalties = "acc_additive_penalties" in source.read(path_of(_CALLER))
        if self.has_penalties:
            source.excerpt(_REPETITION, "apply_scaling_penalties")
            source.require(_REPETITION, "apply_scaling_penalties")

        home = _CALLER if defines(source, _CALLER, "verify_tree_greedy_triton") else f"{_KERNELS}.spec_tree"
        greedy = partial(_respelt, source.require(home, "verify_tree_greedy_triton"))
        for module in ("sgl_kernel", f"{_KERNELS}.tree"):
            source.stand_in(module, verify_tree_greedy=greedy)
        self.sampling_order = self.platform.order
        self.supported_features = self.platform.features | offered(
            engine_noise=True,
            block=self.platform.has_block and options.sampler != "target-only",
            **dict.fromkeys(_ACCUMULATED, self.has_penalties),
        )

    def start(self, setup: Setup) -> "EagleVerifier":
        return EagleVerifier(self, setup)


class EagleVerifier:
    def __init__(self, engine: EagleAdapter, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        options = engine.options
        self._by_default = options.sampler is None and setup.method == "standard" and not setup.has_q
        self._tree = options.sampler == "target-only" or (self._by_default and engine.has_target_only)
        seeded = engine.has_seeds and setup.seeded and not self._by_default
        self._seeded = seeded if options.deterministic is None else options.deterministic
        self._refuse_what_is_missing()
        self._settings = Given(
            "get_spec()",
            speculative_use_rejection_sampling=not self._tree,
            speculative_use_block_verification=setup.method == "block",
            speculative_accept_threshold_single=options.threshold_single,
            speculative_accept_threshold_acc=options.threshold_acc,
        )
        slots = setup.slots if setup.engine_q else 0
        self._kept_q = torch.zeros(slots, setup.window, setup.vocabulary, device=setup.device)
        only_greedy = top_k_range(engine.platform, setup) == (1, 1)
        appliers = _APPLIED_BY | (APPLIED_BY if engine.platform.stages else {})
        self.traits = Traits(
            keyed=self._seeded and not only_greedy,
            rule="match" if self._tree else "ratio",
            slow=engine.platform.is_slow(setup),
            applied_by={
                name: appliers.get(name, "eagle_utils.eagle_sample") for name in parameters_in_use(setup)
            },
            not_run=self._not_run(only_greedy),
            notes=order_notes(engine.sampling_order, setup.mix),
        )

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        info = self._sampling_info(requests)
        offers = {"next_token_logits": logits.to(torch.float32, copy=True), "draft_step": step}
        q, _, drafts = by_name(
            self._engine.sample_draft, vars(info) | offers | {"positions": requests.start + step}
        )()
        if self._setup.engine_q:
            self._kept_q[requests.slot, step] = q
        return drafts.view(-1)

    def verify(self, round: Round) -> Outcome:
        requests, chain = round.requests, self._chain(round)
        logits = round.target_logits.to(torch.float32, copy=True).flatten(0, 1)
        if stages := self._engine.platform.stages:
            info = self._sampling_info(requests)
            logits = stages.adjust(self._setup, round, logits, info, chain)
        else:
            info = self._sampling_info(requests, **_accumulated(round))
        batch = Given(
            "ScheduleBatch",
            device=engine_device(self._setup.device),
            forward_mode=Given("ForwardMode", is_idle=lambda: False),
            seq_lens=requests.start.clone(),
            batch_size=lambda: len(requests.start),
            sampling_info=info,
        )
        output = Given("LogitsProcessorOutput", next_token_logits=logits, next_token_logits_layout=None)
        offers = {"verify_input": chain, "batch": batch, "logits_output": output, "sampling_info": info}
        self._engine.settings = self._settings
        with left_alone(self._setup, vars(chain) | vars(batch) | vars(info)):
            tokens, counts, rows = by_name(
                self._engine.verify, offers | {"logits": logits, "watermark": False}
            )()
        self._last = logits, info, tokens, counts, rows
        inside = rows.clamp(0, len(tokens) - 1)
        return Outcome(tokens.take(inside.long()).masked_fill_(inside != rows, -1).long(), counts.long())

    def logprobs(self) -> Logprobs:
        return self._engine.platform.logprobs.of(*self._last)

    def _chain(self, round: Round) -> Given:
        """The drafts as a tree in which each node has one child."""
        tokens = torch.cat([round.requests.last[:, None], round.draft_tokens], 1)
        width = tokens.shape[1]
        child = torch.arange(1, width + 1, device=tokens.device)
        child[-1] = -1
        kept = self._setup.engine_q
        return Given(
            "EagleVerifyInput",
            draft_token=tokens.view(-1),
            draft_probs=self._kept_q[round.requests.slot] if kept else draft_probabilities(round),
            draft_token_num=width,
            max_tree_depth=width,
            tree_topk=1,
            positions=None,
            custom_mask=None,
            retrieve_index=torch.arange(tokens.numel(), device=tokens.device).view(-1, width),
            retrieve_next_token=child.expand_as(tokens).contiguous(),
            retrieve_next_sibling=torch.full_like(tokens, -1),
        )

    def _sampling_info(self, requests: Requests, **more: Any) -> Given:
        seeds = requests.seed.clone() if self._seeded else None
        more |= {"sampling_seed": seeds, "sampling_seeds": seeds}
        return sampling_info(self._engine.platform, self._setup, requests.sampling, **more)

    def _refuse_what_is_missing(self) -> None:
        engine, setup = self._engine, self._setup
        label = engine.platform.source.label
        engine.platform.refuse_another_law(setup)
        if self._seeded and not setup.seeded:
            raise Unsupported(f"in the deterministic mode of {label}, every request has a seed")
        if self._seeded and not engine.has_seeds:
            raise Unsupported(f"{label} has no deterministic mode for rejection sampling")
        if engine.options.sampler == "target-only" and not engine.has_target_only:
            raise Unsupported(f"the tree verifier of {label} is CUDA C++, with no Triton port")

    def _not_run(self, only_greedy: bool) -> tuple[str, ...]:
        layers = [
            "the scheduler and the EAGLE worker, which build the tree and gather q",
            "the EAGLE worker's code around sample_draft_proposal"
            if self._setup.engine_noise
            else "the draft sampler",
            "the CUDA C++ softmax and argmax",
        ]
        if only_greedy:
            layers.append("the CUDA C++ greedy verifier, in whose place the engine's Triton port ran")
        elif self._tree:
            layers.append("the CUDA C++ tree verifier, in whose place the engine's Triton port ran")
        elif self._by_default:
            layers.append("the CUDA C++ tree verifier, in whose place the chain sampler ran")
        else:
            layers.append("the CUDA C++ tree verifier, which serves by default")
        return (*layers, *replaced_code(self._engine.platform, self._setup))


def _accumulated(round: Round) -> dict[str, Tensor | None]:
    """[B, V] each, for a release without stages: the bias, and what the committed tokens have earned.

    The prompt's token counts as repeated.
    """
    requests, vocabulary = round.requests, round.target_logits.shape[-1]
    sampling, terms, scaling, bias = requests.sampling, [], None, None
    counts = partial(output_counts, requests, vocabulary)
    if sampling.presence_penalty is not None:
        terms.append(sampling.presence_penalty[:, None] * (counts() > 0))
    if sampling.frequency_penalty is not None:
        terms.append(sampling.frequency_penalty[:, None] * counts())
    if sampling.min_tokens is not None and sampling.stop_tokens is not None:
        early = (requests.generated < sampling.min_tokens)[:, None]
        terms.append(torch.where(early & by_token(sampling.stop_tokens, vocabulary), torch.inf, 0))
    if sampling.repetition_penalty is not None:
        seen = counts().scatter_(1, requests.history()[:, :1], 1) > 0
        scaling = torch.where(seen, sampling.repetition_penalty[:, None], 1.0)
    if sampling.logit_bias is not None:
        ids, biases = sampling.logit_bias.unbind(2)
        bias = by_token(ids.long(), vocabulary, biases)
    return {
        "acc_additive_penalties": -torch.stack(terms).sum(0) if terms else None,
        "acc_scaling_penalties": scaling,
        "logit_bias": bias,
    }


def _respelt(function: Any, **arguments: Tensor) -> None:
    """The compiled operator's parameters say `retrive`, and those of its Triton port don't."""
    function(**{name.replace("retrive", "retrieve"): value for name, value in arguments.items()})
