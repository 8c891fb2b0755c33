"""Stand-ins for vLLM's per-slot tables, which need a GPU that can read the host's memory.

As in the engine, a kernel sees a write only once it has been published. Most tables are wide and never used,
so their memory is taken on first use.
"""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy
import torch
from torch import Tensor


class HostTable:
    """Stands for `UvaBackedTensor`."""

    device = "cpu"

    def __init__(self, size: Any, dtype: torch.dtype, *_: Any, **__: Any) -> None:
        self.dtype = dtype
        self.np = numpy.zeros(size, torch.empty(0, dtype=dtype).numpy().dtype)
        self._published = numpy.zeros(size, self.np.dtype)

    @cached_property
    def gpu(self) -> Tensor:
        return torch.from_numpy(self._published).to(self.device)

    def copy_to_uva(self, n: int | None = None) -> Tensor:
        self._published[:n] = self.np[:n]
        if self.device != "cpu":
            vars(self).pop("gpu", None)
        return self.gpu


class StagedTable:
    """Stands for `StagedWriteTensor`."""

    def __init__(self, size: Any, dtype: torch.dtype, device: Any, *_: Any, **__: Any) -> None:
        self._size, self.dtype, self.device = size, dtype, device
        self._cells: list[int] = []
        self._values: list[Any] = []

    @cached_property
    def gpu(self) -> Tensor:
        zeros = numpy.zeros(self._size, torch.empty(0, dtype=self.dtype).numpy().dtype)
        return torch.from_numpy(zeros).to(self.device)

    def stage_write(self, index: int, start: int, x: Collection[Any]) -> None:
        first = index * self._size[1] + start
        self._cells += range(first, first + len(x))
        self._values += x

    def stage_write_elem(self, index: int, x: int) -> None:
        self._cells.append(index)
        self._values.append(x)

    def apply_write(self) -> None:
        if self._cells:
            cells, values = (torch.from_numpy(numpy.array(part)) for part in (self._cells, self._values))
            self.gpu.view(-1)[cells.to(self.device)] = values.to(self.device, self.dtype)
            self._cells, self._values = [], []
