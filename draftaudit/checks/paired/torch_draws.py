"""Captures what a verifier draws from torch's generators, in the form that kernels' words take."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from draftaudit.backends.machine import replaced
from draftaudit.backends.tracing import DRAWN_BEFORE, Uniforms

_UNIFORM, _EXPONENTIAL = ("rand", "rand_like", "uniform_"), ("exponential_", "multinomial")
# The last of each have no role, but they move a generator on.
_WATCHED = (
    (torch, ("rand", "rand_like", "multinomial", "randint", "randint_like", "randperm")),
    (Tensor, ("uniform_", "exponential_", "multinomial", "random_")),
)
_BITS = {torch.float32: 24, torch.float64: 53}


class TorchDraws:
    def __init__(self, columns: Callable[[str], int]) -> None:
        """Keep as many columns of each site as `columns` gives, and nothing where that is 0."""
        self._columns = columns
        self._drawn: dict[str, list[Uniforms]] = defaultdict(list)
        self._ends: dict[int, int | None] = {}
        """By seed, the state in which that stream was left. None once a call has begun anywhere else."""

    def take(self) -> dict[str, list[Uniforms]]:
        drawn, self._drawn = self._drawn, defaultdict(list)
        return drawn

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Capture torch's draws inside the block.

        It wraps the functions, since a `TorchFunctionMode` would slow every call of torch down.
        """
        with ExitStack() as stack:
            for owner, names in _WATCHED:
                for name in names:
                    stack.enter_context(replaced(owner, name, self._watched(name, getattr(owner, name))))
            yield

    def _watched(self, name: str, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def call(*args: Any, **kwargs: Any) -> Tensor:
            generator = kwargs.get("generator") or torch.default_generator
            before = generator.get_state()
            drawn = result = function(*args, **kwargs)
            after = generator.get_state()
            is_new = self._moves_on(generator.initial_seed(), before, after)
            caller, outer = sys._getframe(1), sys._getframe(2)
            site = f"torch's {name} in {caller.f_code.co_name}:{caller.f_lineno}, from line {outer.f_lineno}"
            if name not in _UNIFORM + _EXPONENTIAL or not self._columns(site):
                return result
            if (
                name == "multinomial"
            ):  # It samples by a race. From the same state, the waiting times are the same.
                rewound = torch.Generator().set_state(before)
                drawn = torch.empty_like(args[0] if args else kwargs["input"])
                torch._C.TensorBase.exponential_(drawn, generator=rewound)
                is_new &= rewound.get_state().equal(after)
            elif name.endswith("_") and not _is_standard(name, args[1:], kwargs):
                return result
            if drawn.dtype in _BITS and drawn.numel():
                self._drawn[site].append(_uniforms(drawn, name in _EXPONENTIAL, is_new))
            return result

        return call

    def _moves_on(self, seed: int, before: Tensor, after: Tensor) -> bool:
        """Return whether the call went on from where the last one ended, so that its numbers are new."""
        stream, start = seed % 2**32, hash(before.numpy().tobytes())  # a CPU's generator keeps 32 bits
        is_new = self._ends.get(stream, start) == start
        self._ends[stream] = hash(after.numpy().tobytes()) if is_new else None
        return is_new


def _is_standard(name: str, args: tuple, kwargs: dict[str, Any]) -> bool:
    """Return whether the law is the default one: uniform on [0, 1), or of rate 1."""
    standard = {"from": 0, "to": 1} if name == "uniform_" else {"lambd": 1}
    given = dict(zip(standard, args, strict=False)) | kwargs
    return all(given.get(key, value) == value for key, value in standard.items())


def _uniforms(drawn: Tensor, exponential: bool, is_new: bool) -> Uniforms:
    """Reshape torch's draws into a table. Flat exponentials make a row, and flat uniforms a column."""
    columns = drawn.shape[-1] if drawn.dim() > (0 if exponential else 1) else 1
    cells = np.array(drawn.detach().numpy(), np.float64, order="C").reshape(-1, columns)
    if not is_new:
        cells[:] = DRAWN_BEFORE
    return Uniforms(cells, 2.0 ** (exponential - _BITS[drawn.dtype]), exponential)
