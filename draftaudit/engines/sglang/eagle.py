"""Plays a round through SGLang's `eagle_sample`: its softmax, its cuts, its coins and its sampler."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from draftaudit.cases.sampling import PENALTIES
from draftaudit.engines.sglang import Sglang
from draftaudit.engines.sglang.dflash import DflashVerifier, load_dflash
from draftaudit.engines.sglang.jit import KERNELS, JitCode, has_cuda_source, narrowing
from draftaudit.engines.sglang.layout import EAGLE, EAGLE_WORKERS, VERIFY_INPUT
from draftaudit.engines.sglang.objects import SamplingInfos
from draftaudit.engines.sglang.platform import Platform, on_a_gpu, server_settings
from draftaudit.engines.sglang.stages import APPLIED_BY
from draftaudit.engines.sglang.trees import NgramDrafter, TreeCode, TreeLinks
from draftaudit.errors import Unsupported
from draftaudit.omissions import Omission
from draftaudit.rounds import Drafts, Logprobs, Outcome, Requests, Round, TreeOutcome
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import offered
from draftaudit.verifiers.layers import OWN_LOOP
from draftaudit.verifiers.lookup import annotated, find, home_of
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.parameters import by_token, output_counts
from draftaudit.verifiers.shared import draft_probabilities, left_alone, parameters_in_use, parents_of
from draftaudit.verifiers.standins import by_name, fitting, made, parameters, path_of
from draftaudit.verifiers.traits import Setup, Traits

_DRAFTS = "sglang.srt.speculative.spec_utils"
_TREE_VERIFIER = "tree_speculative_sampling_target_only"
_IMPORTED_IN_FUNCTIONS = {
    "murmur_hash32": "sglang.kernels.ops.sampling.murmur_hash",
    "maybe_detect_nan": "sglang.srt.utils.async_probe",
    "apply_scaling_penalties": "sglang.srt.sampling.penaltylib.repetition_penalty",
    "generate_simulated_accept_index": _DRAFTS,
    "is_dp_attention_enabled": "sglang.srt.layers.dp_attention",
}
"""They are loaded ahead of need where a release has them, so that pins cover them."""
_ACCUMULATED = (*PENALTIES, "logit_bias", "stop_tokens", "min_tokens")


class EagleAdapter(Sglang):
    def __init__(self, source: Source, options: Sglang.Options) -> None:
        super().__init__(source, options)
        with on_a_gpu(source):
            self._load(source, options)
        self.sampling_order = self.platform.order
        self.supported_features = self.platform.features | offered(
            engine_noise=bool(self.sample_draft),
            trees=True,
            ngram_drafter=True,
            block=self.platform.has_block and options.sampler in (None, "chain"),
            **dict.fromkeys(_ACCUMULATED, True),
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
        with on_a_gpu(self.source):
            if sampler != "dflash":
                return EagleVerifier(self, setup)
            thresholds = self.options.model_dump(include={"threshold_single", "threshold_acc"})
            verifier = DflashVerifier(self.platform, self._dflash, setup, thresholds)
            self.jit.prebuild_sampler(setup.vocabulary)
            return verifier

    def _load(self, source: Source, options: Sglang.Options) -> None:
        self.has_cuda = has_cuda_source(source)
        if not self.has_cuda:
            source.stand_in(f"{KERNELS}.sampling", **{_TREE_VERIFIER: None})
        self.platform = Platform(source)
        if self.has_cuda:
            self.jit = JitCode(source)
        for name, module in _IMPORTED_IN_FUNCTIONS.items():
            if home := home_of(source, name, module):
                source.require(*home)
        self.sample_draft: Any = None
        draft_sampler = ("sample_draft_proposal", _DRAFTS, *EAGLE_WORKERS)
        # It came in with DSpark. If a later release seems to lack it, it has only moved.
        if home_of(source, *draft_sampler) or self.platform.objects.has_setting(
            "speculative_dspark_block_size"
        ):
            self.sample_draft = find(source, *draft_sampler)
        self.has_seeds = bool(self.sample_draft) and "positions" in parameters(self.sample_draft)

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

        self.has_greedy_port = not self.has_cuda or options.sampler == "target-only"
        self.borrows_greedy_port = self.has_greedy_port and not _greedy_port(source)
        if self.has_greedy_port:
            greedy = partial(
                _respelt, _greedy_port(self.platform.lender if self.borrows_greedy_port else source)
            )
            for module in ("sgl_kernel", f"{KERNELS}.tree"):
                source.stand_in(module, verify_tree_greedy=greedy)

        home = home_of(source, "eagle_sample", EAGLE, *EAGLE_WORKERS)
        if not home and source.has(path_of(VERIFY_INPUT)):
            home = VERIFY_INPUT, "EagleVerifyInputV2Mixin.sample"
        module, function = home or (EAGLE, "eagle_sample")
        self.verify = source.require(module, function, "batch", "logits_output")
        self.entry = f"{module.rpartition('.')[2]}.{function}"
        self.verify_input = annotated(source, self.verify, next(iter(parameters(self.verify))))
        if self.has_cuda:
            self.trees, self._dflash = TreeCode(source), load_dflash(source)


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
        self._algorithm = "NGRAM" if setup.corpus else "EAGLE"
        self._settings = server_settings(
            setup,
            self._algorithm,
            speculative_num_steps=setup.tree_depth or setup.window,
            speculative_eagle_topk=setup.window if setup.siblings else 1,
            speculative_use_rejection_sampling=not self._tree,
            speculative_accept_threshold_single=options.threshold_single,
            speculative_accept_threshold_acc=options.threshold_acc,
            enable_deterministic_inference=self._seeded,
        )
        engine.platform.objects.publish(self._settings)
        self._infos = SamplingInfos(engine.platform.objects, setup)
        slots = setup.slots if setup.engine_q else 0
        self._kept_q = torch.zeros(slots, setup.window, setup.vocabulary, device=setup.device)
        only_greedy = self._infos.top_k_range == (1, 1)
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
            omissions=self._substitution(only_greedy),
            notes=order_notes(engine.sampling_order, setup.mix),
        )

    def draft(self, requests: Requests, logits: Tensor, step: int) -> Tensor:
        offers = {
            "next_token_logits": logits.to(torch.float32, copy=True),
            "draft_step": step,
            "positions": requests.start + step,
        }
        with fitting(self._engine.source):
            self._engine.platform.objects.publish(self._settings)
            info = self._infos.of(requests, self._seeded)
            offers |= vars(info) | {"sampling_info": info}
            q, _, drafts = by_name(self._engine.sample_draft, offers)()
        if self._setup.engine_q:
            self._kept_q[requests.slot, step] = q
        return drafts.view(-1)

    def verify(self, round: Round) -> Outcome | TreeOutcome:
        with fitting(self._engine.source):
            return self._verify(round)

    def draft_tree(self, requests: Requests) -> Drafts:
        with fitting(self._engine.source):
            return self._drafter.draft(requests)

    def logprobs(self) -> Logprobs:
        return self._engine.platform.logprobs.of(*self._last)

    def _verify(self, round: Round) -> Outcome | TreeOutcome:
        setup, requests, platform = self._setup, round.requests, self._engine.platform
        platform.objects.publish(self._settings)
        tree = self._verify_input(round)
        batch = platform.objects.batch(
            setup,
            requests,
            self._algorithm,
            input_ids=tree.draft_token,
            spec_info=tree,
            sampling_info=self._infos.of(requests, self._seeded),
        )
        logits = round.target_logits.to(torch.float32, copy=True).flatten(0, 1)
        if platform.stages:
            logits = platform.stages.adjust(setup, round, logits, batch)
        else:
            vars(batch.sampling_info).update(_accumulated(round))
        offers = {
            "verify_input": tree,
            "self": tree,
            "batch": batch,
            "logits_output": platform.objects.output(logits),
            "sampling_info": batch.sampling_info,
            "logits": logits,
            "watermark": False,
        }
        with left_alone(setup, vars(tree) | vars(batch) | vars(batch.sampling_info)):
            tokens, counts, rows = by_name(self._engine.verify, offers)()
        self._last = batch, logits, tokens, counts, rows
        width = setup.window + 1
        rows = torch.nn.functional.pad(rows.long(), (0, width - rows.shape[1]), value=-1)
        inside = rows.clamp(0, len(tokens) - 1)
        outcome = Outcome(tokens.take(inside).masked_fill_(inside != rows, -1).long(), counts.long())
        if round.tree is None:
            return outcome
        return TreeOutcome(
            *outcome, rows[:, 1:] - width * torch.arange(len(rows), device=rows.device)[:, None]
        )

    def _verify_input(self, round: Round) -> Any:
        setup, start = self._setup, round.requests.start
        tokens = torch.cat([round.requests.last[:, None], round.draft_tokens], 1)
        depth, top_k, q = setup.window, 1, None
        if round.tree is None:
            positions = start[:, None] + torch.arange(depth + 1, device=start.device)
            links = TreeLinks.of_chains(tokens)._replace(positions=positions.view(-1))
            if self._builder_is_unchecked:
                self._engine.trees.check_chains(tokens, parents_of(round), start)
                self._builder_is_unchecked = False
            q = self._kept_q[round.requests.slot] if setup.engine_q else draft_probabilities(round)
        elif setup.corpus:
            links, top_k = self._engine.trees.ngram(round.tree.parents, start), -1
        else:
            depth, top_k = setup.tree_depth, setup.window
            links = self._engine.trees.eagle(tokens, round.tree.parents, start, depth)
        described = {
            "draft_probs": q,
            "retrieve_cum_len": None,
            "seq_lens_cpu": start.to("cpu", copy=True),
            "seq_lens_sum": int(start.sum()),
        }
        return made(
            self._engine.verify_input,
            described,
            draft_token=tokens.view(-1),
            draft_token_num=setup.window + 1,
            spec_steps=depth,
            topk=top_k,
            **links._asdict(),
        )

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

    def _substitution(self, only_greedy: bool) -> tuple[Omission, ...]:
        """Say so if the kernel that decides isn't the one that a server would run."""
        engine = self._engine
        if engine.borrows_greedy_port if only_greedy else engine.borrows_verifier:
            other = f"that of {engine.platform.lender.label}"
        elif engine.has_cuda:
            return ()
        elif only_greedy:
            other = "its Triton port"
        elif self._by_default:
            other = "its chain sampler"
        else:
            return ()
        which = "greedy" if only_greedy else "default"
        what = f"{engine.source.label} has its {which} verifier only as machine code, so {other} ran instead."
        return (Omission(kind="verifier", cause="substituted", what=what),)

    def _not_run(self, only_greedy: bool) -> tuple[str, ...]:
        layers = [
            *OWN_LOOP,
            "the CUDA C++ softmax and argmax",
        ]
        if (self._on_cuda or self._engine.borrows_verifier) and not only_greedy:
            layers += narrowing(self._setup)
        if not self._on_cuda and not self._substitution(only_greedy):
            if only_greedy:
                layers.append("the CUDA C++ greedy verifier, in whose place the engine's Triton port ran")
            elif self._tree:
                layers.append("the CUDA C++ tree verifier, in whose place the engine's Triton port ran")
            else:
                layers.append("the CUDA C++ tree verifier, which serves by default")
        return (*layers, *self._engine.platform.not_run(self._setup))


def _accumulated(round: Round) -> dict[str, Tensor | None]:
    """Compute the bias and the penalties [B, V] that the scheduler of a release without stages accumulates.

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
    """Load the greedy tree verifier in Triton, if the source has one."""
    home = home_of(source, "verify_tree_greedy_triton", EAGLE, f"{KERNELS}.spec_tree")
    return home and source.require(*home)


def _respelt(function: Any, **arguments: Tensor) -> None:
    """Call the Triton port with the arguments of the compiled operator, which are spelt `retrive`."""
    function(**{name.replace("retrive", "retrieve"): value for name, value in arguments.items()})
