"""Runs kernels on Triton's own interpreter, which is slow, but a second opinion on the native backend."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from scipy import special

from draftaudit.backends import triton_api
from draftaudit.backends.machine import processor
from draftaudit.backends.on_cpu import in_place_of_a_gpu
from draftaudit.backends.ptx.cpu import CpuRunner
from draftaudit.backends.tracing import Tracer
from draftaudit.errors import BackendError

# The interpreter has no libdevice. These are its functions that NumPy or SciPy has under another name.
_LIBDEVICE: dict[str, Callable[..., np.ndarray]] = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "atanh": np.arctanh,
    "div_rn": np.divide,
    "fast_dividef": np.divide,
    "fast_expf": np.exp,
    "fast_log2f": np.log2,
    "fast_logf": np.log,
    "fast_powf": np.power,
    "finitef": np.isfinite,
    "fma": lambda a, b, c: a.astype(np.longdouble) * b + c,
    "isfinited": np.isfinite,
    "lgamma": special.gammaln,
    "popc": lambda x: np.vectorize(int.bit_count)(x.view(f"u{x.itemsize}").astype(object)),
    "pow": np.power,
    "round": lambda x: np.trunc(x.astype(np.longdouble) + np.copysign(0.5, x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sqrt_rn": np.sqrt,
    "tgamma": special.gamma,
}


class InterpreterBackend(Tracer):
    name = "interpreter"
    device = "cpu"

    def __init__(self) -> None:
        self.launched: set[str] = set()
        self.build_seconds = 0.0
        self._cuda = CpuRunner(self.launched.add, lambda seconds: None)

    def running(self) -> AbstractContextManager[None]:
        return in_place_of_a_gpu(self._launch, self._cuda)

    def describe(self) -> str:
        return f"{processor().model}, Triton {triton_api.VERSION}'s interpreter"

    def _launch(self, kernel: triton_api.Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        self.launched.add(kernel.__name__)
        grid = tuple(grid) if isinstance(grid, list) else grid  # a GPU takes a list too
        # Kernels compute with infinities and NaNs on purpose, in masked lanes above all.
        with np.errstate(all="ignore"):
            triton_api.interpret(kernel, grid, args, kwargs, _libdevice)


def _libdevice(name: str) -> Callable[..., np.ndarray]:
    function = _LIBDEVICE.get(name) or getattr(np, name, None) or getattr(special, name, None)
    if function is None:
        raise BackendError(
            f"The interpreter has no libdevice.{name}. Use `--backend native` or `cuda`.",
            code="backend.untranslatable",
        )
    return function
