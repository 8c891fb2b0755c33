"""The CUDA operators that SGLang's speculation calls: built from its C++, or else its own portable code."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch
import tvm_ffi
from torch import Tensor
from torch.nn import functional

from draftaudit.engines.sglang.jit import CORPUS_TYPE, JitModules, has_cuda_source
from draftaudit.errors import Unsupported
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.whole_engine import EngineFiles

_PORTS = "sglang.srt.speculative.eagle_utils"


def stand_in() -> None:
    """Call it once their packages are blank, and before the engine takes names from them."""
    source = Source(Origin(EngineFiles(), "the engine"))
    if has_cuda_source(source):
        _build_on_demand(source)
    else:
        _put("sglang.kernels.jit.utils", load_jit=_refuse_to_compile)
    top_k = _late("sglang.kernels.ops.sampling.renorm_triton", "top_k_renorm_probs_triton")
    top_p = _late("sglang.srt.layers.sampler", "top_p_normalize_probs_torch")
    _put("flashinfer.sampling", softmax=None, top_k_renorm_probs=top_k, top_p_renorm_probs=top_p)
    _put("sgl_kernel", top_k_renorm_prob=top_k, top_p_renorm_prob=top_p)
    _put("sgl_kernel", fast_topk=_late("sglang.srt.utils.common", "fast_topk"))
    _put(
        "sgl_kernel.flash_attn",
        flash_attn_with_kvcache=_paged_attention,
        get_scheduler_metadata=lambda **shapes: torch.zeros(1),
    )
    if not has_cuda_source(source):  # the tree kernels are then in sgl_kernel
        verify = _late(_PORTS, "verify_tree_greedy_triton")
        _put(
            "sgl_kernel",
            build_tree_kernel_efficient=_late(_PORTS, "sgl_build_tree_kernel_triton"),
            verify_tree_greedy=lambda *args, **kwargs: verify(
                *args, **{name.replace("retrive", "retrieve"): value for name, value in kwargs.items()}
            ),
        )


def _build_on_demand(source: Source) -> None:
    modules, register = functools.cache(lambda: JitModules(source)), tvm_ffi.register_object
    _put("sglang.kernels.jit.utils", load_jit=lambda *args, **kwargs: modules().load(*args, **kwargs))
    # The corpus is built under the name that the adapter `sglang` gives it, so that the two share a build.
    _put(
        "tvm_ffi",
        register_object=lambda name: register(modules().corpus_type if name == CORPUS_TYPE else name),
    )


def _put(module: str, **values: object) -> None:
    vars(import_module(module)).update(values)


def _late(module: str, name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: getattr(import_module(module), name)(*args, **kwargs)


def _refuse_to_compile(name: str, *args: object, **kwargs: object) -> None:
    raise Unsupported(f"The engine's own loop needs its C++ module {name} here, which isn't built for it")


def _paged_attention(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    cache_seqlens: Tensor,
    page_table: Tensor,
    causal: bool,
    scheduler_metadata: Tensor,
) -> Tensor:
    """As FlashMap calls FlashAttention: `q` is [B, K, heads, size], and a page holds one token."""
    if causal or k_cache.shape[1] != 1:
        raise NotImplementedError("the stand-in for FlashAttention has no causal mask, and no longer pages")
    slots = page_table[:, : int(cache_seqlens.max())].long()
    present = torch.arange(slots.shape[1]) < cache_seqlens[:, None]
    queries, keys, values = (x.transpose(1, 2).float() for x in (q, k_cache[slots, 0], v_cache[slots, 0]))
    mixed = functional.scaled_dot_product_attention(queries, keys, values, present[:, None, None])
    return mixed.transpose(1, 2).to(q.dtype).contiguous()
