"""Lets code that was written for an NVIDIA GPU take its GPU path on CPU tensors.

Engines choose between a kernel and its CPU twin by asking torch for a GPU, or a tensor where it is. Inside
`pretending_gpu` the answer is an H100, and whatever is sent to a GPU stays on the CPU. Only draftaudit, torch
and Triton, which have to move the real bytes, are told the truth.
"""

import functools
import mmap
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import ModuleType
from typing import Any, TypeAlias

import torch
import torch.utils._device
from torch import Tensor

from draftaudit.backends import graphs, poison
from draftaudit.backends.gpu_objects import (
    DEFAULT_GENERATOR,
    DEVICE,
    H100,
    Event,
    Generator,
    Stream,
    by_asker,
    cannot_pretend,
    is_gpu,
    is_told_the_truth,
)
from draftaudit.backends.native.program import POINTED_AT
from draftaudit.backends.triton_launches import driver_replacements

STAND_IN = "the GPU: every tensor is on the CPU, and every stream has finished, so streams can't race"

_Replacements: TypeAlias = list[tuple[object, dict[str, Any]]]
"""The attributes to set, by their owners."""

_FACTORIES = (
    "arange as_tensor asarray empty empty_like empty_permuted empty_strided eye full full_like linspace "
    "logspace normal ones ones_like rand rand_like randint randint_like randn randn_like randperm "
    "scalar_tensor tensor tril_indices triu_indices zeros zeros_like"
)
_NEW_TENSORS = "arange empty from_numpy full ones rand randint randn tensor zeros"
_METHODS = "new_empty new_empty_strided new_full new_ones new_tensor new_zeros"
_DO_NOTHING = (
    "empty_cache empty_host_cache graph_pool_handle init ipc_collect reset_accumulated_memory_stats "
    "reset_max_memory_allocated reset_max_memory_cached reset_peak_memory_stats set_device set_device_idx "
    "set_device_index set_per_process_memory_fraction set_stream set_sync_debug_mode synchronize"
)
_ZERO = (
    "current_device current_device_idx current_device_index get_sync_debug_mode max_memory_allocated "
    "max_memory_reserved memory_allocated memory_reserved"
)
_HUGE = 4 << 20  # bytes, from which a whole engine's table of zeros takes memory only where it is written
_ABSENT = object()

_pretending = False
_for_good = False


def is_pretending() -> bool:
    """Return whether the GPU that engines see is the pretended one, even if the machine has a real one."""
    return _pretending


def engine_device(device: str) -> Any:
    """Return what to give an engine that asks for the device of its tensors."""
    return DEVICE if device == "cpu" and not _for_good else torch.device(device)


@contextmanager
def pretending_gpu() -> Iterator[None]:
    """Pretend for the length of a block. It does nothing if the pretence is on already."""
    global _pretending
    if _pretending:
        yield
        return
    originals = _replace(_replacements())
    _pretending = True
    try:
        yield
    finally:
        if not _for_good:
            _replace(originals)
            _pretending = False


def pretend_for_whole_engine() -> None:
    """Pretend for the rest of the process, as a whole engine needs it.

    Such an engine keeps tensors on the host too, and checks that they are there. So a tensor's `device` is
    truthful, only `is_cuda` stays a claim, and a move between host and device makes a copy. It also gets CUDA
    graphs.
    """
    global _pretending, _for_good
    if _for_good:
        return
    if not _pretending:
        _replace(_replacements())
    _replace(_whole_engine_replacements())
    _pretending = _for_good = True


def claim_gpu_to(*packages: str) -> None:
    """Tell the code in these packages of a whole engine that a tensor's `device` is the GPU.

    Samplers choose their kernels by it. With the truth they would take half of the GPU's path and half of the
    CPU's. A tensor that is known to be on the host still says so.
    """
    truth = vars(torch._C.TensorBase)["device"].__get__

    def device(tensor: Tensor) -> Any:
        is_asked = sys._getframe(1).f_globals.get("__name__", "").startswith(packages)
        return DEVICE if is_asked and graphs.noted_place(tensor) != "host" else truth(tensor)

    if _for_good:
        _replace([(Tensor, {"device": property(device)})])


def _replace(replacements: _Replacements) -> _Replacements:
    """Set the attributes, and return the replacements that undo it."""
    originals: _Replacements = []
    for owner, values in replacements:
        own = {"__class__": type(owner)} if "__class__" in values else vars(owner)
        originals.append((owner, {name: own.get(name, _ABSENT) for name in values}))
        for name, value in values.items():
            if value is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, value)
    return originals[::-1]


