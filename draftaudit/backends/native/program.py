"""Launches a compiled kernel, explains why a launch stopped, and reads the log of its random words."""

import ctypes
import functools
import itertools
import operator
import re
import struct
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from draftaudit.backends.native.capture import KernelCapture
from draftaudit.backends.native.code import LANES
from draftaudit.backends.native.races import RaceWatcher, Watched
from draftaudit.backends.native.sites import GENERATORS, Tap, Translation, Variant
from draftaudit.backends.tracing import Frame, RandomWord
from draftaudit.backends.triton_api import Parameter
from draftaudit.errors import AuditError, BackendError, ContractBreach


class _TraceStruct(ctypes.Structure):
    """Mirrors `Trace` in runtime.h."""

    _fields_ = (
        ("everything", ctypes.c_int64),
        ("override_count", ctypes.c_int64),
        ("overrides", ctypes.POINTER(ctypes.c_uint64)),
        ("allowance", ctypes.POINTER(ctypes.c_int64)),
        ("log", ctypes.POINTER(ctypes.c_int64)),
        ("length", ctypes.c_int64),
        ("capacity", ctypes.c_int64),
    )


class WordLog:
    def __init__(self, overrides: Mapping[tuple[str, int], int], everything: int | None, most: int) -> None:
        if everything not in (None, 0, 1, 2):
            raise ValueError(f"`everything` is {everything!r}, and must be None, 0, 1 or 2.")
        rows = [(GENERATORS.index(generator), word, new) for (generator, word), new in overrides.items()]
        self._overrides = (ctypes.c_uint64 * (3 * len(rows)))(*(number for row in rows for number in row))
        self._settings = (-1 if everything is None else everything, len(rows), self._overrides)
        self._most, self._launches = most, 0
        self.draws: list[RandomWord] = []

    @contextmanager
    def recording(self, library: ctypes.CDLL, taps: Sequence[Tap]) -> Iterator[object]:
        """Give the pointer to pass to one launch, and read its log afterwards."""
        state = _TraceStruct(*self._settings, (ctypes.c_int64 * len(taps))(*[self._most] * len(taps)))
        try:
            yield ctypes.byref(state)
            if state.length < 0:
                raise BackendError("The trace of random draws ran out of memory.", code="backend.memory")
            if state.length:
                self.draws += _draws(state.log[: state.length], taps, self._launches)
            self._launches += 1
        finally:
            library.free_log(ctypes.byref(state))


def _draws(log: list[int], taps: Sequence[Tap], launch: int) -> list[RandomWord]:
    """Return the distinct draws in a log. Records repeat when two loops compute the same tile."""
    records, at = [], 0
    while at < len(log):
        end = at + 3 + taps[log[at + 1]].arity
        records.append(tuple(log[at:end]))
        at = end
    return [
        _draw(taps[record[1]], record[2], record[3:], launch, record[0]) for record in dict.fromkeys(records)
    ]


def _draw(tap: Tap, word: int, arguments: tuple[int, ...], launch: int, program: int) -> RandomWord:
    if tap.generator == "philox":
        *counter, low, high = arguments
        while len(counter) > 1 and counter[-1] == 0:
            counter.pop()
        arguments = (high << 32 | low % 2**32 if tap.bits == 32 else low, *counter)
    return RandomWord(tap.generator, word % 2**64, tap.ends, arguments, tap.frames, tap.call, launch, program)


_STOPPED, _NEEDS_PART, _OUT_OF_MEMORY = 1, 2, 3  # as in runtime.h

# Torch's own are quicker than the pretended GPU's.
_is_cpu, _data_ptr = vars(torch._C.TensorBase)["is_cpu"].__get__, torch._C.TensorBase.data_ptr

# A library keeps its tiles in static memory.
ONE_AT_A_TIME = threading.Lock()


class Stop(ctypes.Structure):
    """Mirrors `Stop` in runtime.h."""

    _fields_ = (("check", ctypes.c_int64), ("address", ctypes.c_int64), ("program", ctypes.c_int64 * 3))


