"""Supplies the CUDA operators that SGLang's speculation calls, from its C++ or else its portable code."""

import functools
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch
import tvm_ffi
from torch import Tensor
from torch.nn import functional

from draftaudit.backends.gpu_objects import DEVICE
from draftaudit.engines.sglang.jit import CORPUS_TYPE, JitModules, has_cuda_source
from draftaudit.errors import Unsupported
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.whole_engine import EngineFiles
from draftaudit.verifiers.standins import path_of

_PORTS = "sglang.srt.speculative.eagle_utils"
_FUSED_COPY = "sglang.kernels.ops.memory.small_field_copy"
_LINEAR = "sglang.kernels.ops.attention.fla.utils"
_HASH = "sglang.kernels.ops.sampling.murmur_hash"


class OnGpu(Tensor):
    """Tells the engine that it is on a GPU, for code that chooses its kernel by a tensor's device."""

    __torch_function__: Any = torch._C._disabled_torch_function_impl

    @property
    def device(self) -> Any:  # type: ignore[override]
        return DEVICE if sys._getframe(1).f_globals["__name__"].startswith("sglang.") else torch.device("cpu")


def stand_in() -> None:
    """Put the operators into their blank packages. Call it before the engine takes names from them."""
    source = Source(Origin(EngineFiles(), "the engine"))
    if has_cuda_source(source):
        _build_on_demand(source)
    else:
        _put("sglang.kernels.jit.utils", load_jit=_refuse_to_compile)
    top_k = _late("sglang.kernels.ops.sampling.renorm_triton", "top_k_renorm_probs_triton")
    top_p = _late("sglang.srt.layers.sampler", "top_p_normalize_probs_torch")
    _put("flashinfer.sampling", softmax=None, top_k_renorm_probs=top_k, top_p_renorm_probs=top_p)
    _put("flashinfer", top_k=lambda values, k, sorted=False, **unused: torch.topk(values, k, sorted=sorted))
    _put("sgl_kernel", top_k_renorm_prob=top_k, top_p_renorm_prob=top_p)
    _put("sgl_kernel", weak_ref_tensor=Tensor.detach)
    _put("sgl_kernel", fast_topk=_late("sglang.srt.utils.common", "fast_topk"))
    _put(
        "sgl_kernel.flash_attn",
        flash_attn_with_kvcache=_paged_attention,
        get_scheduler_metadata=lambda **shapes: torch.zeros(1),
    )
    if source.has(path_of(_FUSED_COPY)):  # it follows addresses on the host. The engine then copies by torch
        _put(_FUSED_COPY, small_field_copy_available=lambda: False)
    if source.has(path_of(_LINEAR)):  # the native backend multiplies float32 in full
        _put(_LINEAR, is_tf32_supported=False)
    if source.has(path_of(_HASH)):
        hashed = import_module(_HASH).murmur_hash32
        _put(
            _HASH,
            murmur_hash32=lambda seed, *args, **kwargs: hashed(seed.as_subclass(OnGpu), *args, **kwargs),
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
    """Stand in for FlashAttention as FlashMap calls it: `q` is [B, K, heads, size], with pages of 1."""
    if causal or k_cache.shape[1] != 1:
        raise NotImplementedError("the stand-in for FlashAttention has no causal mask, and no longer pages")
    slots = page_table[:, : int(cache_seqlens.max())].long()
    present = torch.arange(slots.shape[1]) < cache_seqlens[:, None]
    queries, keys, values = (x.transpose(1, 2).float() for x in (q, k_cache[slots, 0], v_cache[slots, 0]))
    mixed = functional.scaled_dot_product_attention(queries, keys, values, present[:, None, None])
    return mixed.transpose(1, 2).to(q.dtype).contiguous()
