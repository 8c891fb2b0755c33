"""What a whole engine asks of a GPU beyond `backends/pretend_gpu.py`. It lasts as long as the process."""

import sys
from collections import Counter
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends import pretend_gpu
from draftaudit.backends.native.program import POINTED_AT
from draftaudit.backends.pretend_gpu import H100, AnyStream, answering, cpu_for_cuda

STAND_IN = "the GPU: every tensor is on the CPU, and every stream has finished, so no race can show"


class _AnyEvent:
    def _nothing(self, *args: Any, **kwargs: Any) -> None: ...

    __init__ = record = wait = synchronize = _nothing

    def query(self) -> bool:
        return True

    def elapsed_time(self, other: object) -> float:
        return 1.0


class _WholeStream(AnyStream):
    cuda_stream, device, device_index = 0, torch.device("cpu"), 0

    def __enter__(self) -> "_WholeStream":
        return self

    def __exit__(self, *error: object) -> None: ...

    def query(self) -> bool:
        return True

    def record_event(self, event: Any = None) -> _AnyEvent:  # type: ignore[override]
        return event or _AnyEvent()


def before_pretending() -> None:
    """These list torch's functions, or look for packages, so they must see the real ones."""
    import torch._dynamo.trace_rules
    import transformers  # noqa: F401

    torch.utils._device._device_constructors()


def extend_pretence() -> None:
    """Call it inside `pretending_gpu`."""
    vars(H100).update(is_integrated=False, shared_memory_per_block_optin=232448, warp_size=32, uuid="GPU-0")
    stream, memory = _WholeStream(), (H100.total_memory, H100.total_memory)
    shared = dict.fromkeys(("synchronize", "empty_cache", "reset_peak_memory_stats", "set_stream"))
    shared |= dict.fromkeys(("memory_reserved", "memory_allocated", "max_memory_allocated"), 0)
    shared |= {"current_stream": stream, "device_count": 1, "memory_stats": Counter()}
    vars(torch.cuda).update(answering(**shared, default_stream=stream, mem_get_info=memory))
    vars(torch.accelerator).update(
        answering(**shared, set_device_index=None, current_device_index=0, empty_host_cache=None),
        **answering(get_memory_info=memory, device_index=nullcontext()),
    )
    for module in (torch, torch.cuda):
        vars(module).update(Stream=_WholeStream, Event=_AnyEvent)
    vars(torch.cuda.memory).update(answering(get_allocator_backend="none"))
    scope: Any = torch.utils._device.DeviceContext
    enter = scope.__init__
    scope.__init__ = lambda self, device: enter(self, cpu_for_cuda(device))
    _extend_tensors(Tensor)


def _extend_tensors(tensor: Any) -> None:
    to, data_ptr = tensor.to, tensor.data_ptr

    def moved(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        """A move between host and device is a copy. An alias would let a later step overwrite a result."""
        moves = kwargs.get("device") is not None or (args and isinstance(args[0], str | torch.device))
        return to(self, *args, **kwargs | {"copy": True}) if moves else to(self, *args, **kwargs)

    def address(self: Tensor) -> int:
        """The engine's kernels reach such a tensor through a table of pointers."""
        if sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] not in pretend_gpu.TOLD_THE_TRUTH:
            base = self if self._base is None else self._base
            POINTED_AT[id(base)] = base
        return data_ptr(self)

    tensor.to, tensor.data_ptr = moved, address
    tensor.cpu = tensor.cuda = tensor.pin_memory = lambda self, *args, **kwargs: self.clone()
    tensor.is_pinned = lambda self: True
    # An engine keeps tensors on the host too, and checks that they are there. Only `is_cuda` stays a claim.
    del tensor.device, tensor.is_cpu
