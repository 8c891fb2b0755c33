"""Fills memory that code allocates and hasn't written yet, so that no result can depend on it unseen.

A GPU's allocator hands out old data, where a CPU's often hands out zeros. Here an unwritten float is NaN, an
integer is huge and a bool is true.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

_with_zeros = False


@contextmanager
def zeros_for_poison() -> Iterator[None]:
    """Fill with zeros instead. An answer that changes then depends on unwritten memory."""
    global _with_zeros
    outer, _with_zeros = _with_zeros, True
    try:
        yield
    finally:
        _with_zeros = outer


def poison(tensor: Tensor, kept_bytes: int = 0) -> Tensor:
    """Fill the tensor's storage, but for its first `kept_bytes`, and return the tensor."""
    if type(tensor) is Tensor and tensor.is_cpu and tensor.layout == torch.strided:
        storage = tensor.untyped_storage()
        if (size := storage.nbytes() - kept_bytes) > 0:
            ctypes.memset(storage.data_ptr() + kept_bytes, _byte(tensor.dtype), size)
    return tensor


def allocating(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Wrap a function like `torch.empty`, so that it poisons its result."""
    return functools.wraps(function)(lambda *args, **kwargs: poison(function(*args, **kwargs)))


def tensor_methods() -> dict[str, Callable[..., Tensor]]:
    """Return replacements for the methods that leave memory unwritten in only some of their uses."""
    new = Tensor.new

    def new_of_a_size(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        result = new(tensor, *args, **kwargs)
        return poison(result) if args and isinstance(args[0], int | torch.Size) else result

    def growing(resize: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def call(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            before = tensor.untyped_storage().nbytes()
            return poison(resize(tensor, *args, **kwargs), before)

        return call

    return {
        "new": new_of_a_size,
        "resize_": growing(Tensor.resize_),
        "resize_as_": growing(Tensor.resize_as_),
    }


def _byte(dtype: torch.dtype) -> int:
    if _with_zeros:
        return 0
    if dtype == torch.bool:
        return 1
    return 0xFF if dtype.is_floating_point else 0x7F
