"""Plays a round through the function with which SGLang's DFLASH worker verifies a batch that samples."""

from contextlib import nullcontext
from typing import Any

import torch

from draftaudit.engines.sglang.jit import narrowing
from draftaudit.engines.sglang.objects import SamplingInfos
from draftaudit.engines.sglang.platform import Platform, server_settings
from draftaudit.engines.sglang.stages import APPLIED_BY
from draftaudit.errors import Unsupported
from draftaudit.rounds import Outcome, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.layers import OWN_LOOP
from draftaudit.verifiers.lookup import find
from draftaudit.verifiers.order import order_notes
from draftaudit.verifiers.shared import left_alone, parameters_in_use
from draftaudit.verifiers.standins import by_name, fitting
from draftaudit.verifiers.traits import Setup, Traits

_CALLER = "sglang.srt.speculative.dflash_utils"
_FUNCTION = "compute_dflash_sampling_correct_drafts_and_bonus"


def load_dflash(source: Source) -> Any:
    source.stand_in(
        "sglang.srt.model_executor.runner_utils.pool", borrow_graph_pool=lambda **_: nullcontext()
    )
    return find(source, _FUNCTION, _CALLER, "sglang.srt.speculative.dflash_worker_v2")


class DflashVerifier:
    def __init__(self, platform: Platform, function: Any, setup: Setup, thresholds: dict[str, float]) -> None:
        self._platform, self._function, self._setup = platform, function, setup
        platform.refuse_another_law(setup)
        named = {f"speculative_accept_{name}": value for name, value in thresholds.items()}
        self._settings = server_settings(setup, "DFLASH", **named)
        platform.objects.publish(self._settings)
        self._infos = SamplingInfos(platform.objects, setup)
        low, high = self._infos.top_k_range
        used = set(parameters_in_use(setup))
        refused = {
            "a batch that is all greedy": high == 1,
            "trees": setup.siblings,
            "drafts that come with a q": setup.has_q,
            "logprobs": setup.logprobs,
            "penalties and biases": used & set(APPLIED_BY) and not platform.stages,
        }
        for what in filter(refused.get, refused):
            raise Unsupported(f"`sampler: dflash` doesn't audit {what}")
        platform.cuts.prebuild(setup)
        self._offers = thresholds | {"max_top_k": high, "uniform_top_k_value": low if low == high else None}
        self.traits = Traits(
            keyed=False,
            rule="match",
            slow=platform.is_slow(setup),
            applied_by={name: APPLIED_BY.get(name, f"dflash_utils.{_FUNCTION}") for name in used},
            not_run=(
                *OWN_LOOP,
                "the DFLASH worker's paths for a greedy batch and for a selector",
                *narrowing(setup),
                *platform.not_run(setup, may_select=True),
            ),
            notes=order_notes(platform.order, setup.mix),
        )

    def verify(self, round: Round) -> Outcome:
        platform, setup = self._platform, self._setup
        candidates = torch.cat([round.requests.last[:, None], round.draft_tokens], 1)
        logits = round.target_logits.to(torch.float32, copy=True).flatten(0, 1)
        with fitting(platform.source):
            platform.objects.publish(self._settings)
            info = self._infos.of(round.requests)
            if platform.stages:
                batch = platform.objects.batch(setup, round.requests, "DFLASH", sampling_info=info)
                logits, info = platform.stages.adjust(setup, round, logits, batch), batch.sampling_info
            offers = {"candidates": candidates, "next_token_logits": logits, "sampling_info": info}
            with left_alone(setup, {"candidates": candidates} | vars(info)):
                accepted, bonus = by_name(self._function, offers | self._offers)()
        last = accepted.long().clamp(0, setup.window)[:, None]
        return Outcome(candidates.roll(-1, 1).scatter_(1, last, bonus[:, None]), accepted.long() + 1)
