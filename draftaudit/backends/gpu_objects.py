"""Defines the pretended GPU's own objects: its properties, device, streams, events and generators.

Each has the public interface of the torch class that it stands for. `pretend_gpu.py` puts them in place.
"""

import functools
import hashlib
import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from draftaudit.errors import BackendError

_TOLD_THE_TRUTH = ("draftaudit", "torch", "triton")
_CpuGenerator = torch.Generator


def is_told_the_truth() -> bool:
    """Return whether the caller's own caller is draftaudit, torch or Triton, which move the real bytes."""
    frame = sys._getframe(2)
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return package in _TOLD_THE_TRUTH or frame.f_code.co_name == "dynamic_func"  # which Triton generates


def by_asker(truth: Callable[..., Any], claim: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that calls `truth` for draftaudit, torch and Triton, and `claim` for other code."""

    @functools.wraps(truth)
    def answer(*args: Any, **kwargs: Any) -> Any:
        return (truth if is_told_the_truth() else claim)(*args, **kwargs)

    return answer


def is_gpu(device: Any) -> bool:
    if isinstance(device, torch.device):
        return device.type == "cuda"
    return type(device) is int or (isinstance(device, str) and device.startswith("cuda"))


def cannot_pretend(what: str) -> BackendError:
    return BackendError(
        f"The code needs a real GPU for {what}. Use `--backend cuda`.", code="backend.needs-gpu", what=what
    )


@dataclass(frozen=True)
class DeviceProperties:
    """Holds what `torch.cuda.get_device_properties` says of an H100 SXM."""

    name: str = "NVIDIA H100"
    gcnArchName: str = "NVIDIA H100"
    major: int = 9
    minor: int = 0
    multi_processor_count: int = 132
    total_memory: int = 80 << 30
    L2_cache_size: int = 50 << 20
    warp_size: int = 32
    max_threads_per_block: int = 1024
    max_threads_per_multi_processor: int = 2048
    regs_per_multiprocessor: int = 65536
    shared_memory_per_block: int = 48 << 10
    shared_memory_per_block_optin: int = 227 << 10
    shared_memory_per_multiprocessor: int = 228 << 10
    clock_rate: int = 1_980_000
    memory_clock_rate: int = 2_619_000
    memory_bus_width: int = 5120
    is_integrated: int = 0
    is_multi_gpu_board: int = 0
    pci_bus_id: int = 0
    pci_device_id: int = 0
    pci_domain_id: int = 0
    uuid: str = "00000000-0000-0000-0000-000000000000"


H100 = DeviceProperties()


class _Scope:
    """Lets `with` enter an object. That changes nothing, as there is one device and all work is in order."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None: ...


class _Device(str, _Scope):
    """Passes for cuda:0 in Python code. torch's C++ reads the string that it holds, which is "cpu"."""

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


DEVICE: Any = _Device("cpu")


class Event:
    """Stands for a CUDA event. Work on a CPU is done when its call returns, so every event has happened."""

    device, cuda_event, event_id = DEVICE, 0, 0

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def record(self, stream: Any = None) -> None: ...

    def wait(self, stream: Any = None) -> None: ...

    def synchronize(self) -> None: ...

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        """Return one millisecond, whatever has passed, so that no clock can change what an engine does."""
        return 1.0

    def ipc_handle(self) -> bytes:
        raise cannot_pretend("an event that processes share")

    @classmethod
    def from_ipc_handle(cls, device: Any, handle: bytes) -> "Event":
        raise cannot_pretend("an event that processes share")


class Stream(_Scope):
    """Stands for a CUDA stream. Work on a CPU is done in order, so there is never anything to wait for."""

    device, device_index, device_type = DEVICE, 0, 1
    cuda_stream = native_handle = stream_id = priority = 0

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def wait_event(self, event: Any) -> None: ...

    def wait_stream(self, stream: Any) -> None: ...

    def synchronize(self) -> None: ...

    def record_event(self, event: Any = None) -> Event:
        return event or Event()

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return False

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3


class _GeneratorType(type(_CpuGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _CpuGenerator)


class Generator(_CpuGenerator, metaclass=_GeneratorType):
    """Stands for `torch.Generator`. For a GPU it has CUDA's state, a seed and an offset; else it is torch's.

    torch's operators draw from the CPU generator underneath, which each seed and offset starts afresh.
    """

    _STEP = 1024
    """How far the offset has moved once any operators have drawn. On a GPU it depends on their shapes."""

    def __new__(cls, device: Any = "cpu") -> Any:
        return super().__new__(cls) if is_gpu(device) else _CpuGenerator(device)

    def __init__(self, device: Any = "cpu") -> None:
        self._seed, self._offset = _CpuGenerator.initial_seed(self), 0

    def manual_seed(self, seed: int) -> Self:
        return self._move_to(seed % 2**64, 0)

    def seed(self) -> int:
        return self.manual_seed(_CpuGenerator.seed(self))._seed

    def get_offset(self) -> int:
        if self._has_drawn():
            self._move_to(self._seed, self._offset + self._STEP)
        return self._offset

    def set_offset(self, offset: int) -> Self:
        if offset % 4:
            raise RuntimeError("offset must be a multiple of 4")
        return self._move_to(self._seed, offset % 2**64)

    def clone_state(self) -> "Generator":
        return Generator(DEVICE)._move_to(self._seed, self.get_offset())

    def graphsafe_get_state(self) -> Self:
        return self

    def graphsafe_set_state(self, other: Any) -> Self:
        return self._move_to(other._seed, other.get_offset())

    def cuda_state(self) -> Tensor:
        """Return the 16 bytes of the seed and the offset."""
        return torch.tensor(list(struct.pack("QQ", self._seed, self.get_offset())), dtype=torch.uint8)

    def set_cuda_state(self, state: Tensor) -> Self:
        return self._move_to(*struct.unpack("QQ", state.numpy().tobytes()))

    get_state = by_asker(_CpuGenerator.get_state, cuda_state)
    set_state = by_asker(_CpuGenerator.set_state, set_cuda_state)
    initial_seed = by_asker(_CpuGenerator.initial_seed, lambda self: self._seed)
    device: Any = property(by_asker(lambda self: torch.device("cpu"), lambda self: DEVICE))

    def _streams(self, seed: int, offset: int) -> list[tuple[torch.Generator, int]]:
        """Return each CPU generator that draws for this one, with its seed for the given state."""
        return [(self, _mixed(seed, offset) if offset else seed)]

    def _move_to(self, seed: int, offset: int) -> Self:
        self._seed, self._offset = seed, offset
        for generator, start in self._streams(seed, offset):
            _CpuGenerator.manual_seed(generator, start)
        return self

    def _has_drawn(self) -> bool:
        return any(
            not _CpuGenerator.get_state(generator).equal(_CpuGenerator().manual_seed(start).get_state())
            for generator, start in self._streams(self._seed, self._offset)
        )


class _DefaultGenerator(Generator):
    """Stands for the GPU's default generator. It also steers torch's CPU default, which operators use."""

    def _streams(self, seed: int, offset: int) -> list[tuple[torch.Generator, int]]:
        [(_, start)] = super()._streams(seed, offset)
        return [(torch.default_generator, start), (self, _mixed(start, 1))]


def _mixed(seed: int, offset: int) -> int:
    return int.from_bytes(hashlib.blake2b(struct.pack("QQ", seed, offset), digest_size=8).digest())


DEFAULT_GENERATOR = _DefaultGenerator(DEVICE)
