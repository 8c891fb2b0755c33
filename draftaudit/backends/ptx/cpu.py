"""Runs CUDA kernels on the CPU: compiles each at its first launch, and explains a launch that stops."""

import array
import ctypes
import functools
import itertools
import math
import struct
from collections.abc import Callable
from contextlib import ExitStack

from torch import Tensor

from draftaudit.backends import graphs
from draftaudit.backends.gpu_objects import H100
from draftaudit.backends.machine import find_compiler, timing
from draftaudit.backends.native import build, program
from draftaudit.backends.native.program import WordLog
from draftaudit.backends.native.races import RaceWatcher, Watched
from draftaudit.backends.native.sites import Tap
from draftaudit.backends.ptx.launches import KernelLaunch
from draftaudit.backends.ptx.parser import PtxKernel, UnknownPtx
from draftaudit.backends.ptx.steps import LoweredKernel
from draftaudit.backends.ptx.translate import translate
from draftaudit.backends.tracing import Frame
from draftaudit.errors import AuditError, BackendError, ContractBreach

# These four are as in warp.h.
_REASONS = ("reads", "writes", "misaligned", "follows", "writes constant", "asserts", "endless", "stuck")
_REGIONS = ("no tensor", "its parameters", "its constants", "shared memory", "a thread's local memory")
_MOST_SHARED, _MOST_REGIONS = 228 << 10, 256
_BEYOND_US = {
    "follows": (
        "backend.unknown-pointer",
        "follows a pointer into none of the tensors that its launcher was given, so its bounds can't be "
        "checked. Pass that tensor too, or use `--backend cuda`",
    ),
    "writes constant": (
        "backend.needs-gpu",
        "writes to a `__device__` variable or a parameter, which only `--backend cuda` can do",
    ),
    "endless": (
        "backend.endless",
        "was stopped after 16 million turns of its loops. It loops for ever, as on links that form a cycle, "
        "or it waits for another block, which only `--backend cuda` can do",
    ),
    "stuck": ("backend.stuck", "has threads of one warp that wait for each other in different places"),
}
"""The code and the words for each stop that is an error, and no fault of the kernel's."""


class CpuRunner:
    device = "cpu"
    capability = (H100.major, H100.minor)
    most_shared = H100.shared_memory_per_block_optin

    def __init__(
        self,
        launched: Callable[[str], None],
        count_build: Callable[[float], None],
        trace: Callable[[], WordLog | None] = lambda: None,
        races: Callable[[], RaceWatcher | None] = lambda: None,
    ) -> None:
        self._launched, self._count_build, self._trace, self._races = launched, count_build, trace, races
        self._kernels: dict[PtxKernel, _LoadedKernel] = {}

    def launch(self, launch: KernelLaunch) -> None:
        self._run(launch, list(launch.tensors))

    @graphs.as_one_launch
    def _run(self, launch: KernelLaunch, tensors: list[Tensor]) -> None:
        launch = launch._replace(tensors=tensors)
        self._launched(launch.kernel.name)
        if launch.kernel not in self._kernels:
            with timing(self.count_build):
                self._kernels[launch.kernel] = _LoadedKernel(launch.kernel)
        self._kernels[launch.kernel].run(launch, self._trace(), self._races())

    def take_reached(self) -> set[Frame]:
        return set().union(*(kernel.take_reached() for kernel in self._kernels.values()))

    def count_build(self, seconds: float) -> None:
        self._count_build(seconds)


