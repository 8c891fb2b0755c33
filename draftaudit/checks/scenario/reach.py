"""Finds the lines of an engine's own loop that a case's scenarios reach, for `mutate`."""

from draftaudit.checks.scenario.generation import Generator
from draftaudit.checks.scenario.study import features_for
from draftaudit.checks.scenario.toys import ToyReference
from draftaudit.drivers.coverage import in_the_loop
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.reach import Reach, combined
from draftaudit.drivers.variants import with_engine
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import Workload

_REQUESTS = 96


def lines_reached(loaded: LoadedCase, seed: int) -> Reach:
    adapter: EngineLoopAdapter = loaded.engine.adapter
    case, reference = loaded.case, ToyReference(loaded.case)
    generator = Generator(
        case, reference, features_for(case, adapter, reference), adapter.longest(case), seed
    )
    covers = adapter.in_full(adapter.loop_code)
    workload = Workload(
        generator.workload(_REQUESTS, asking=0.5), reference.tables, seed % 2**32, covers=covers
    )
    ways = case, with_engine(case, graphs=False)  # a graph's Python runs only while it is captured
    served = [adapter.serve(way, workload) for way in ways]
    reach = combined(in_the_loop(one.reached, adapter, adapter.loop_code) for one in served)
    adapter.source.files |= {path: adapter.source.digest(path) for path in reach}  # only these are mutated
    return reach
