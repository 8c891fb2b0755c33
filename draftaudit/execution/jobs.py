"""All that a worker can be asked to do. Each job's answer is a function of its arguments."""

import ctypes
import functools
import pickle
import platform
import time
import traceback
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch

import draftaudit
from draftaudit import backends
from draftaudit.backends import triton_api
from draftaudit.cases.schema import Case, Probe
from draftaudit.checks.finding import Finding
from draftaudit.errors import AuditError, BackendError
from draftaudit.execution.messages import CountedChunk, Machine, PackedCase, PreparedCase
from draftaudit.report.model import Provenance
from draftaudit.simulate.chunks import Chunk
from draftaudit.simulate.counting import count_chunk
from draftaudit.simulate.loaded_case import LoadedCase
from draftaudit.sources.importer import with_plain_paths
from draftaudit.verifiers import loading
from draftaudit.verifiers.as_if_on_gpu import excuse_cuda_housekeeping

Thing = TypeVar("Thing")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT = 8
_cases: OrderedDict[Hashable, LoadedCase] = OrderedDict()
_engines: OrderedDict[Hashable, loading.LoadedEngine] = OrderedDict()
_backend = functools.cache(backends.open_backend)


def settle_in(backend: str, number: int) -> None:
    """Take one core, and one of the GPUs in turn."""
    torch.set_num_threads(1)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # Keep the pages of freed tensors, or every round faults them in again.
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**27)
    if backend == "cuda" and number and torch.cuda.is_available():
        torch.cuda.set_device(number % torch.cuda.device_count())
    if backend != "cuda":
        excuse_cuda_housekeeping()


def call(function: str, arguments: tuple) -> Any:
    """Whatever goes wrong comes out as an `AuditError`, with the line that raised it."""
    try:
        return globals()[function](*arguments)
    except BackendError as error:
        raise BackendError(with_plain_paths(str(error))) from None
    except AuditError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        sources = [engine.source for engine in _engines.values()]
        own = [
            (file, f.lineno) for f in frames for source in sources if (file := source.relative(f.filename))
        ]
        file, line = own[-1] if own else (frames[-1].filename, frames[-1].lineno)
        raise AuditError(f"{file}:{line} raised {type(error).__name__}: {error}") from None


def machine(name: str) -> Machine:
    backend = _backend(backends.fastest() if name == "auto" else name)
    versions = {
        "draftaudit": draftaudit.__version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "triton": triton_api.VERSION,
    }
    memory = torch.cuda.get_device_properties().total_memory if backend.device == "cuda" else None
    return Machine(backend.name, backend.describe(), memory, versions)


def prepare(packed: PackedCase) -> PreparedCase:
    """Fetch and load all that the case needs. Raises `Unsupported` if its verifier can't play it."""
    loaded = _loaded(packed)
    traits = loaded.traits
    if not loaded.whole:
        loaded.proposal(loaded.case.group)
    return PreparedCase(loaded.target.law, traits, bool(loaded.whole), _provenance(loaded))


def bundle(packed: PackedCase) -> dict[str, bytes]:
    return _loaded(packed).engine.source.bundle()


def count(packed: PackedCase, chunk: Chunk) -> CountedChunk:
    loaded = _loaded(packed)
    start = time.perf_counter() - loaded.backend.build_seconds
    tally = count_chunk(loaded, chunk)
    return CountedChunk(
        tally, time.perf_counter() - loaded.backend.build_seconds - start, _provenance(loaded)
    )


# The studies import their modules late, so that the first trial doesn't wait for SciPy.


def keys(packed: PackedCase, chunk: Chunk, alpha: float) -> Finding:
    from draftaudit.checks.keys import check_keys
    from draftaudit.simulate.trace import trace_keys

    loaded = _loaded(packed)
    return check_keys(trace_keys(loaded, chunk.seed, chunk.trials), loaded.engine.source.relative, alpha)


def contract(packed: PackedCase, chunk: Chunk) -> Finding:
    from draftaudit.checks.contract import breached
    from draftaudit.simulate.inspection import inspect

    breach = inspect(_loaded(packed), chunk)
    return breached(breach) if breach else Finding(status="pass")


def window(packed: PackedCase, chunk: Chunk) -> Finding:
    from draftaudit.checks.window import check_window
    from draftaudit.simulate.lookahead import redraw_blocks

    return check_window(redraw_blocks(_loaded(packed), chunk))


def probe(packed: PackedCase, chunk: Chunk, name: Probe, alpha: float) -> Finding:
    from draftaudit.checks.probes import check_probe
    from draftaudit.simulate.probes import run_probe

    return check_probe(run_probe(name, _loaded(packed), chunk), alpha)


def coverage(packed: PackedCase, chunk: Chunk) -> dict[str, list[int]]:
    from draftaudit.simulate.coverage import lines_run

    return lines_run(_loaded(packed), chunk)


def _loaded(packed: PackedCase) -> LoadedCase:
    def make() -> LoadedCase:
        case: Case = pickle.loads(packed.case)
        engine = _recent(
            _engines, (packed.run, case.verifier), lambda: loading.load(case.verifier, packed.shipped)
        )
        return LoadedCase(case, engine, _backend(packed.backend))

    loaded = _recent(_cases, (packed.run, packed.key, packed.backend), make)
    loaded.backend.launched.clear()
    return loaded


def _recent(kept: OrderedDict[Hashable, Thing], key: Hashable, make: Callable[[], Thing]) -> Thing:
    if key not in kept:
        kept[key] = make()
        if len(kept) > _KEPT:
            kept.popitem(last=False)
    kept.move_to_end(key)
    return kept[key]


def _provenance(loaded: LoadedCase) -> Provenance:
    source, traits = loaded.engine.source, loaded.traits
    return Provenance(
        label=source.label,
        adapter=loaded.case.verifier.adapter,
        root=str(source.root) if source.root else None,
        files=dict(sorted(source.files.items())),
        patched=source.patched,
        kernels=tuple(sorted(loaded.backend.launched)),
        applied_by=traits.applied_by,
        not_run=traits.not_run,
        notes=(*source.notes, *traits.notes),
    )
