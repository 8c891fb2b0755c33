"""Gives the pretended GPU its CUDA graphs, with the interface of `torch.cuda.CUDAGraph`.

A capture records torch's operators and the kernels' launches, and changes no memory that existed before. A
replay repeats them on the same memory. No Python of the engine's runs then, so its scalars, shapes and
addresses stay as they were captured.

Every tensor is really on the CPU, so `placed` notes which ones the engine meant for the GPU, and which for
the host. An operator on host tensors runs in the capture and isn't replayed, and reading a GPU's value in a
capture is an error. A tensor whose place isn't known gets the benefit of the doubt: its operators are
replayed, and it may be read.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal, ParamSpec, TypeAlias, TypeVar

import torch
from torch import Tag, Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from draftaudit.backends.gpu_objects import cannot_pretend
from draftaudit.backends.machine import replaced

Place: TypeAlias = Literal["gpu", "host", "unknown"]
Pool: TypeAlias = tuple[int, int]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_aten = torch.ops.aten
_pools = itertools.count(1)
_capture: "_Capture | None" = None
_replays = 0


def replays() -> int:
    """Return how many graphs this process has replayed."""
    return _replays


def count_replay() -> None:
    global _replays
    _replays += 1


def is_capturing() -> bool:
    return _capture is not None


def pool_handle() -> Pool:
    return 0, next(_pools)


class Graph:
    """Stands for `torch.cuda.CUDAGraph`. Its memory is its own, even if it shares a pool."""

    def __init__(self, keep_graph: bool = False) -> None:
        self._steps: list[Callable[[], object]] | None = None
        self._pool = pool_handle()
        self._capturing = ExitStack()

    def capture_begin(self, pool: Pool | None = None, *modes: Any, **named_modes: Any) -> None:
        global _capture
        if _capture or self._steps is not None:
            raise RuntimeError("A CUDA graph can't begin a capture during another, or a second one.")
        self._pool = pool or self._pool
        for name in ("tolist", "numpy"):  # torch's dispatcher doesn't see these two
            self._capturing.enter_context(replaced(Tensor, name, _reading(getattr(Tensor, name))))
        self._capturing.enter_context(_RECORDER)
        _capture = _Capture(self)

    def capture_end(self) -> None:
        global _capture
        if not _capture or _capture.graph is not self:
            raise RuntimeError("This CUDA graph has begun no capture.")
        self._steps, _capture = _capture.steps, None
        self._capturing.close()

    def replay(self) -> None:
        if self._steps is None:
            raise RuntimeError("A CUDA graph can't be replayed before it is captured.")
        if _capture:
            _capture.steps += self._steps
            return
        count_replay()
        with torch.inference_mode():  # which may write to every kind of tensor
            for step in self._steps:
                step()

    def reset(self) -> None:
        self._steps = None

    def pool(self) -> Pool:
        return self._pool

    def instantiate(self) -> None: ...

    def enable_debug_mode(self) -> None: ...

    def register_generator_state(self, generator: Any) -> None: ...

    @staticmethod
    def get_currently_capturing_graph() -> "Graph":
        if not _capture:
            raise RuntimeError("No CUDA graph is being captured.")
        return _capture.graph

    def raw_cuda_graph(self, *args: Any) -> Any:
        raise cannot_pretend("the nodes of a CUDA graph")

    raw_cuda_graph_exec = debug_dump = get_graph_data = raw_cuda_graph
    begin_capture_to_if_node = end_capture_to_conditional_node = raw_cuda_graph


class Capturing:
    """Stands for `torch.cuda.graph`."""

    default_capture_stream = None

    def __init__(self, cuda_graph: Graph, pool: Pool | None = None, *modes: Any, **named_modes: Any) -> None:
        self.cuda_graph, self._pool = cuda_graph, pool

    def __enter__(self) -> None:
        self.cuda_graph.capture_begin(self._pool)

    def __exit__(self, *error: object) -> None:
        self.cuda_graph.capture_end()


def as_one_launch(function: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """Make a function that writes to tensors count as one kernel. A capture records it, and doesn't run it.

    Inside, it may read values and branch on them. Its arguments are frozen, but for their tensors' contents.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> None:
        if _capture:
            _capture.note_on_gpu((args, kwargs))
            _capture.record(function, args, kwargs)
        else:
            function(*args, **kwargs)

    return call