@functools.cache
def _replacements() -> _Replacements:
    """Return plain wrappers for torch's functions, since a `TorchFunctionMode` would slow every call down."""
    scope = torch.utils._device.DeviceContext
    torch.utils._device._device_constructors()  # It lists torch's own factories, once.
    make_scope = scope.__init__
    factories = _factories(torch, _FACTORIES)
    return [
        (Tensor, _tensor_replacements()),
        (torch, factories | {"Stream": Stream, "Event": Event, "Generator": Generator}),
        (scope, {"__init__": lambda self, device: make_scope(self, _cpu_for_gpu(device))}),
        (torch._C._nn, {"_parse_to": _moving_on_cpu(torch._C._nn._parse_to)}),  # `Module.to` calls it
        *_cuda_replacements(),
        *driver_replacements(),
    ]


def _factories(owner: object, names: str) -> dict[str, Any]:
    wrappers = {name: _on_cpu(getattr(owner, name)) for name in names.split()}
    return {name: poison.allocating(each) if "empty" in name else each for name, each in wrappers.items()}


def _tensor_replacements() -> dict[str, Any]:
    methods = _factories(Tensor, _METHODS) | poison.tensor_methods()
    methods["to"] = _moving_on_cpu(Tensor.to)
    methods |= dict.fromkeys(("cuda", "pin_memory"), lambda tensor, *args, **kwargs: tensor)
    methods |= _answering(record_stream=None, is_pinned=True) | _claiming(Tensor, get_device=0)
    claims = {"is_cuda": True, "is_cpu": False, "device": DEVICE}
    return methods | {name: _claimed_property(name, claim) for name, claim in claims.items()}


def _cuda_replacements() -> _Replacements:
    cuda, accelerator, stream = torch.cuda, torch.accelerator, Stream()
    answers = dict.fromkeys(_DO_NOTHING.split()) | dict.fromkeys(_ZERO.split(), 0)
    answers |= dict.fromkeys(("current_stream", "default_stream", "get_stream_from_external"), stream)
    answers |= dict.fromkeys(("mem_get_info", "get_memory_info"), (H100.total_memory, H100.total_memory))
    answers |= dict.fromkeys(("stream", "device_index"), nullcontext())
    answers |= {"is_bf16_supported": True, "is_tf32_supported": True, "is_current_stream_capturing": False}
    answers |= {"get_device_name": H100.name, "get_device_properties": H100, "get_arch_list": ["sm_90"]}
    answers |= {"memory_stats": Counter(), "get_allocator_backend": "none"}

    def answered(module: ModuleType) -> dict[str, Any]:
        return _answering(**{name: answer for name, answer in answers.items() if hasattr(module, name)})

    def initialise() -> None:
        raise cannot_pretend("a part of torch.cuda that has no stand-in")

    generator = DEFAULT_GENERATOR
    own = {
        "device": _AnyDevice,
        "device_of": _AnyDevice,
        "Stream": Stream,
        "ExternalStream": Stream,
        "Event": Event,
        "default_generators": (generator,),
        "manual_seed": lambda seed: generator.manual_seed(int(seed)),
        "manual_seed_all": lambda seed: generator.manual_seed(int(seed)),
        "initial_seed": lambda: generator._seed,
        "get_rng_state": lambda device=None: generator.cuda_state(),
        "get_rng_state_all": lambda: [generator.cuda_state()],
        "set_rng_state": lambda new_state, device=None: generator.set_cuda_state(new_state),
        "set_rng_state_all": lambda new_states: generator.set_cuda_state(new_states[0]),
        "_lazy_init": initialise,
    }
    return [
        (cuda, answered(cuda) | own | _answering(get_device_capability=(H100.major, H100.minor))),
        (cuda, _claiming(cuda, is_available=True, is_initialized=True, device_count=1)),
        (cuda.memory, answered(cuda.memory)),
        (cuda.nvtx, _answering(range_push=None, range_pop=None, range_start=0, range_end=None, mark=None)),
        (accelerator, answered(accelerator)),
        (accelerator, _claiming(accelerator, is_available=True, device_count=1, current_accelerator=DEVICE)),
        (torch.backends.cuda, _claiming(torch.backends.cuda, is_built=True)),
        (torch.version, {"__class__": _Version}),
        (torch._C, _answering(_cuda_getCurrentRawStream=0, _cuda_clearCublasWorkspaces=None)),
    ]


class _Version(ModuleType):
    @property
    def cuda(self) -> str | None:
        """The real version if there is one, since installed packages compare it with their own."""
        return vars(self)["cuda"] or (None if is_told_the_truth() else "12.8")


class _AnyDevice(torch.cuda.device):
    def __init__(self, device: Any) -> None:
        super().__init__(-1)


def _claimed_property(name: str, claim: object) -> property:
    truth = getattr(Tensor, name).__get__
    return property(lambda tensor: truth(tensor) if is_told_the_truth() else claim)


def _answering(**answers: object) -> dict[str, Any]:
    """Return a function that gives each answer. None is shared: torch's compiler tells them by identity."""
    return {name: lambda *args, _answer=answer, **kwargs: _answer for name, answer in answers.items()}


