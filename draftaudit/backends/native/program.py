"""A compiled kernel, loaded: it runs a launch, explains a stop, and reads the log of random words."""

import ctypes
import functools
import itertools
import operator
import struct
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from draftaudit.backends.native.capture import KernelCapture
from draftaudit.backends.native.code import LANES
from draftaudit.backends.native.sites import GENERATORS, Tap, Translation, Variant
from draftaudit.backends.tracing import Frame, RandomWord
from draftaudit.backends.triton_api import Parameter
from draftaudit.errors import AuditError, BackendError, ContractBreach


class _TraceStruct(ctypes.Structure):
    """`Trace` in runtime.h."""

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
        """Gives the pointer to pass to one launch."""
        state = _TraceStruct(*self._settings, (ctypes.c_int64 * len(taps))(*[self._most] * len(taps)))
        try:
            yield ctypes.byref(state)
            if state.length < 0:
                raise BackendError("The trace of random draws ran out of memory.")
            if state.length:
                self.draws += _draws(state.log[: state.length], taps, self._launches)
            self._launches += 1
        finally:
            library.free_log(ctypes.byref(state))


def _draws(log: list[int], taps: Sequence[Tap], launch: int) -> list[RandomWord]:
    """A tile that two loops use is computed in both, so records can repeat."""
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


# A library keeps its tiles in static memory.
ONE_AT_A_TIME = threading.Lock()


class Stop(ctypes.Structure):
    """`Stop` in runtime.h."""

    _fields_ = (("check", ctypes.c_int64), ("address", ctypes.c_int64), ("program", ctypes.c_int64 * 3))


POINTED_AT: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
"""Tensors that a pointer made from an integer may lead to, besides a kernel's arguments."""


class Program:
    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        translation: Translation,
        compile: Callable[[Variant], Path],
    ) -> None:
        self._name = name
        self._parameters = parameters
        _, self._checks, self._taps, self._limits, self._marks = translation
        self._follows = any(check.kind == "follows" for check in self._checks)
        self._reached = (ctypes.c_int32 * len(self._marks))()
        self._is_tensor = [parameter.type.startswith("*") for parameter in parameters]
        self._layout = struct.Struct("".join(_format(parameter.type) + "Q" for parameter in parameters))
        self._library = functools.cache(lambda variant: open_library(compile(variant)))

    def run(self, grid: Sequence[int], values: Sequence[Any], watch: WordLog | KernelCapture | None) -> None:
        """`values` has one entry for each parameter. A `WordLog` needs a program built to be traced."""
        x, y, z, *more = *map(operator.index, grid), *[1] * (3 - len(grid))
        if more or not grid or not 0 <= x | y | z < 2**31:
            raise BackendError(f"{self._name} was launched on the grid {tuple(grid)}, which no GPU takes.")
        fields: list[Any] = []
        for is_tensor, value in zip(self._is_tensor, values, strict=True):
            fields += self._span(value) if is_tensor else (value, 0)
        short = sum(1 << bit for bit, place in enumerate(self._limits) if 0 <= values[place] < LANES)
        library, fault = self._library(Variant(short, bool(short) and y == 1)), Stop()
        spans = [struct.pack("QQ", *self._span(one)) for one in POINTED_AT.values()] if self._follows else []
        packed = self._layout.pack(*fields) + b"".join(spans)
        launch = (packed, len(values) + len(spans), x, y, z, ctypes.byref(fault), self._reached)
        with ONE_AT_A_TIME:
            if not (watch and self._taps):
                stopped = library.run(*launch, None, None)
            elif isinstance(watch, KernelCapture):
                with watch.recording(library, self._name, x, self._taps) as state:
                    stopped = library.run(*launch, None, state)
            else:
                with watch.recording(library, self._taps) as state:
                    stopped = library.run(*launch, state, None)
        if stopped:
            raise self._explain(fault, fields, len(grid))

    def take_reached(self) -> set[Frame]:
        """The lines that its launches have reached since the last call."""
        reached = set().union(*itertools.compress(self._marks, self._reached))
        ctypes.memset(self._reached, 0, ctypes.sizeof(self._reached))
        return reached

    def _span(self, tensor: Any) -> tuple[int, int]:
        """The address of its first element, and the bytes from there to the end of its last."""
        tensor = tensor if hasattr(tensor, "is_cpu") else tensor.base  # as `triton.reinterpret` wraps it
        if not tensor.is_cpu:
            raise BackendError(f"{self._name} was given a tensor on {tensor.device}. Use `--backend cuda`.")
        if tensor.is_contiguous():
            return tensor.data_ptr(), tensor.nbytes
        last = sum(
            (length - 1) * stride for length, stride in zip(tensor.shape, tensor.stride(), strict=True)
        )
        return tensor.data_ptr(), (last + 1) * tensor.element_size()

    def _explain(self, fault: Stop, fields: list[Any], axes: int) -> AuditError:
        check = self._checks[fault.check]
        file, line = check.frames[0] if check.frames else (None, None)
        who = f"{self._name}, program {', '.join(map(str, fault.program[:axes]))},"
        if check.kind == "follows":
            return BackendError(
                f"{who} follows a pointer made from an integer ({file}:{line}) into none of its arguments, "
                "so its bounds can't be checked. Pass that tensor too, or use `--backend cuda`."
            )
        if check.kind == "asserts":
            return ContractBreach(f"{who} fails its assertion {check.message!r}", file, line)
        if check.argument is None:
            return ContractBreach(f"{who} {check.kind} out of bounds, outside all its tensors", file, line)
        address, size = fields[2 * check.argument : 2 * check.argument + 2]
        return ContractBreach(
            f"{who} {check.kind} out of bounds: element {(fault.address - address) // check.stride} of "
            f"{self._parameters[check.argument].name}, which has {size // check.stride}",
            file,
            line,
        )


def open_library(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise BackendError(
            f"Can't load a compiled kernel: {error}. Point DRAFTAUDIT_CACHE at a folder that may hold code."
        ) from None
    pointer, size = ctypes.c_void_p, ctypes.c_int32
    library.run.argtypes = (ctypes.c_char_p, ctypes.c_int64, size, size, size, *[pointer] * 4)
    return library


def _format(type: str) -> str:
    """How `struct` packs an argument of this Triton type into 8 bytes."""
    return {"*": "Q", "u": "Q", "i": "q"}.get(type[0], "d")
