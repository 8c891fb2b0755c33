"""Plays a round through DSpark's `accept_draft_tokens`, which verifies a whole block and then caps it."""

from typing import Any

import torch
from torch import Tensor

from draftaudit.engines.sglang import SglangDspark
from draftaudit.engines.sglang.jit import KERNELS
from draftaudit.engines.sglang.layout import DSPARK, DSPARK_KERNELS, DSPARK_WORKER
from draftaudit.engines.sglang.objects import SamplingInfos
from draftaudit.engines.sglang.platform import CUTS, Platform, on_a_gpu, server_settings
from draftaudit.engines.sglang.stages import APPLIED_BY
from draftaudit.errors import Unsupported
from draftaudit.rounds import Logprobs, Outcome, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import offered
from draftaudit.verifiers.layers import OWN_LOOP
from draftaudit.verifiers.lookup import annotated, find, home_of
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.shared import left_alone, parameters_in_use
from draftaudit.verifiers.standins import attributes_of, by_name, fields_of, fitting, made, parameters
from draftaudit.verifiers.traits import Setup, Traits

_STEPS = (
    *("AcceptGreedy", "AcceptSampling", "CapCorrectLen", "SelectMixedAccept", "SoftmaxTemp"),
    "BlockwiseRejection",
)
"""The classes whose kernels verify a block. They are loaded ahead of need, so that pins cover them."""


class DsparkAdapter(SglangDspark):
    def __init__(self, source: Source, options: SglangDspark.Options) -> None:
        super().__init__(source, options)
        source.stand_in(f"{KERNELS}.sampling", tree_speculative_sampling_target_only=None)
        for package in DSPARK_KERNELS:
            source.excerpt(f"{package}.dspark_verify_window")
            source.stand_in(f"{package}.dspark_accept_split", chain_speculative_sampling_split=None)  # ROCm's
        with on_a_gpu(source):
            self.platform = Platform(source)
            self.verify = find(source, "accept_draft_tokens", DSPARK, DSPARK_WORKER)
            self.block, self.draft_input, self.layout = (
                annotated(source, self.verify, name)
                for name in ("draft_block", "draft_input", "cutoff_layout")
            )
            homes = (DSPARK, *(f"{package}.dspark_accept" for package in DSPARK_KERNELS))
            for home in filter(None, (home_of(source, step, *homes) for step in _STEPS)):
                source.follow(source.require(*home))
            self.tokens = find(source, "BuildOutTokens", DSPARK)
            source.follow(self.tokens)
            self.make_noise = None
            if "rejection_noise" in parameters(self.verify):
                kernels = f"{DSPARK_KERNELS[0]}.blockwise_rejection"
                self.make_noise = find(source, "make_rejection_noise", kernels, DSPARK, DSPARK_WORKER)
        self.sampling_order = self.platform.order
        self.supported_features = self.platform.features | offered(
            block=self.platform.has_block and "block_verification" in parameters(self.verify)
        )

    def start(self, setup: Setup) -> "DsparkVerifier":
        with on_a_gpu(self.source):
            return DsparkVerifier(self, setup)


