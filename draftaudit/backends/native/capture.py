"""Gives each launch the matrices that its random words go to, and keeps the keys drawn so far."""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from draftaudit.backends.native.sites import GENERATORS, Tap
from draftaudit.backends.tracing import NOT_DRAWN, Uniforms


class _KeysStruct(ctypes.Structure):
    """Mirrors `Keys` in capture.h."""

    _fields_ = (
        ("pages", ctypes.c_void_p),
        ("bits", ctypes.c_int64),
        ("used", ctypes.c_int64),
        ("counter", ctypes.c_int64 * len(GENERATORS)),
    )


class KernelCapture:
    def __init__(self, columns: Callable[[str], int]) -> None:
        self._columns = columns
        self._keys = _KeysStruct(counter=(-1,) * len(GENERATORS))
        self._library: ctypes.CDLL | None = None
        self._drawn: dict[str, list[Uniforms]] = defaultdict(list)

    def take(self) -> dict[str, list[Uniforms]]:
        drawn, self._drawn = self._drawn, defaultdict(list)
        return drawn

    def close(self) -> None:
        if self._library:
            self._library.free_keys(ctypes.byref(self._keys))

    @contextmanager
    def recording(
        self, library: ctypes.CDLL, kernel: str, rows: int, taps: Sequence[Tap]
    ) -> Iterator[object]:
        """Give the `Capture` of capture.h, to pass to one launch."""
        self._library, fields = library, [ctypes.addressof(self._keys)]
        for number, tap in enumerate(taps):
            self._choose_counter(tap.generator, taps)
            site = f"draw {number + 1} of {kernel}"
            if columns := self._columns(site):
                cells = np.full((rows, columns), NOT_DRAWN)
                self._drawn[site].append(Uniforms(cells, 2.0 ** (tap.is_folded - min(tap.bits, 32))))
            fields += (cells.ctypes.data, columns) if columns else (0, 0)
        try:
            yield (ctypes.c_uint64 * len(fields))(*fields)
        finally:
            library.settle_runs(ctypes.byref(self._keys))

    def _choose_counter(self, generator: str, taps: Sequence[Tap]) -> None:
        """Choose the part of a key that counts up. One that varies along a tile is the fastest."""
        if self._keys.counter[place := GENERATORS.index(generator)] < 0:
            varying = (tap.counter for tap in taps if tap.generator == generator and tap.counter >= 0)
            self._keys.counter[place] = next(varying, 0)
