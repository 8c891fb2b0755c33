"""A batch's sampling parameters as SGLang holds them, and the modes that neither of its verifiers has."""

from typing import Any

import torch

from draftaudit.errors import Unsupported
from draftaudit.rounds import Sampling
from draftaudit.verifiers.adapters._sglang_imports import Platform
from draftaudit.verifiers.shared import parameters_in_use, refuse_together
from draftaudit.verifiers.standins import Given
from draftaudit.verifiers.traits import Setup


def sampling_info(platform: Platform, setup: Setup, sampling: Sampling, **more: Any) -> Given:
    """The engine's `SamplingBatchInfo`. It writes a greedy request as top-k 1 at temperature 1."""
    greedy = sampling.temperature == 0
    top_ks = torch.zeros_like(greedy, dtype=torch.int32) if sampling.top_k is None else sampling.top_k.int()
    top_ks = top_ks.masked_fill(top_ks == 0, platform.no_top_k).masked_fill_(greedy, 1)
    low, high = top_k_range(platform, setup)
    needs = {"need_top_p": sampling.top_p is not None, "need_min_p": sampling.min_p is not None}
    return Given(
        "SamplingBatchInfo",
        temperatures=sampling.temperature.masked_fill(greedy, 1)[:, None],
        top_ks=top_ks,
        top_ps=torch.ones_like(sampling.temperature) if sampling.top_p is None else sampling.top_p.clone(),
        min_ps=torch.zeros_like(sampling.temperature) if sampling.min_p is None else sampling.min_p.clone(),
        facts=platform.facts and platform.facts(low, high, **needs),
        is_all_greedy=high == 1,
        is_any_greedy=low == 1,
        need_top_k_sampling=low != platform.no_top_k,
        **{f"{need}_sampling": answer for need, answer in needs.items()},
        logit_bias=None,
        **more,
    )


def top_k_range(platform: Platform, setup: Setup) -> tuple[int, int]:
    top_ks = [(kind.top_k or platform.no_top_k) if kind.temperature else 1 for kind in setup.mix]
    return min(top_ks), max(top_ks)


def refuse_what_sglang_lacks(platform: Platform, setup: Setup) -> None:
    label = platform.source.label
    if setup.method == "block" and not platform.has_block:
        raise Unsupported(f"{label} has no block verification")
    if setup.dead_rows:
        raise Unsupported(f"{label} has no marker for dead rows")
    if setup.q_padding:
        raise Unsupported(f"{label} takes q as a contiguous tensor, with no padding")
    refuse_together(setup, "top_p", ("top_k", "min_p"), f"{label} measures top_p before any other cut")


def replaced_truncation(setup: Setup) -> list[str]:
    """The line of `Traits.not_run`, if the setup has a request that is cut, or one that is greedy."""
    cut = {"top_k", "top_p"} & set(parameters_in_use(setup)) or not all(k.temperature for k in setup.mix)
    return ["FlashInfer's top-k and top-p, in whose place the engine's portable code ran"] * bool(cut)
