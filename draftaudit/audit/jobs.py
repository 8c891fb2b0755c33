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
from draftaudit.audit.tickets import Counted, Machine, Prepared, Ticket
from draftaudit.backends import triton_api
from draftaudit.cases.schema import Case, Probe
from draftaudit.checks.finding import Finding
from draftaudit.errors import AuditError, BackendError
from draftaudit.report.model import Provenance
from draftaudit.simulate.chunks import Chunk
from draftaudit.simulate.counting import count_chunk
from draftaudit.simulate.stage import Stage
from draftaudit.verifiers import loading
from draftaudit.verifiers.as_if_on_gpu import excuse_cuda_housekeeping
from draftaudit.verifiers.importer import with_plain_paths

Thing = TypeVar("Thing")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT = 8
_stages: OrderedDict[Hashable, Stage] = OrderedDict()
_engines: OrderedDict[Hashable, loading.Loaded] = OrderedDict()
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


def prepare(ticket: Ticket) -> Prepared:
    """Fetch and load all that the case needs. Raises `Unsupported` if its verifier can't play it."""
    stage = _stage(ticket)
    traits = stage.traits
    if not stage.engine:
        stage.proposal(stage.case.group)
    return Prepared(stage.target.law, traits, bool(stage.engine), _provenance(stage))


def bundle(ticket: Ticket) -> dict[str, bytes]:
    return _stage(ticket).loaded.source.bundle()


def count(ticket: Ticket, chunk: Chunk) -> Counted:
    stage = _stage(ticket)
    start = time.perf_counter() - stage.backend.build_seconds
    tally = count_chunk(stage, chunk)
    return Counted(tally, time.perf_counter() - stage.backend.build_seconds - start, _provenance(stage))


# The studies import their modules late, so that the first trial doesn't wait for SciPy.


def keys(ticket: Ticket, chunk: Chunk, alpha: float) -> Finding:
    from draftaudit.checks.keys import check_keys
    from draftaudit.simulate.trace import trace_keys

    stage = _stage(ticket)
    return check_keys(trace_keys(stage, chunk.seed, chunk.trials), stage.loaded.source.relative, alpha)


def contract(ticket: Ticket, chunk: Chunk) -> Finding:
    from draftaudit.checks.contract import breached
    from draftaudit.simulate.inspection import inspect

    breach = inspect(_stage(ticket), chunk)
    return breached(breach) if breach else Finding(status="pass")


def window(ticket: Ticket, chunk: Chunk) -> Finding:
    from draftaudit.checks.window import check_window
    from draftaudit.simulate.lookahead import redraw_blocks

    return check_window(redraw_blocks(_stage(ticket), chunk))


def probe(ticket: Ticket, chunk: Chunk, name: Probe, alpha: float) -> Finding:
    from draftaudit.checks.probes import check_probe
    from draftaudit.simulate.probes import run_probe

    return check_probe(run_probe(name, _stage(ticket), chunk), alpha)


def coverage(ticket: Ticket, chunk: Chunk) -> dict[str, list[int]]:
    from draftaudit.simulate.coverage import lines_run

    return lines_run(_stage(ticket), chunk)


def _stage(ticket: Ticket) -> Stage:
    def make() -> Stage:
        case: Case = pickle.loads(ticket.case)
        engine = _recent(
            _engines, (ticket.run, case.verifier), lambda: loading.load(case.verifier, ticket.shipped)
        )
        return Stage(case, engine, _backend(ticket.backend))

    stage = _recent(_stages, (ticket.run, ticket.key, ticket.backend), make)
    stage.backend.launched.clear()
    return stage


def _recent(kept: OrderedDict[Hashable, Thing], key: Hashable, make: Callable[[], Thing]) -> Thing:
    if key not in kept:
        kept[key] = make()
        if len(kept) > _KEPT:
            kept.popitem(last=False)
    kept.move_to_end(key)
    return kept[key]


def _provenance(stage: Stage) -> Provenance:
    source, traits = stage.loaded.source, stage.traits
    return Provenance(
        label=source.label,
        adapter=stage.case.verifier.adapter,
        root=str(source.root) if source.root else None,
        files=dict(sorted(source.files.items())),
        patched=source.patched,
        kernels=tuple(sorted(stage.backend.launched)),
        applied_by=traits.applied_by,
        not_run=traits.not_run,
        notes=(*source.notes, *traits.notes),
    )
