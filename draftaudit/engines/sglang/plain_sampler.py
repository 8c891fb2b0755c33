"""Finds the order in which SGLang applies top-k and top-p without speculation, by running its sampler.

The law of a case follows that order. FlashInfer's kernels are replaced by their definitions in torch, so that
nothing has to be compiled.
"""

from typing import Any, Literal

import torch
from torch import Tensor

from draftaudit.cases.sampling import Parameters
from draftaudit.engines.sglang.objects import RUNNER, EngineObjects
from draftaudit.errors import Misfit
from draftaudit.sources.source import Source
from draftaudit.verifiers.lookup import find
from draftaudit.verifiers.standins import by_name, fitting, made

SAMPLER = "sglang.srt.layers.sampler"
_LAW, _TOP_K, _TOP_P = (0.4, 0.3, 0.2, 0.1), 3, 0.75
_FIRST_BY_TOKENS_LEFT: dict[frozenset[int], Literal["top_k", "top_p"]] = {
    frozenset({0, 1}): "top_k",  # the first two tokens have 7/9 of what top-k leaves
    frozenset({0, 1, 2}): "top_p",
}
_DRAWS = 128  # token 2 is missed with a chance of 1e-14


def stand_in_for_flashinfer(source: Source) -> None:
    """Give the plain sampler its kernels. Call it before the sampler's module is loaded."""
    samplers = {"top_k_top_p_sampling_from_probs": _sample_both, "min_p_sampling_from_probs": _sample_min_p}
    source.stand_in("flashinfer.sampling", **samplers)
    source.stand_in(SAMPLER, top_k_renorm_prob=_top_k, top_p_renorm_prob=_top_p, **samplers)


def first_cut(source: Source, objects: EngineObjects, min_p: float) -> Literal["top_k", "top_p"]:
    """Return the cut that the plain sampler applies first, in a batch with this `min_p`."""
    kind = Parameters(top_k=_TOP_K, top_p=_TOP_P, min_p=min_p)
    with fitting(source), torch.random.fork_rng(devices=()):
        torch.default_generator.manual_seed(0)
        requests = [objects.request(kind, 0, [0], [])] * _DRAWS
        offers = {
            "logits_output": objects.output(torch.tensor(_LAW).log().repeat(_DRAWS, 1)),
            "sampling_info": objects.admit(requests, len(_LAW), "cpu"),
            "return_logprob": False,
            "top_logprobs_nums": None,
            "token_ids_logprobs": None,
            "positions": torch.arange(_DRAWS),
        }
        sampler = made(find(source, "Sampler", SAMPLER, RUNNER))
        tokens = frozenset(by_name(sampler.forward, offers)().tolist())
    if tokens not in _FIRST_BY_TOKENS_LEFT:
        raise Misfit(f"The plain sampler of {source.label} applies top_k and top_p in neither order.")
    return _FIRST_BY_TOKENS_LEFT[tokens]


def _top_k(probs: Tensor, top_ks: Tensor, **_: Any) -> Tensor:
    ranks = probs.argsort(-1, descending=True).argsort(-1)
    return _normalised(probs.masked_fill(ranks >= top_ks[:, None], 0))


def _top_p(probs: Tensor, top_ps: Tensor, **_: Any) -> Tensor:
    likelier = torch.where(probs[:, None, :] > probs[:, :, None], probs[:, None, :], 0).sum(-1)
    return _normalised(probs.masked_fill(likelier >= top_ps[:, None], 0))


def _sample_both(
    probs: Tensor, top_k: Tensor, top_p: Tensor, filter_apply_order: str = "top_k_first", **_: Any
) -> Tensor:
    if filter_apply_order == "joint":
        return _draw(_top_k(_top_p(probs, top_p), top_k))
    return _draw(_top_p(_top_k(probs, top_k), top_p))


def _sample_min_p(probs: Tensor, min_p: Tensor, **_: Any) -> Tensor:
    return _draw(probs.masked_fill(probs < probs.amax(-1, keepdim=True) * min_p[:, None], 0))


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True)


def _draw(weights: Tensor) -> Tensor:
    return torch.multinomial(weights, 1).view(-1)