class DsparkVerifier:
    def __init__(self, engine: DsparkAdapter, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        self._refuse_what_is_missing()
        engine.platform.cuts.prebuild(setup)
        self._settings = server_settings(setup, "DSPARK")
        engine.platform.objects.publish(self._settings)
        self._infos = SamplingInfos(engine.platform.objects, setup)
        self._noise = _CountedNoise(engine.make_noise, setup.device) if engine.options.blockwise else None
        self.traits = Traits(
            keyed=False,
            applies_cap=True,
            slow=engine.platform.is_slow(setup),
            applied_by={
                name: APPLIED_BY.get(name, "dspark_verify.accept_draft_tokens")
                for name in parameters_in_use(setup)
            },
            not_run=(
                *OWN_LOOP,
                "FlashInfer's softmax, in whose place the engine's Triton kernel ran",
                "the accept path for a captured graph",
                *engine.platform.not_run(setup, may_select=True),
            ),
            notes=order_notes(engine.sampling_order, setup.mix),
        )

    def verify(self, round: Round) -> Outcome:
        with fitting(self._engine.source):
            return self._verify(round)

    def logprobs(self) -> Logprobs:
        return self._engine.platform.logprobs.of(*self._last, None)

    def _verify(self, round: Round) -> Outcome:
        engine, setup, requests = self._engine, self._setup, round.requests
        engine.platform.objects.publish(self._settings)
        batch = engine.platform.objects.batch(
            setup, requests, "DSPARK", sampling_info=self._infos.of(requests)
        )
        logits = round.target_logits.flatten(0, 1).clone()
        if stages := engine.platform.stages:
            logits = stages.adjust(setup, round, logits, batch)
        info, (low, high) = batch.sampling_info, self._infos.top_k_range
        block = made(
            engine.block,
            {"greedy_draft": round.draft_logits is None},
            draft_tokens=round.draft_tokens.clone(),
            corrected_logits=self._draft_logits(round),
            greedy_mask=info.top_ks <= 1,
            temperatures=info.temperatures.view(-1),
        )
        draft_input = made(
            engine.draft_input,
            {"bonus_tokens": requests.last.clone(), "new_seq_lens": batch.seq_lens},
            max_top_k=high,
            uniform_top_k_value=low if low == high else None,
        )
        sizes = {"gamma": setup.window, "verify_num_draft_tokens": setup.window + 1}
        offers = sizes | {
            "candidates": torch.cat([requests.last[:, None], round.draft_tokens], 1),
            "target_logits": logits,
            "draft_block": block,
            "sampling_info": info,
            "draft_input": draft_input,
            "cutoff_layout": self._layout(round.window.cap),
            "block_verification": setup.method == "block",
            "rejection_noise": self._noise and self._noise.for_this_round(),
        }
        with left_alone(setup, offers | attributes_of(block) | vars(info)):
            accepted, bonus, _ = by_name(engine.verify, offers)()
            parts = {"draft_tokens": block.draft_tokens, "correct_len": accepted, "bonus": bonus}
            tokens = engine.tokens.execute(**parts, **sizes)
        self._last = batch, logits, tokens, accepted + 1
        return Outcome(tokens.long(), accepted.long() + 1)

    def _layout(self, cap: Tensor | None) -> Any:
        if cap is None:
            return None
        lengths = cap.int() + 1
        ends = torch.nn.functional.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0))
        described = {
            "graph_num_tokens": len(cap) * (self._setup.window + 1),
            "extend_start_loc": ends[:-1],
            "qo_indptr_device": ends,
        }
        return made(self._engine.layout, described, verify_lens=lengths)

    def _draft_logits(self, round: Round) -> Tensor | None:
        if round.draft_logits is not None:
            return round.draft_logits.clone(memory_format=torch.contiguous_format)
        if "greedy_draft" in fields_of(self._engine.block):
            return None
        never = torch.full_like(round.target_logits[:, 1:], -torch.inf)
        return never.scatter_(2, round.draft_tokens[..., None], 0)

    def _refuse_what_is_missing(self) -> None:
        engine, setup = self._engine, self._setup
        dspark, used = f"DSpark in {engine.platform.source.label}", parameters_in_use(setup)
        engine.platform.refuse_another_law(setup)
        if engine.options.blockwise:
            if not engine.make_noise:
                raise Unsupported(f"{dspark} has no blockwise kernels")
            if setup.method == "block" or CUTS & set(used) or not all(k.temperature for k in setup.mix):
                raise Unsupported(
                    f"{dspark} has no blockwise kernels for block verification, truncation or greedy"
                )


class _CountedNoise:
    """Keeps the key and the counter of the engine's blockwise kernels across rounds.

    The round loop plays a round again by putting torch's generator back, so the counter goes back with it.
    """

    def __init__(self, make: Any, device: str) -> None:
        self._noise = make(_fresh_word(), device)
        self._mark, self._counter = -1, self._noise.counter.clone()

    def for_this_round(self) -> Any:
        mark = _fresh_word()
        if mark == self._mark:
            self._noise.counter.copy_(self._counter)
        self._mark, self._counter = mark, self._noise.counter.clone()
        return self._noise


def _fresh_word() -> int:
    return int(torch.randint(2**62, ()))