class _LoadedKernel:
    def __init__(self, kernel: PtxKernel) -> None:
        try:
            self._lowered = LoweredKernel(kernel)
        except UnknownPtx as error:
            place = "".join(f" ({file}:{line})" for file, line in error.frames[:1])
            raise BackendError(
                f"{kernel.name} can't run on a CPU: {error}{place} isn't supported. Use `--backend cuda`.",
                code="backend.untranslatable",
                kernel=kernel.name,
                what=str(error),
            ) from None
        source, self._sites, taps = translate(self._lowered)
        self._reached = (ctypes.c_int32 * len(self._lowered.blocks))()
        self._taps = [Tap("philox", frames, "curand", (0, 2**32 - 1), 32, 6) for frames in taps]
        path = build.with_runtime(kernel.name, source, find_compiler())
        self._library = program.open_library(path)

    def run(self, launch: KernelLaunch, trace: WordLog | None, races: RaceWatcher | None) -> None:
        fits = launch.shared_bytes + self._lowered.sizes["shared"] <= _MOST_SHARED
        if not (
            fits and 0 < math.prod(launch.block) <= 1024 and 0 < min(launch.grid) <= max(launch.grid) < 2**31
        ):
            raise BackendError(
                f"{launch.kernel.name} was launched on the grid {launch.grid}, with blocks of {launch.block} "
                f"and {launch.shared_bytes} shared bytes, which no GPU takes.",
                code="backend.grid",
            )
        if len(launch.tensors) > (most := _MOST_REGIONS - len(_REGIONS)):
            raise BackendError(
                f"The launcher of {launch.kernel.name} has more than {most} tensors. Use `--backend cuda`.",
                code="backend.needs-gpu",
            )
        spans = [program.span(tensor, launch.kernel.name) for tensor in launch.tensors]
        parameters, block = (
            self._parameters(launch, spans),
            array.array("I", [*launch.block, launch.shared_bytes]),
        )
        fields = [(parameters.buffer_info()[0], 0), (block.buffer_info()[0], 0), *spans]
        arguments, stop = b"".join(struct.pack("QQQ", *field, 0) for field in fields), program.Stop()
        with program.ONE_AT_A_TIME, ExitStack() as stack:
            log = watcher = None
            if races and races.wants(self, launch.grid):
                watched = [
                    Watched(_tensor_name(number), *span, tensor.element_size())
                    for number, (span, tensor) in enumerate(zip(spans, launch.tensors, strict=True))
                ]
                names = (launch.kernel.name, "block")
                watcher = stack.enter_context(races.watching(self, names, launch.grid, self._sites, watched))
            if trace and self._taps:
                log = stack.enter_context(trace.recording(self._library, self._taps))
            given = (arguments, len(fields), *launch.grid, ctypes.byref(stop), self._reached)
            if self._library.run(*given, log, None, watcher):
                raise self._explain(launch, stop)

    def take_reached(self) -> set[Frame]:
        """Return the lines reached since the last call, as far as nvcc's optimiser kept them."""
        blocks = list(itertools.compress(self._lowered.blocks, self._reached))
        ctypes.memset(self._reached, 0, ctypes.sizeof(self._reached))
        return {frame for block in blocks for step in block.steps for frame in step.frames}

    def _parameters(self, launch: KernelLaunch, spans: list[tuple[int, int]]) -> array.array:
        """Pack the kernel's parameters, and tag each word that points into a tensor with its number."""
        packed = bytearray(-(-self._lowered.sizes["param"] // 8) * 8)
        for offset, argument in zip(self._lowered.offsets, launch.arguments, strict=True):
            packed[offset : offset + len(argument)] = argument
        words = array.array("Q", packed)
        for place, word in enumerate(words):
            homes = [
                (word == start, start + size, number)
                for number, (start, size) in enumerate(spans, len(_REGIONS))
                if word and start <= word <= start + size
            ]
            words[place] |= max(homes)[2] << 48 if homes else 0
        return words

    def _explain(self, launch: KernelLaunch, stop: program.Stop) -> AuditError:
        site, reason = stop.check // len(_REASONS), _REASONS[stop.check % len(_REASONS)]
        kernel, frames = launch.kernel.name, self._sites[site].frames
        file, line = frames[0] if frames else (None, None)
        who = f"{kernel}, block {stop.program[0]},"
        if reason in _BEYOND_US:
            code, problem = _BEYOND_US[reason]
            return BackendError(
                f"{who}{f' at {file}:{line},' if file else ''} {problem}.", code=code, kernel=kernel
            )
        breach = functools.partial(ContractBreach, file=file, line=line, kernel=kernel)
        if reason == "asserts":
            return breach(f"{who} fails an assertion", code="contract.assertion")
        if reason == "misaligned":
            return breach(f"{who} uses a misaligned address", code="contract.misaligned")
        breach = functools.partial(breach, code="contract.out-of-bounds", access=reason)
        region, address = divmod(stop.address % 2**64, 2**48)
        if not len(_REGIONS) <= region < len(_REGIONS) + len(launch.tensors):
            where = _REGIONS[region] if 0 < region < len(_REGIONS) else "all its tensors"
            return breach(f"{who} {reason} out of bounds, outside {where}")
        tensor, name = launch.tensors[region - len(_REGIONS)], _tensor_name(region - len(_REGIONS))
        index = (address - tensor.data_ptr()) // tensor.element_size()
        return breach(
            f"{who} {reason} out of bounds: element {index} of {name}, "
            f"which has the shape {list(tensor.shape)}",
            tensor=name,
            index=index,
        )


def _tensor_name(place: int) -> str:
    return f"the launcher's tensor {place + 1}"
