"""Runs compiled kernels on the CPU: Triton's with `native/`, and CUDA's with `ptx/`."""

import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

from torch import Tensor

from draftaudit.backends import graphs, triton_api
from draftaudit.backends.machine import processor, replaced
from draftaudit.backends.native.build import ProgramBuilder
from draftaudit.backends.native.capture import KernelCapture
from draftaudit.backends.native.program import Program, WordLog
from draftaudit.backends.native.races import RaceWatcher
from draftaudit.backends.on_cpu import in_place_of_a_gpu
from draftaudit.backends.ptx.cpu import CpuRunner
from draftaudit.backends.tracing import Captured, Frame, RandomWord, Tracer


class NativeBackend(Tracer):
    name = "native"
    device = "cpu"

    def __init__(self, fold: bool = True) -> None:
        """Find the C compiler. Without `fold`, every lane is computed, which gives the same bits."""
        triton_api.require_compiled_mode(self.name)
        self.launched: set[str] = set()
        self.build_seconds = 0.0
        self._builder = ProgramBuilder(fold, self._count_build)
        self._trace: WordLog | None = None
        self._capture: KernelCapture | None = None
        self._races: RaceWatcher | None = None
        self._programs: dict[Hashable, Program] = {}
        self._ran: set[Program] = set()
        self._cuda = CpuRunner(self.launched.add, self._count_build, lambda: self._trace, lambda: self._races)

    def running(self) -> AbstractContextManager[None]:
        return in_place_of_a_gpu(self._launch, self._cuda)

    @contextmanager
    def tracing(
        self, overrides: Mapping[tuple[str, int], int], everything: int | None = None, most: int = sys.maxsize
    ) -> Iterator[list[RandomWord]]:
        outer, self._trace = self._trace, WordLog(overrides, everything, most)
        try:
            yield self._trace.draws
        finally:
            self._trace = outer

    @contextmanager
    def capturing(self, columns: Callable[[str], int]) -> Iterator[Captured]:
        with closing(KernelCapture(columns)) as capture, replaced(self, "_capture", capture):
            yield capture.take

    def watching_races(self) -> AbstractContextManager[None]:
        return replaced(self, "_races", RaceWatcher(self._builder.plain_library))

    def take_reached(self) -> set[Frame]:
        ran, self._ran = self._ran, set()
        return self._cuda.take_reached().union(*(program.take_reached() for program in ran))

    def describe(self) -> str:
        return f"{processor().model}, {self._builder.compiler.version}"

    def _launch(self, kernel: triton_api.Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        launch = triton_api.Launch(kernel, args, kwargs)
        values = launch.values()
        if graphs.is_capturing():
            values = [graphs.pointed_at(one) if isinstance(one, Tensor) else one for one in values]
        self._run(launch, grid(launch.arguments) if callable(grid) else grid, values)

    @graphs.as_one_launch
    def _run(self, launch: triton_api.Launch, grid: Any, values: list[Any]) -> None:
        self.launched.add(launch.kernel.__name__)
        program = self._program(launch, traced=self._trace is not None)
        self._ran.add(program)
        program.run(grid, values, self._trace or self._capture, self._races)

    def _program(self, launch: triton_api.Launch, traced: bool) -> Program:
        program = self._programs.get((launch.key, traced))
        if program is None:
            program = self._builder.program(launch, traced)
            if traced and not program.taps:  # There is nothing to trace, so it needs no second build.
                program = self._program(launch, traced=False)
            self._programs[launch.key, traced] = program
        return program

    def _count_build(self, seconds: float) -> None:
        self.build_seconds += seconds
