"""Plays a round through DSpark's `accept_draft_tokens`, which verifies a whole block and then caps it."""

from typing import Any

import torch

from draftaudit.engines.sglang import SglangDspark
from draftaudit.engines.sglang.layout import DSPARK_KERNELS
from draftaudit.engines.sglang.platform import (
    CUTS,
    Platform,
    replaced_code,
    sampling_info,
    top_k_range,
)
from draftaudit.engines.sglang.stages import APPLIED_BY
from draftaudit.errors import Unsupported
from draftaudit.rounds import Logprobs, Outcome, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.base import offered
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.shared import left_alone, parameters_in_use
from draftaudit.verifiers.standins import Given, by_name, parameters, path_of
from draftaudit.verifiers.traits import Setup, Traits

_CALLER = "sglang.srt.speculative.dspark_components.dspark_verify"
_STEPS = ("AcceptGreedy", "AcceptSampling", "CapCorrectLen", "SelectMixedAccept", "SoftmaxTemp")


class DsparkAdapter(SglangDspark):
    def __init__(self, source: Source, options: SglangDspark.Options) -> None:
        super().__init__(source, options)
        self.platform = Platform(source)
        kernels = next(one for one in DSPARK_KERNELS if source.has(path_of(f"{one}.dspark_accept")))
        source.excerpt(_CALLER, "accept_draft_tokens")
        source.excerpt(f"{kernels}.dspark_verify_window", "BuildOutTokens")
        source.stand_in(f"{kernels}.dspark_accept_split", chain_speculative_sampling_split=None)  # for ROCm
        self.verify = source.require(
            _CALLER, "accept_draft_tokens", "candidates", "target_logits", "draft_block", "cutoff_layout"
        )
        for step in _STEPS:
            source.follow(source.require(f"{kernels}.dspark_accept", step))
        self.tokens = source.require(f"{kernels}.dspark_verify_window", "BuildOutTokens")
        source.follow(self.tokens)
        has_block = "block_verification" in parameters(self.verify)
        self.has_one_hot = "greedy_draft" in source.read(path_of(_CALLER))
        self.make_noise = None
        if "rejection_noise" in parameters(self.verify):
            self.make_noise = source.require(f"{kernels}.blockwise_rejection", "make_rejection_noise")
            source.follow(source.require(f"{kernels}.blockwise_rejection", "BlockwiseRejection"))
        self.sampling_order = self.platform.order
        self.supported_features = self.platform.features | offered(
            block=self.platform.has_block and has_block
        )

    def start(self, setup: Setup) -> "DsparkVerifier":
        return DsparkVerifier(self, setup)


class DsparkVerifier:
    def __init__(self, engine: DsparkAdapter, setup: Setup) -> None:
        self._engine, self._setup = engine, setup
        self._refuse_what_is_missing()
        engine.platform.cuts.prebuild(setup)
        low, high = top_k_range(engine.platform, setup)
        self._top_k = Given(
            "DFlashDraftInputV2", max_top_k=high, uniform_top_k_value=low if low == high else None
        )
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
                "the scheduler and the DSpark worker, which choose the windows and pad the logits",
                "DSpark's draft sampler",
                "FlashInfer's softmax, in whose place the engine's Triton kernel ran",
                "the accept path for a captured graph",
                *replaced_code(engine.platform, setup, may_select=True),
            ),
            notes=order_notes(engine.sampling_order, setup.mix),
        )

    def verify(self, round: Round) -> Outcome:
        engine, setup, cap = self._engine, self._setup, round.window.cap
        info = sampling_info(
            engine.platform, setup, round.requests.sampling, sampling_seed=None, sampling_seeds=None
        )
        logits = round.target_logits.flatten(0, 1).clone()
        if stages := engine.platform.stages:
            logits = stages.adjust(setup, round, logits, info, None)
        block = Given(
            "DraftBlockResult",
            draft_tokens=round.draft_tokens.clone(),
            corrected_logits=self._draft_logits(round),
            greedy_draft=round.draft_logits is None,
            greedy_mask=info.top_ks <= 1,
            temperatures=info.temperatures.view(-1),
            vocab_shard=None,
        )
        sizes = {"gamma": setup.window, "verify_num_draft_tokens": setup.window + 1}
        offers = sizes | {
            "candidates": torch.cat([round.requests.last[:, None], round.draft_tokens], 1),
            "target_logits": logits,
            "draft_block": block,
            "sampling_info": info,
            "draft_input": self._top_k,
            "cutoff_layout": None if cap is None else Given("RaggedVerifyLayout", verify_lens=cap.int() + 1),
            "block_verification": setup.method == "block",
            "rejection_noise": self._noise and self._noise.for_this_round(),
        }
        with left_alone(setup, offers | vars(block) | vars(info)):
            accepted, bonus, _ = by_name(engine.verify, offers)()
            tokens = engine.tokens.execute(
                draft_tokens=block.draft_tokens, correct_len=accepted, bonus=bonus, **sizes
            )
        self._last = round.requests.trial, logits, info, tokens, accepted + 1
        return Outcome(tokens.long(), accepted.long() + 1)

    def logprobs(self) -> Logprobs:
        tops = list(map(self._setup.wants, self._last[0].tolist()))
        return self._engine.platform.logprobs.of(tops, *self._last[1:], None)

    def _draft_logits(self, round: Round) -> torch.Tensor | None:
        if round.draft_logits is not None:
            return round.draft_logits.clone(memory_format=torch.contiguous_format)
        if self._engine.has_one_hot:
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
    """The engine's key and counter, kept across rounds.

    The harness plays a round again by putting torch's generator back, so the counter goes back with it.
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
