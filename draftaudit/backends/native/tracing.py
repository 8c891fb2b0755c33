"""Hands a trace's overrides to the C of a launch, and turns the log that comes back into draws."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from draftaudit.backends.native.sites import GENERATORS, Tap
from draftaudit.backends.tracing import RandomWord
from draftaudit.errors import BackendError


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
        self._most = most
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
                self.draws += _draws(state.log[: state.length], taps)
        finally:
            library.free_log(ctypes.byref(state))


def _draws(log: list[int], taps: Sequence[Tap]) -> list[RandomWord]:
    """A tile that two loops use is computed in both, so records can repeat."""
    records, at = [], 0
    while at < len(log):
        end = at + 2 + taps[log[at]].arity
        records.append(tuple(log[at:end]))
        at = end
    return [_draw(taps[record[0]], record[1], record[2:]) for record in dict.fromkeys(records)]


def _draw(tap: Tap, word: int, arguments: tuple[int, ...]) -> RandomWord:
    if tap.generator == "philox":
        *counter, low, high = arguments
        while len(counter) > 1 and counter[-1] == 0:
            counter.pop()
        arguments = (high << 32 | low % 2**32 if tap.bits == 32 else low, *counter)
    return RandomWord(tap.generator, word % 2**64, tap.ends, arguments, tap.frames, tap.call)
