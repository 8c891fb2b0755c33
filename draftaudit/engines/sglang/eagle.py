"""Plays a round through SGLang's `eagle_sample`: its softmax, its cuts, its coins and its sampler."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.sampling import PENALTIES
from draftaudit.engines.sglang import Sglang
from draftaudit.engines.sglang.dflash import DflashVerifier, load_dflash
from draftaudit.engines.sglang.jit import KERNELS, JitCode, has_cuda_source, narrowing
from draftaudit.engines.sglang.layout import VERIFY_INPUT
from draftaudit.engines.sglang.platform import Platform, replaced_code, sampling_info, top_k_range
from draftaudit.engines.sglang.stages import APPLIED_BY
from draftaudit.engines.sglang.trees import NgramDrafter, TreeCode, TreeLinks
from draftaudit.errors import Unsupported
from draftaudit.rounds import Drafts, Logprobs, Outcome, Requests, Round, TreeOutcome
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import offered
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.parameters import by_token, output_counts
from draftaudit.verifiers.shared import draft_probabilities, left_alone, parameters_in_use, parents_of
from draftaudit.verifiers.standins import Given, by_name, defines, parameters, path_of
from draftaudit.verifiers.traits import Setup, Traits

_CALLER = "sglang.srt.speculative.eagle_utils"
_DRAFTS = "sglang.srt.speculative.spec_utils"
_TREE_VERIFIER = "tree_speculative_sampling_target_only"
_TREE_CODE = ("verify_tree_greedy_triton", "build_tree_kernel_efficient")
_HASH = "sglang.kernels.ops.sampling.murmur_hash"
_PROBES = "sglang.srt.utils.async_probe"
_REPETITION = "sglang.srt.sampling.penaltylib.repetition_penalty"
_SIMULATION = ("generate_simulated_accept_index", "generate_simulated_accept_index_device")
_ACCUMULATED = (*PENALTIES, "logit_bias", "stop_tokens", "min_tokens")


class EagleAdapter(Sglang):
    def __init__(self, source: Source, options: Sglang.Options) -> None:
        super().__init__(source, options)
        self.has_cuda = has_cuda_source(source)
        self.platform = Platform(source, target_only=self.has_cuda)
        if self.has_cuda:
            self.jit = JitCode(source)
        self.settings: Given | None = None
        """The speculative settings of the verifier whose turn it is."""
        settings: dict[str, Any] = dict.fromkeys(("get_spec", "get_server_args"), lambda: self.settings)
        source.stand_in("sglang.srt.runtime_context", **settings)
        source.stand_in("sglang.srt.server_args", get_global_server_args=lambda: self.settings)
        if source.has(path_of(_HASH)):
            source.require(_HASH, "murmur_hash32", "seed")

        source.excerpt(_DRAFTS, "sample_draft_proposal", "SIMULATE_ACC_TOKEN_MODE")
        source.stand_in(_DRAFTS, SIMULATE_ACC_LEN=-1, **dict.fromkeys(_SIMULATION))
        self.sample_draft: Any = defines(source, _DRAFTS, "sample_draft_proposal") and source.require(
            _DRAFTS, "sample_draft_proposal", "next_token_logits", "temperatures"
        )
        self.has_seeds = "positions" in (parameters(self.sample_draft) if self.sample_draft else ())

        self.has_port = source.has(path_of(f"{KERNELS}.target_only_sampling"))
        port = self.has_port and source.require(f"{KERNELS}.target_only_sampling", f"{_TREE_VERIFIER}_triton")
        if port and options.sampler == "target-only":
            source.stand_in(f"{KERNELS}.sampling", **{_TREE_VERIFIER: port})
        elif self.has_cuda:
            source.require(f"{KERNELS}.sampling", _TREE_VERIFIER)
        self.borrows_verifier = not (self.has_cuda or self.platform.has_chain)
        if self.borrows_verifier:
            self.jit = JitCode(self.platform.lender)
            borrowed = self.platform.lender.require(f"{KERNELS}.sampling", _TREE_VERIFIER)
            source.stand_in("sgl_kernel", **{_TREE_VERIFIER: borrowed})

        source.excerpt(_CALLER, "eagle_sample", "verify_tree_greedy_func", *_TREE_CODE)
        if source.has(path_of(VERIFY_INPUT)) and not defines(source, _CALLER, "eagle_sample"):
            caller, function = VERIFY_INPUT, "EagleVerifyInputV2Mixin.sample"
            source.excerpt(caller, "EagleVerifyInputV2Mixin")
            self.verify = source.require(caller, function, "self", "batch", "logits_output")
        else:
            caller, function = _CALLER, "eagle_sample"
            self.verify = source.require(caller, function, "verify_input", "batch", "logits_output")
        self.entry = f"{caller.rpartition('.')[2]}.{function}"
        if source.has(path_of(_PROBES)):
            source.require(_PROBES, "maybe_detect_nan")
        self.has_penalties = "acc_additive_penalties" in source.read(path_of(caller))
        if self.has_penalties:
            source.excerpt(_REPETITION, "apply_scaling_penalties")
            source.require(_REPETITION, "apply_scaling_penalties")

        self.has_greedy_port = not self.has_cuda or options.sampler == "target-only"
        self.borrows_greedy_port = self.has_greedy_port and not _greedy_port(source)
        if self.has_greedy_port:
            greedy = partial(
                _respelt, _greedy_port(self.platform.lender if self.borrows_greedy_port else source)
            )
            for module in ("sgl_kernel", f"{KERNELS}.tree"):
                source.stand_in(module, verify_tree_greedy=greedy)
        if self.has_cuda:
            self.trees, self._dflash = TreeCode(source), load_dflash(source)
        self.sampling_order = self.platform.order
        self.supported_features = self.platform.features | offered(
            engine_noise=bool(self.sample_draft),
            trees=True,
            ngram_drafter=True,
            block=self.platform.has_block and options.sampler in (None, "chain"),
            **dict.fromkeys(_ACCUMULATED, self.has_penalties),
        )
        if not self.platform.has_chain:
            self.supported_features -= {"sampled_drafts"}

    def start(self, setup: Setup) -> "EagleVerifier | DflashVerifier":
        sampler = self.options.sampler
        if not self.has_cuda and (sampler in ("tree", "dflash") or setup.siblings):
            raise Unsupported(
                f"{self.source.label} has its tree kernels only as machine code, which can't be run"
            )
        if sampler == "chain" and not self.platform.has_chain:
            raise Unsupported(f"{self.source.label} has no chain sampler")
        if sampler == "dflash":
            thresholds = self.options.model_dump(include={"threshold_single", "threshold_acc"})
            verifier = DflashVerifier(self.platform, self._dflash, setup, thresholds)
            self.jit.prebuild_sampler(setup.vocabulary)
            return verifier
        return EagleVerifier(self, setup)


class EagleVerifier:
    def __init__(self, engine: EagleAdapter, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        options = engine.options
        self._by_default = options.sampler is None and setup.method == "standard" and not setup.has_q
        has_tree_verifier = engine.has_cuda or engine.borrows_verifier
        self._tree = options.sampler in ("tree", "target-only") or (self._by_default and has_tree_verifier)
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
        self._on_cuda = not engine.has_greedy_port and (self._tree or only_greedy)
        self._builder_is_unchecked = self._on_cuda
        if self._on_cuda:
            engine.jit.prebuild_tree_kernels()
        if (self._on_cuda or engine.borrows_verifier) and not only_greedy:
            engine.jit.prebuild_sampler(setup.vocabulary)
        if setup.corpus:
            self._drafter = NgramDrafter(engine.trees, setup)
        engine.platform.cuts.prebuild(setup)
        appliers = engine.platform.cuts.applied_by(setup) | (APPLIED_BY if engine.platform.stages else {})
        self.traits = Traits(
            keyed=self._seeded and not only_greedy,
            rule="match" if self._tree else "ratio",
            slow=engine.platform.is_slow(setup),
            applied_by={name: appliers.get(name, engine.entry) for name in parameters_in_use(setup)},
            not_run=self._not_run(only_greedy),
            notes=(*self._borrowing(only_greedy), *order_notes(engine.sampling_order, setup.mix)),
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

    def verify(self, round: Round) -> Outcome | TreeOutcome:
        setup, requests, tree = self._setup, round.requests, self._verify_input(round)
        logits = round.target_logits.to(torch.float32, copy=True).flatten(0, 1)
        if stages := self._engine.platform.stages:
            info = self._sampling_info(requests)
            logits = stages.adjust(self._setup, round, logits, info, tree)
        else:
            info = self._sampling_info(requests, **_accumulated(round))
        batch = Given(
            "ScheduleBatch",
            device=engine_device(self._setup.device),
            forward_mode=Given("ForwardMode", is_idle=lambda: False),
            seq_lens=requests.start.clone(),
            input_ids=tree.draft_token,
            batch_size=lambda: len(requests.start),
            sampling_info=info,
        )
        output = Given("LogitsProcessorOutput", next_token_logits=logits, next_token_logits_layout=None)
        offers = {
            "verify_input": tree,
            "self": tree,
            "batch": batch,
            "logits_output": output,
            "sampling_info": info,
        }
        self._engine.settings = self._settings
        with left_alone(self._setup, vars(tree) | vars(batch) | vars(info)):
            tokens, counts, rows = by_name(
                self._engine.verify, offers | {"logits": logits, "watermark": False}
            )()
        self._last = round.requests.trial, logits, info, tokens, counts, rows
        width = setup.window + 1
        rows = torch.nn.functional.pad(rows.long(), (0, width - rows.shape[1]), value=-1)
        inside = rows.clamp(0, len(tokens) - 1)
        outcome = Outcome(tokens.take(inside).masked_fill_(inside != rows, -1).long(), counts.long())
        if round.tree is None:
            return outcome
        return TreeOutcome(
            *outcome, rows[:, 1:] - width * torch.arange(len(rows), device=rows.device)[:, None]
        )

    def draft_tree(self, requests: Requests) -> Drafts:
        return self._drafter.draft(requests)

    def logprobs(self) -> Logprobs:
        tops = list(map(self._setup.wants, self._last[0].tolist()))
        return self._engine.platform.logprobs.of(tops, *self._last[1:])

    def _verify_input(self, round: Round) -> Given:
        setup, start = self._setup, round.requests.start
        tokens = torch.cat([round.requests.last[:, None], round.draft_tokens], 1)
        depth, top_k, q = setup.window, 1, None
        if round.tree is None:
            links = TreeLinks.of_chains(tokens)
            if self._builder_is_unchecked:
                self._engine.trees.check_chains(tokens, parents_of(round), start)
                self._builder_is_unchecked = False
            q = self._kept_q[round.requests.slot] if setup.engine_q else draft_probabilities(round)
        elif setup.corpus:
            links, top_k = self._engine.trees.ngram(round.tree.parents, start), -1
        else:
            depth, top_k = setup.tree_depth, setup.window
            links = self._engine.trees.eagle(tokens, round.tree.parents, start, depth)
        return Given(
            "EagleVerifyInput",
            draft_token=tokens.view(-1),
            draft_probs=q,
            draft_token_num=setup.window + 1,
            max_tree_depth=depth + 1,
            spec_steps=depth,
            tree_topk=top_k,
            topk=top_k,
            **links._asdict(),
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
        if engine.options.sampler == "target-only" and not engine.has_port:
            raise Unsupported(f"the tree verifier of {label} is CUDA C++, with no Triton port")
        if setup.siblings and (not self._tree or setup.logprobs):
            raise Unsupported(f"the adapter has no {'logprobs' if self._tree else 'chain sampler'} for trees")

    def _borrowing(self, only_greedy: bool) -> list[str]:
        """A note, if the kernel that decides isn't the release's own."""
        engine = self._engine
        if not (engine.borrows_greedy_port if only_greedy else engine.borrows_verifier):
            return []
        return [
            f"{engine.source.label} has this verifier only as machine code, so that of "
            f"{engine.platform.lender.label} ran in its place. The verdict is on the code around it."
        ]

    def _not_run(self, only_greedy: bool) -> tuple[str, ...]:
        layers = [
            "the scheduler and the NGRAM worker, which feeds the corpus"
            if self._setup.corpus
            else "the scheduler and the EAGLE worker, which choose the drafts and gather q",
            "the EAGLE worker's code around sample_draft_proposal"
            if self._setup.engine_noise
            else "the draft sampler",
            "the CUDA C++ softmax and argmax",
        ]
        if self._on_cuda:
            layers += [] if only_greedy else narrowing(self._setup)
        elif self._borrowing(only_greedy):
            lender = self._engine.platform.lender.label
            layers.append(
                f"sgl-kernel's verifier, which is machine code, in whose place that of {lender} ran"
            )
            layers += [] if only_greedy else narrowing(self._setup)
        elif only_greedy:
            layers.append("the CUDA C++ greedy verifier, in whose place the engine's Triton port ran")
        elif self._tree:
            layers.append("the CUDA C++ tree verifier, in whose place the engine's Triton port ran")
        elif self._by_default:
            layers.append("the tree verifier, which is machine code, in whose place the chain sampler ran")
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


def _greedy_port(source: Source) -> Any:
    """The greedy tree verifier in Triton, if the source has one."""
    name = "verify_tree_greedy_triton"
    home = next((one for one in (_CALLER, f"{KERNELS}.spec_tree") if defines(source, one, name)), None)
    if home == _CALLER:
        source.excerpt(home, name)
    return home and source.require(home, name)


def _respelt(function: Any, **arguments: Tensor) -> None:
    """The compiled operator's parameters say `retrive`, and those of its Triton port don't."""
    function(**{name.replace("retrive", "retrieve"): value for name, value in arguments.items()})
