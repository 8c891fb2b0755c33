"""Runs kernels on a real GPU, by leaving each launch to Triton and the driver."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from draftaudit.backends import graphs, triton_api, triton_launches
from draftaudit.backends.machine import replaced
from draftaudit.backends.ptx.gpu import GpuRunner
from draftaudit.backends.ptx.launches import launching
from draftaudit.backends.tracing import Tracer
from draftaudit.errors import BackendError

_replay = torch.cuda.CUDAGraph.replay


def _counted_replay(graph: torch.cuda.CUDAGraph) -> None:
    graphs.count_replay()
    _replay(graph)


class CudaBackend(Tracer):
    name = "cuda"
    device = "cuda"

    def __init__(self) -> None:
        if not torch.cuda.is_available():
            raise BackendError(
                f"The cuda backend needs a GPU, and torch {torch.__version__} sees none. "
                "Check the driver and that torch is a CUDA build, or pass `--backend native`.",
                code="backend.no-gpu",
            )
        triton_api.require_compiled_mode(self.name)
        self.launched: set[str] = set()
        self.build_seconds = 0.0
        self._cuda = GpuRunner(self.launched.add, self._count_build)

    @contextmanager
    def running(self) -> Iterator[None]:
        with (
            triton_launches.intercepting(self._launch, on_gpu=True),
            triton_launches.timing_builds(self._count_build),
            launching(self._cuda),
            replaced(torch.cuda.CUDAGraph, "replay", _counted_replay),
        ):
            yield

    def describe(self) -> str:
        return torch.cuda.get_device_name()

    def _launch(self, kernel: triton_api.Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
        self.launched.add(kernel.__name__)
        return triton_launches.launch_on_gpu(kernel, grid, args, kwargs)

    def _count_build(self, seconds: float) -> None:
        self.build_seconds += seconds
