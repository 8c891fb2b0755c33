"""Stands in, with torch, for the compiled operators that route tokens to experts. They keep no state.

The experts' own matrix products run in the engine's Triton kernel.
"""

import os
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from draftaudit.backends.graphs import as_one_launch


def stand_in() -> None:
    os.environ["VLLM_USE_FUSED_MOE_GROUPED_TOPK"] = "0"  # the engine has this routing in torch too
    torch.library.define(
        "_C::swigluoai_and_mul", "(Tensor(a!) out, Tensor x, float a=1.702, float b=7.0) -> ()"
    )
    torch.library.impl("_C::swigluoai_and_mul", "CompositeExplicitAutograd", _clamped_swiglu)
    vars(torch.ops._moe_C).update(
        topk_softmax=partial(_choose, partial(torch.softmax, dim=1)),
        topk_sigmoid=partial(_choose, torch.sigmoid),
        moe_align_block_size=_sort_by_expert,
        moe_sum=lambda parts, total, *unused: torch.sum(parts, 1, out=total),
    )


def _clamped_swiglu(out: Tensor, x: Tensor, slope: float = 1.702, limit: float = 7.0) -> None:
    gate, value = x[..., ::2].clamp(max=limit), x[..., 1::2].clamp(-limit, limit)
    out.copy_((value + 1) * gate * torch.sigmoid(slope * gate))


def _choose(
    score: Callable[[Tensor], Tensor],
    weights: Tensor,
    experts: Tensor,
    places: Tensor,
    logits: Tensor,
    renormalise: bool,
    *later: object,
) -> None:
    """Write each token's experts and their weights, both [T, k]. Some releases pass a scale among `later`."""
    best = score(logits.float()).topk(weights.shape[1])
    scale = next((value for value in later if isinstance(value, float)), 1.0)
    weights.copy_(scale * best.values / (best.values.sum(1, keepdim=True) if renormalise else 1))
    experts.copy_(best.indices)


@as_one_launch
def _sort_by_expert(
    chosen: Tensor, experts: int, block: int, rows: Tensor, owners: Tensor, total: Tensor, *unused: object
) -> None:
    """List the places of `chosen` by expert in `rows`, each expert's padded to whole blocks that it owns."""
    rows.fill_(chosen.numel())
    owners.fill_(-1)
    start = 0
    for expert in range(experts):
        own = (chosen.flatten() == expert).nonzero().flatten()
        end = start + -(-len(own) // block) * block
        rows[start : start + len(own)], owners[start // block : end // block] = own, expert
        start = end
    total.fill_(start)