def _claiming(owner: object, **claims: object) -> dict[str, Any]:
    """Return functions like `_answering`'s, which tell draftaudit, torch and Triton the truth."""
    return {name: by_asker(getattr(owner, name), claim) for name, claim in _answering(**claims).items()}


def _on_cpu(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def call(*args: Any, pin_memory: bool = False, **kwargs: Any) -> Tensor:
        if "device" in kwargs:
            kwargs["device"] = _cpu_for_gpu(kwargs["device"])
        return function(*args, **kwargs)

    return call


def _moving_on_cpu(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `_on_cpu` for a function that also takes its device by position."""
    move = _on_cpu(function)
    return lambda *args, **kwargs: move(*map(_cpu_for_gpu, args), **kwargs)


def _cpu_for_gpu(value: Any) -> Any:
    return "cpu" if is_gpu(value) else value


# What a whole engine needs besides


def _whole_engine_replacements() -> _Replacements:
    to, data_ptr, zeros = Tensor.to, Tensor.data_ptr, torch.zeros
    empty = _on_cpu(torch._C._VariableFunctions.empty)

    def moved(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        """Copy a tensor that moves. An alias would let a later step overwrite a result."""
        device = args[0] if args and isinstance(args[0], str | torch.device) else kwargs.get("device")
        if device is None:
            return to(tensor, *args, **kwargs)

        def move() -> Tensor:
            result = to(tensor, *args, **kwargs)
            return _copy(tensor) if result is tensor else result

        return graphs.placed(_place_of(device), move)

    def copying(place: graphs.Place) -> Callable[..., Tensor]:
        return lambda tensor, *args, **kwargs: graphs.placed(place, _copy, tensor)

    def address(tensor: Tensor) -> int:
        """Remember a tensor whose address the engine takes, as its kernels follow tables of pointers."""
        if not is_told_the_truth():
            base = tensor if tensor._base is None else tensor._base
            POINTED_AT[id(base)] = base
        return data_ptr(tensor)

    @functools.wraps(zeros)
    def lazy_zeros(*args: Any, **kwargs: Any) -> Tensor:
        if not kwargs.keys() <= {"size", "dtype", "device", "pin_memory"}:
            return zeros(*args, **kwargs)
        tensor = empty(*args, **kwargs)
        return _untouched_zeros(tensor) if _is_huge(tensor) else tensor.zero_()

    methods = {"to": moved, "data_ptr": address, "device": _ABSENT, "is_cpu": _ABSENT}
    methods |= {"cpu": copying("host"), "pin_memory": copying("host"), "cuda": copying("gpu")}
    makers = {name: getattr(torch, name) for name in _NEW_TENSORS.split()} | {"zeros": lazy_zeros}
    host = {"device": torch.device("cpu")}
    capturing: dict[str, Any] = {"CUDAGraph": graphs.Graph, "graph": graphs.Capturing}
    capturing |= {"graph_pool_handle": graphs.pool_handle, "is_current_stream_capturing": graphs.is_capturing}
    return [
        (Tensor, methods),
        (torch, {name: _noting_place(make) for name, make in makers.items()}),
        (Stream, host | {"is_capturing": staticmethod(graphs.is_capturing)}),
        (Event, host),
        (torch.cuda, capturing),
        (torch.cuda.graphs, capturing),
    ]


def _noting_place(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(make)
    def call(*args: Any, **kwargs: Any) -> Tensor:
        if "out" in kwargs:
            return make(*args, **kwargs)
        place = _place_of(kwargs.get("device"))
        if is_told_the_truth() and place == "host":  # A toy's tensors stand for a GPU's.
            place = "unknown"
        return graphs.placed(place, make, *args, **kwargs)

    return call


def _place_of(device: Any) -> graphs.Place:
    """Return what an engine means by a device. Any tensor's own `device` is the CPU, which tells nothing."""
    if device is None:  # `with torch.device(...)` and `set_default_device` each put a mode on that stack
        return "unknown" if torch._C._len_torch_function_stack() else "host"
    if is_gpu(device):
        return "gpu"
    return "host" if device == "cpu" else "unknown"


def _is_huge(tensor: Tensor) -> bool:
    return tensor.nbytes >= _HUGE and tensor.is_cpu and not graphs.is_capturing()


def _untouched_zeros(like: Tensor) -> Tensor:
    """Return zeros in fresh pages, which the operating system provides when they are first written."""
    pages = mmap.mmap(-1, like.nbytes, flags=mmap.MAP_PRIVATE)
    storage = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
    return like.new_empty(0).set_(storage, 0, like.shape, like.stride())


def _copy(tensor: Tensor) -> Tensor:
    if _is_huge(tensor) and tensor.is_contiguous() and not tensor.requires_grad:
        data = tensor.view(-1).view(torch.uint8).numpy()
        if not data[: mmap.PAGESIZE].max() and not data.max():
            return _untouched_zeros(tensor)
    return tensor.clone()