def as_one_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Do as `as_one_launch`, for a function that returns new tensors and writes to none.

    A capture runs it once, on whatever its arguments hold then, to learn the shapes of its results.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not (capture := _capture):
            return function(*args, **kwargs)
        with _outside_the_capture():
            results = _mapped(Tensor.clone, function(*args, **kwargs))
        capture.record(function, args, kwargs, results)
        capture.note_on_gpu(results)
        return results

    return call


def pointed_at(tensor: Tensor) -> Tensor:
    """Return all of a tensor's buffer from its address on.

    A graph keeps only that address, so a replay may rightly go beyond the slice that was captured.
    """
    held = tensor.untyped_storage().nbytes() // tensor.element_size()
    return tensor.as_strided((max(held - int(tensor.storage_offset()), 0),), (1,))


def placed(place: Place, make: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """Return the new tensor that `make` gives, and note where the engine means it to be."""
    if not _capture:
        return put(make(*args, **kwargs), place)
    with replaced(_capture, "destination", place):
        return put(make(*args, **kwargs), place)


def put(tensor: Tensor, place: Place) -> Tensor:
    """Note the place of a tensor and of all its views, and return it."""
    if tensor.layout == torch.strided:
        vars(tensor.untyped_storage())["place"] = place
    return tensor


def noted_place(tensor: Tensor) -> Place:
    return vars(tensor.untyped_storage()).get("place", "unknown")


class _Capture:
    """Holds the steps of the graph that is being captured."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.steps: list[Callable[[], object]] = []
        self.destination: Place | None = None  # of the tensor that the engine is making
        self._on_gpu: set[torch.UntypedStorage] = set()

    def place_of(self, tensor: Tensor) -> Place:
        return "gpu" if tensor.untyped_storage() in self._on_gpu else noted_place(tensor)

    def note_on_gpu(self, tensors: Any) -> None:
        self._on_gpu.update(tensor.untyped_storage() for tensor in _tensors(tensors))

    def record(self, function: Callable[..., Any], args: Any, kwargs: Any, results: Any = ()) -> None:
        """Add a step that calls the function, and copies what it returns into `results`."""
        # An alias keeps its address and shape, whatever the engine does to the tensor later.
        args, kwargs, kept = _mapped(Tensor.detach, (args, kwargs, list(_tensors(results))))

        def step() -> None:
            for old, new in zip(kept, _tensors(function(*args, **kwargs)), strict=False):
                old.copy_(new)

        self.steps.append(step if kept else functools.partial(function, *args, **kwargs))

    def operate(self, operator: Any, args: Any, kwargs: Any) -> Any:
        """Take one of torch's operators that reads or writes memory, and return its results."""
        places = {self.place_of(tensor) for tensor in _tensors((args, kwargs))}
        if "gpu" not in places and ({self.destination} if self.destination else places) == {"host"}:
            return _mapped(lambda tensor: put(tensor, "host"), operator(*args, **kwargs))
        if operator._schema.is_mutable:
            return self._write(operator, args, kwargs)
        if "gpu" in (*places, self.destination) or Tag.nondeterministic_seeded in operator.tags:
            results = _mapped(_zeros_like, _shapes_of(operator, args, kwargs))
            self.note_on_gpu(results)
        else:
            results = operator(*args, **kwargs)
            if {Tag.data_dependent_output, Tag.dynamic_output_shape} & set(operator.tags) and (
                operator is not _aten.index.Tensor or _has_mask(args[1])
            ):
                return _mapped(lambda tensor: put(tensor, "host"), results)  # no GPU could capture it
        self.record(operator, args, kwargs, results)
        return results

    def _write(self, operator: Any, args: Any, kwargs: Any) -> Any:
        schema = operator._schema
        given = dict(zip((each.name for each in schema.arguments), args, strict=False)) | kwargs
        written = [given[each.name] for each in schema.arguments if each.is_write and each.name in given]
        if any(each.is_out for each in schema.arguments):
            results = _shapes_of(operator, args, kwargs)
            for out, like in zip(_tensors(written), _tensors(results), strict=False):
                if out.shape != like.shape:
                    out.resize_(like.shape)
        self.note_on_gpu(written)
        self.record(operator, args, kwargs)
        returned = written[: len(schema.returns)]
        return tuple(returned) if len(returned) > 1 else next(iter(returned), None)


class _Recorder(TorchDispatchMode):
    """Hands torch's operators to the capture. There is only one, as a graph may end inside an operator."""

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator.has_kernel_for_dispatch_key(DispatchKey.CompositeImplicitAutograd):
            with self:
                return operator._op_dk(DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        if operator.namespace not in ("aten", "prims"):  # An engine's own is Python that launches kernels.
            with self:
                return operator.redispatch(DispatchKeySet(DispatchKey.CPU), *args, **kwargs)
        if not _capture or _touches_no_memory(operator):
            return operator(*args, **kwargs)
        return _capture.operate(operator, args, kwargs)


_RECORDER = _Recorder()


@functools.cache
def _touches_no_memory(operator: Any) -> bool:
    name = operator.__name__
    is_view = operator.is_view or Tag.inplace_view in operator.tags or name.startswith("_unsafe_view")
    return is_view or name.startswith(("empty", "new_empty", "sym_", "is_", "record_stream"))


def _has_mask(indices: Any) -> bool:
    return any(index.dtype in (torch.bool, torch.uint8) for index in _tensors(indices))


def _shapes_of(operator: Any, args: Any, kwargs: Any) -> Any:
    """Return the operator's results as tensors without memory."""
    if Tag.data_dependent_output in operator.tags:
        raise _read_on_host(operator)
    args, kwargs = _mapped(_without_memory, (args, kwargs))
    kwargs |= {name: value for name, value in (("device", "meta"), ("generator", None)) if name in kwargs}
    try:
        return operator(*args, **kwargs)
    except RuntimeError:
        if Tag.dynamic_output_shape in operator.tags:
            raise _read_on_host(operator) from None
        raise


def _without_memory(tensor: Tensor) -> Tensor:
    return _aten.empty_strided.default(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _zeros_like(tensor: Tensor) -> Tensor:
    return _aten.empty_strided.default(tensor.shape, tensor.stride(), dtype=tensor.dtype).zero_()


def _reading(method: Callable[..., Any]) -> Callable[..., Any]:
    def read(tensor: Tensor, **kwargs: Any) -> Any:
        if _capture and _capture.place_of(tensor) == "gpu":
            raise _read_on_host(method.__name__)
        with _disable_current_modes():
            return method(tensor, **kwargs)

    return read


def _read_on_host(what: object) -> RuntimeError:
    """Return the kind of error that CUDA raises, since an engine may catch it and do without the graph."""
    return RuntimeError(f"operation not permitted when stream is capturing: {what} reads a GPU's values")


@contextmanager
def _outside_the_capture() -> Iterator[None]:
    global _capture
    capture, _capture = _capture, None
    try:
        with _disable_current_modes():
            yield
    finally:
        _capture = capture


def _mapped(function: Callable[[Tensor], Tensor], value: Any) -> Any:
    """Return a copy of nested lists, tuples and dicts, with the function applied to their tensors."""
    if isinstance(value, Tensor):
        return function(value)
    if type(value) in (list, tuple):
        return type(value)(_mapped(function, each) for each in value)
    if type(value) is dict:
        return {name: _mapped(function, each) for name, each in value.items()}
    return value


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif type(value) in (list, tuple, dict):
        for each in value.values() if type(value) is dict else value:
            yield from _tensors(each)
