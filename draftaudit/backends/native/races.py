"""Finds races between the programs of a launch, which running them in turn would otherwise hide.

Two programs conflict if one changes an element that the other reads or writes. Equal stores don't conflict,
nor do two atomics, nor accesses that atomics put in order. `races.c` keeps the records.
"""

import ctypes
import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from draftaudit.backends.native.sites import StopSite
from draftaudit.errors import BackendError, ContractBreach

_MOST_ACCESSES = 1 << 22
"""A kernel that has made this many accesses isn't watched again, which keeps real vocabularies quick."""


class Watched(NamedTuple):
    """Describes a tensor that a launch may write to."""

    name: str
    address: int
    size: int
    """The bytes from its first element to the end of its last."""
    element_size: int


class _WatcherStruct(ctypes.Structure):
    """Mirrors `Watcher` in races.c."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("note", "regions")),
        ("sites", ctypes.c_char_p),
        *((name, ctypes.c_int64) for name in ("region_count", "cell_count")),
        ("size", ctypes.c_int64 * 3),
        *((name, ctypes.c_int64) for name in ("accesses", "address")),
        *((name, ctypes.c_int64 * 2) for name in ("programs", "sites_met", "wrote")),
        *((name, ctypes.c_void_p) for name in ("cells", "clocks")),
    )


class RaceWatcher:
    def __init__(self, compile: Callable[[str, str], Path]) -> None:
        """Take `compile`, which turns a name and C source into a library."""
        self._compile = compile
        self._accesses: Counter[Hashable] = Counter()

    @functools.cached_property
    def _library(self) -> ctypes.CDLL:
        return ctypes.CDLL(str(self._compile("races.c", Path(__file__).with_name("races.c").read_text())))

    def wants(self, kernel: Hashable, grid: Sequence[int]) -> bool:
        return 1 < grid[0] * grid[1] * grid[2] < 2**30 and self._accesses[kernel] < _MOST_ACCESSES

    @contextmanager
    def watching(
        self,
        kernel: Hashable,
        names: tuple[str, str],
        grid: Sequence[int],
        sites: Sequence[StopSite],
        tensors: Sequence[Watched],
    ) -> Iterator[object]:
        """Give the pointer to pass to one launch, and raise `ContractBreach` afterwards if it raced.

        `names` has the kernel's name, and its language's word for a program.
        """
        regions, cells = _regions(tensors)
        state = _WatcherStruct(
            ctypes.cast(self._library.note, ctypes.c_void_p),
            regions.ctypes.data,
            bytes(site.atomic | site.acquires << 1 for site in sites),
            len(regions),
            cells,
            tuple(grid),
        )
        if not self._library.begin(ctypes.byref(state)):
            raise BackendError(f"There is no memory to watch {names[0]} for races.", code="backend.memory")
        try:
            yield ctypes.byref(state)
        finally:
            self._library.end(ctypes.byref(state))
        self._accesses[kernel] += state.accesses
        if state.address:
            raise _breach(state, *names, sites, tensors)


def _regions(tensors: Sequence[Watched]) -> tuple[np.ndarray, int]:
    """Return the `Region`s of races.c, in which tensors that overlap are merged, and their count of cells."""
    merged: list[list[int]] = []
    for tensor in sorted(tensors, key=lambda tensor: tensor.address):
        end, bits = tensor.address + tensor.size, tensor.element_size.bit_length() - 1
        if merged and tensor.address < merged[-1][1]:
            merged[-1][1:] = max(merged[-1][1], end), min(merged[-1][2], bits)
        else:
            merged.append([tensor.address, end, bits])
    cells = 0
    for region in merged:
        region.append(cells)
        cells += ((region[1] - region[0]) >> region[2]) + 1
    return np.array(merged, np.uint64), cells


def _breach(
    state: _WatcherStruct, kernel: str, program: str, sites: Sequence[StopSite], tensors: Sequence[Watched]
) -> ContractBreach:
    tensor = next(each for each in tensors if 0 <= state.address - each.address < each.size)
    index = (state.address - tensor.address) // tensor.element_size
    axes = max(axis for axis in range(3) if state.size[axis] > 1) + 1
    places = [sites[site].frames[0] if sites[site].frames else ("", 0) for site in state.sites_met]
    lines = [f"{Path(file).name}:{line}" for file, line in places]
    first, second = (
        f"{program} {', '.join(map(str, np.unravel_index(number, tuple(state.size))[:axes]))} "
        f"{'writes' if wrote else 'reads'} it at {line}"
        for number, wrote, line in zip(state.programs, state.wrote, lines, strict=True)
    )
    return ContractBreach(
        f"the kernel {kernel} has a race on element {index} of {tensor.name}: {first}, and {second}. "
        "On a GPU either may come first.",
        *places[1],
        code="contract.race",
        kernel=kernel,
        tensor=tensor.name,
        index=index,
        first=lines[0],
        second=lines[1],
    )
