"""Lets code that was written for a GPU take its GPU path on CPU tensors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


@contextmanager
def claiming_cuda() -> Iterator[None]:
    """Every tensor says that it `is_cuda`, by which code chooses between a kernel and its CPU twin."""
    tensor: Any = Tensor
    tensor.is_cuda = True
    try:
        yield
    finally:
        del tensor.is_cuda


class StayingOnCpu(TorchFunctionMode):
    """Whatever is sent to a GPU stays where it is. This slows every torch call down."""

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        if function is Tensor.cuda:
            return args[0]
        kwargs = {key: _on_cpu(value) if key == "device" else value for key, value in (kwargs or {}).items()}
        return function(*(map(_on_cpu, args) if function is Tensor.to else args), **kwargs)


def _on_cpu(value: Any) -> Any:
    return "cpu" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value


def excuse_cuda_housekeeping() -> None:
    """For the rest of the process, choosing a device, waiting for it and marking a profile need no GPU."""
    vars(torch.cuda).update(device=_AnyDevice)
    if not torch.cuda.is_available():
        chores = {
            torch.cuda: ("synchronize", "set_device"),
            torch.cuda.nvtx: ("range_push", "range_pop", "mark"),
        }
        for module, names in chores.items():
            # Each gets a function of its own, as torch's compiler tells them apart by identity.
            vars(module).update({name: lambda *args, **kwargs: None for name in names})


class _AnyDevice(torch.cuda.device):
    def __init__(self, device: Any) -> None:
        is_gpu = torch.cuda.is_available() and device is not None and str(device) != "cpu"
        super().__init__(device if is_gpu else -1)