POINTED_AT: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
"""Tensors that a pointer made from an integer may lead to, besides a kernel's arguments."""


class Program:
    """Runs one specialisation of a kernel. Its variants and parts are compiled when first needed."""

    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        translation: Translation,
        compile: Callable[[Variant], Path],
        compile_part: Callable[[str], Path],
    ) -> None:
        self._name, self._parameters, self._translation = name, parameters, translation
        self._checks, self.taps = translation.checks, translation.taps
        self._follows = any(check.kind == "follows" for check in self._checks)
        self._reached, self._ignored = ((ctypes.c_int32 * len(translation.marks))() for _ in range(2))
        self._is_tensor = [parameter.type.startswith("*") for parameter in parameters]
        self._layout = struct.Struct("".join(_format(parameter.type) + "QQ" for parameter in parameters))
        self._library = functools.cache(lambda variant: open_library(compile(variant)))
        self._compile_part = compile_part
        self._parts = (ctypes.c_void_p * len(translation.parts))()

    def run(
        self,
        grid: Sequence[int],
        values: Sequence[Any],
        words: WordLog | KernelCapture | None,
        races: RaceWatcher | None,
    ) -> None:
        """Launch it with a value for each parameter. If it draws, a `WordLog` needs it built for tracing."""
        x, y, z, *more = *map(operator.index, grid), *[1] * (3 - len(grid))
        if more or not grid or not 0 <= x | y | z < 2**31:
            raise BackendError(
                f"{self._name} was launched on the grid {tuple(grid)}, which no GPU takes.",
                code="backend.grid",
            )
        fields: list[Any] = []
        for is_tensor, value in zip(self._is_tensor, values, strict=True):
            fields += self._span(value) if is_tensor else (value, 0, 0)
        limits = self._translation.limits
        short = sum(1 << bit for bit, place in enumerate(limits) if 0 <= values[place] < LANES)
        library, fault = self._library(Variant(short, bool(short) and y == 1)), Stop()
        pointed_at = list(POINTED_AT.values()) if self._follows else []
        with ONE_AT_A_TIME, ExitStack() as stack:
            trace = capture = watcher = None
            if races and races.wants(self, (x, y, z)):
                watched, names = self._watch(fields, pointed_at), (self._name, "program")
                watcher = stack.enter_context(races.watching(self, names, (x, y, z), self._checks, watched))
            if self.taps and isinstance(words, KernelCapture):
                capture = stack.enter_context(words.recording(library, self._name, x, self.taps))
            elif self.taps and isinstance(words, WordLog):
                trace = stack.enter_context(words.recording(library, self.taps))
            spans = [struct.pack("QQQ", *self._span(tensor)) for tensor in pointed_at]
            packed = self._layout.pack(*fields) + b"".join(spans)
            # A trace may force words that no generator would draw, so the lines that it reaches don't count.
            reached = self._ignored if isinstance(words, WordLog) else self._reached
            launch = (packed, len(values) + len(spans), x, y, z, ctypes.byref(fault), reached)
            if self._to_the_end(library, fault, (*launch, trace, capture, watcher)) == _STOPPED:
                raise self._explain(fault, fields, len(grid))

    def _to_the_end(self, library: ctypes.CDLL, fault: Stop, launch: tuple) -> int:
        if not self._translation.pauses:
            return library.run(*launch)
        status = library.start(*launch, self._parts)
        while status == _NEEDS_PART:
            part = _load(self._compile_part(self._translation.parts[fault.check])).part
            self._parts[fault.check] = ctypes.cast(part, ctypes.c_void_p)
            status = library.resume()
        if status == _OUT_OF_MEMORY:
            raise BackendError(f"There is no memory for the stacks of {self._name}.", code="backend.memory")
        return status

    def _watch(self, fields: list[Any], pointed_at: list[Any]) -> list[Watched]:
        """Return the tensors that the launch may write, and send all accesses to them down the slow path."""
        tensors = {
            place: Watched(
                parameter.name, fields[3 * place], fields[3 * place + 1], _element_size(parameter.type)
            )
            for place, parameter in enumerate(self._parameters)
            if self._is_tensor[place]
        }
        written = self._translation.written
        watched = [tensor for place, tensor in tensors.items() if place in written or -1 in written]
        if -1 in written:
            name = "a tensor that it reaches through a table of pointers"
            watched += [Watched(name, *self._span(each)[:2], each.element_size()) for each in pointed_at]
        for place, (_, address, size, _) in tensors.items():
            if any(
                address < other.address + other.size and other.address < address + size for other in watched
            ):
                fields[3 * place + 2] = 0
        return watched

    def take_reached(self) -> set[Frame]:
        """Return the lines that its launches have reached since the last call."""
        reached = set().union(*itertools.compress(self._translation.marks, self._reached))
        ctypes.memset(self._reached, 0, ctypes.sizeof(self._reached))
        return reached

    def _span(self, tensor: Any) -> tuple[int, int, int]:
        """Return the fields of a tensor's `Argument`."""
        tensor = tensor if isinstance(tensor, torch.Tensor) else tensor.base  # from `triton.reinterpret`
        address, size = span(tensor, self._name)
        return address, size, size

    def _explain(self, fault: Stop, fields: list[Any], axes: int) -> AuditError:
        check, kernel = self._checks[fault.check], self._name
        file, line = check.frames[0] if check.frames else (None, None)
        who = f"the kernel {kernel}, in program {', '.join(map(str, fault.program[:axes]))},"
        if check.kind == "follows":
            return BackendError(
                f"{who} follows a pointer made from an integer ({file}:{line}) into none of its arguments, "
                "so its bounds can't be checked. Pass that tensor too, or use `--backend cuda`.",
                code="backend.unknown-pointer",
                kernel=kernel,
            )
        breach = functools.partial(ContractBreach, file=file, line=line, kernel=kernel)
        if check.kind == "asserts":
            return breach(f"{who} fails its assertion {check.message!r}", code="contract.assertion")
        breach = functools.partial(breach, code="contract.out-of-bounds", access=check.kind)
        if check.argument is None:
            return breach(f"{who} {check.kind} out of bounds, outside all its tensors")
        address, size = fields[3 * check.argument : 3 * check.argument + 2]
        tensor, index = self._parameters[check.argument].name, (fault.address - address) // check.stride
        return breach(
            f"{who} {check.kind} out of bounds: element {index} of {tensor}, "
            f"which has {size // check.stride}",
            tensor=tensor,
            index=index,
        )


