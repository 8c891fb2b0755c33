"""Supplies the few operators of vLLM's compiled extension that its loop calls, and numba."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends import graphs
from draftaudit.engines.vllm.platform import device_view

_CUTLASS = ("scaled_mm_supports_fp8", "scaled_mm_supports_block_fp8", "scaled_mm_supports_fp4")
_LIBRARY = torch.library.Library("_C", "FRAGMENT")


def stand_in() -> None:
    _define("get_cuda_view_from_cpu_tensor(Tensor x) -> Tensor", _view_of_pinned_memory)
    _define("weak_ref_tensor(Tensor x) -> Tensor", lambda x: x.view(x.shape))
    _define(
        "apply_repetition_penalties_(Tensor(a!) logits, Tensor prompt, Tensor output, Tensor by) -> ()",
        _apply_repetition_penalties,
    )
    for question in (*_CUTLASS, "group_gemm_supported"):
        _define(f"cutlass_{question}(int capability) -> bool", lambda capability: False)


def run_numba_as_python() -> None:
    """Let the V1 runner's n-gram lookup run uncompiled, even where numba is installed."""
    numba = sys.modules["numba"] = ModuleType("numba")
    vars(numba).update(jit=_uncompiled, njit=_uncompiled, prange=range)
    vars(numba).update(get_num_threads=lambda: 1, set_num_threads=lambda threads: None)


def _define(schema: str, implementation: Callable[..., Any]) -> None:
    _LIBRARY.impl(_LIBRARY.define(schema), implementation, "CompositeExplicitAutograd")


def _view_of_pinned_memory(host: Tensor) -> Tensor:
    return graphs.put(device_view(host), "unknown")  # it is in both places


def _apply_repetition_penalties(*tensors: Tensor) -> None:
    from vllm._custom_ops import apply_repetition_penalties_torch

    apply_repetition_penalties_torch(*tensors)


def _uncompiled(function: Any = None, **options: Any) -> Any:
    return function if callable(function) else _uncompiled
