"""Finds the lines of an engine's own loop that a case's scenarios reach, for `mutate`."""

from draftaudit.checks.scenario.generation import Generator
from draftaudit.checks.scenario.study import features_for
from draftaudit.checks.scenario.toys import ToyReference
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.reach import RETURNED, ArcReader, Reach
from draftaudit.drivers.variants import with_engine
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import Workload

_REQUESTS = 96


def lines_reached(loaded: LoadedCase, seed: int) -> Reach:
    adapter: EngineLoopAdapter = loaded.engine.adapter
    case, source, reference = loaded.case, loaded.engine.source, ToyReference(loaded.case)
    generator = Generator(
        case, reference, features_for(case, adapter, reference), adapter.longest(case), seed
    )
    covers = tuple(f"{adapter.root}/{prefix}" for prefix in adapter.loop_code)
    workload = Workload(
        generator.workload(_REQUESTS, asking=0.5), reference.tables, seed % 2**32, covers=covers
    )
    lines: dict[str, set[int]] = {}
    for way in (case, with_engine(case, graphs=False)):  # a graph's Python runs only while it is captured
        for file, line in adapter.serve(way, workload).reached:
            lines.setdefault(file.removeprefix(f"{adapter.root}/"), set()).add(line)
    return {
        path: ArcReader(source.read(path)).lines((RETURNED, line) for line in reached)
        for path, reached in sorted(lines.items())
    }