def span(tensor: Any, kernel: str) -> tuple[int, int]:
    """Return the address of a tensor's first element, and the bytes from there to the end of its last."""
    if not _is_cpu(tensor):
        raise BackendError(
            f"{kernel} was given a tensor on {tensor.device}. Use `--backend cuda`.", code="backend.device"
        )
    address = _data_ptr(tensor)
    if tensor.is_contiguous():
        return address, tensor.nbytes
    last = sum((length - 1) * stride for length, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return address, (last + 1) * tensor.element_size()


def open_library(path: Path) -> ctypes.CDLL:
    """Load a kernel's library, and declare its entry points."""
    library, pointer, size = _load(path), ctypes.c_void_p, ctypes.c_int32
    library.run.argtypes = (ctypes.c_char_p, ctypes.c_int64, size, size, size, *[pointer] * 5)
    if hasattr(library, "resume"):
        library.start.argtypes = (*library.run.argtypes, pointer)
    return library


def _load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise BackendError(
            f"Can't load a compiled kernel: {error}. Point DRAFTAUDIT_CACHE at a folder that may hold code.",
            code="backend.cache",
        ) from None


def _element_size(pointer_type: str) -> int:
    """Return the bytes of what a Triton type such as "*fp32" points to."""
    return max(int(re.findall(r"\d+", pointer_type)[0]) // 8, 1)


def _format(type: str) -> str:
    """Return the `struct` format that packs an argument of this Triton type into 8 bytes."""
    return {"*": "Q", "u": "Q", "i": "q"}.get(type[0], "d")
