"""Lets code that was written for an NVIDIA GPU take its GPU path on CPU tensors.

Engines choose between a kernel and its CPU twin by asking a tensor where it is. Inside `pretending_gpu`, the
answer is an H100, and whatever is sent to a GPU stays where it is. Only draftaudit, torch and Triton, which
have to move the real bytes, are told the truth.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.machine import replaced

H100 = SimpleNamespace(name="NVIDIA H100", major=9, minor=0, multi_processor_count=132, total_memory=80 << 30)

TOLD_THE_TRUTH = ("draftaudit", "torch", "triton")
_FACTORIES = (
    "arange as_tensor asarray empty empty_like empty_strided eye full full_like linspace logspace normal "
    "ones ones_like rand rand_like randint randint_like randn randn_like randperm scalar_tensor tensor "
    "tril_indices triu_indices zeros zeros_like"
)
_METHODS = "new_empty new_full new_ones new_tensor new_zeros"


class _PretendDevice(str):
    """Python code takes it for cuda:0. torch's C++ reads the string that it holds, which is "cpu"."""

    __class__: Any = torch.device
    type = "cuda"
    index: Any = 0

    def __str__(self) -> str:
        return "cuda:0"

    def __eq__(self, other: object) -> bool:
        return str(other) in ("cuda", "cuda:0")

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


_DEVICE = _PretendDevice("cpu")


def engine_device(device: str) -> Any:
    """What to give an engine that asks for the device of its tensors."""
    return _DEVICE if device == "cpu" else torch.device(device)


@contextmanager
def pretending_gpu() -> Iterator[None]:
    """The CPU backends enter it around all that they run. It may be nested."""
    with ExitStack() as stack:
        for owner, names in _replacements():
            for name, value in names.items():
                stack.enter_context(replaced(owner, name, value))
        yield


@functools.cache
def _replacements() -> list[tuple[object, dict[str, Any]]]:
    """Plain wrappers, since a `TorchFunctionMode` would slow every call of torch down."""
    move = _on_cpu(Tensor.to)
    methods: dict[str, Any] = {name: _on_cpu(getattr(Tensor, name)) for name in _METHODS.split()}
    methods["to"] = lambda tensor, *args, **kwargs: move(tensor, *map(cpu_for_cuda, args), **kwargs)
    methods |= dict.fromkeys(("cuda", "pin_memory"), lambda tensor, *args, **kwargs: tensor)
    methods |= answering(record_stream=None)
    answers = {"is_cuda": True, "is_cpu": False, "device": _DEVICE}
    cuda = answering(
        current_device=0,
        current_stream=AnyStream(),
        stream=nullcontext(),
        get_device_capability=(H100.major, H100.minor),
        get_device_name=H100.name,
        get_device_properties=H100,
        is_current_stream_capturing=False,
        set_device=None,
        synchronize=None,
    )
    return [
        (Tensor, methods | {name: _claim(name, answer) for name, answer in answers.items()}),
        (torch, {name: _on_cpu(getattr(torch, name)) for name in _FACTORIES.split()}),
        (torch.cuda, cuda | {"device": _AnyDevice, "Stream": AnyStream}),
        (torch.cuda.nvtx, answering(range_push=None, range_pop=None, mark=None)),
        (torch._C, answering(_cuda_getCurrentRawStream=0)),
    ]


def _claim(name: str, answer: object) -> property:
    truth = getattr(Tensor, name).__get__

    def get(tensor: Tensor) -> object:
        asker = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        return truth(tensor) if asker in TOLD_THE_TRUTH else answer

    return property(get)


def answering(**answers: object) -> dict[str, Callable[..., object]]:
    """Each gets a function of its own, as torch's compiler tells them apart by identity."""
    return {name: lambda *args, _answer=answer, **kwargs: _answer for name, answer in answers.items()}


def _on_cpu(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def call(*args: Any, pin_memory: bool = False, **kwargs: Any) -> Tensor:
        if "device" in kwargs:
            kwargs["device"] = cpu_for_cuda(kwargs["device"])
        return function(*args, **kwargs)

    return call


def cpu_for_cuda(value: Any) -> Any:
    is_gpu = type(value) is int or (isinstance(value, str | torch.device) and str(value).startswith("cuda"))
    return "cpu" if is_gpu else value


class AnyStream:
    """All work on a CPU is done in order, so there is nothing to wait for."""

    def _nothing(self, *args: Any, **kwargs: Any) -> None: ...

    __init__ = wait_stream = wait_event = record_event = synchronize = _nothing


class _AnyDevice(torch.cuda.device):
    def __init__(self, device: Any) -> None:
        super().__init__(-1)
