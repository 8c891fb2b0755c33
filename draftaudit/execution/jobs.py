"""Defines the jobs that a worker can do. Each job's answer is a function of its arguments."""

import ctypes
import functools
import pickle
import pkgutil
import platform
import time
import traceback
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from cachetools import LRUCache

from draftaudit import backends
from draftaudit.backends import autotuning, triton_api
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.schema import Case
from draftaudit.drivers.base import Driver, open_driver
from draftaudit.drivers.chunks import Chunk
from draftaudit.errors import AuditError, BackendError, MissingPackage
from draftaudit.execution.messages import (
    CountedChunk,
    Examined,
    Machine,
    PackedCase,
    PlannedWatcher,
    PreparedCase,
)
from draftaudit.report.model import Provenance
from draftaudit.sources.importer import with_plain_paths
from draftaudit.sources.own_source import OwnSource
from draftaudit.sources.source import Source
from draftaudit.verifiers import loading
from draftaudit.verifiers.deployment import Launch
from draftaudit.verifiers.known_faults import faults_with_code_in
from draftaudit.version import VERSION

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT = 8
_drivers: LRUCache[Hashable, Driver] = LRUCache(_KEPT)
_engines: LRUCache[Hashable, loading.LoadedEngine] = LRUCache(_KEPT)
_backend = functools.cache(backends.open_backend)


def settle_in(backend: str, number: int) -> None:
    """Set up a worker: use one thread, keep freed pages, and choose a GPU by the worker's number."""
    torch.set_num_threads(1)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # Keep the pages of freed tensors, or every round faults them in again.
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**27)
    if backend == "cuda" and number and torch.cuda.is_available():
        torch.cuda.set_device(number % torch.cuda.device_count())


def call(function: str, arguments: tuple) -> Any:
    """Run a job. Whatever goes wrong comes out as an `AuditError`, with the line that raised it."""
    try:
        return _JOBS[function](*arguments)
    except AuditError as error:
        if isinstance(error, BackendError):
            error.args = (_with_known_paths(str(error)),)
        error.traceback = _traceback(error.__cause__) if error.__cause__ else None
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        sources = [engine.source for engine in _engines.values()]
        own = [
            (file, f.lineno) for f in frames for source in sources if (file := source.relative(f.filename))
        ]
        file, line = own[-1] if own else (with_plain_paths(frames[-1].filename), frames[-1].lineno)
        kind = type(error).__name__
        raised = AuditError(f"{file}:{line} raised {kind}: {error}", code="error.raised", exception=kind)
        failure = MissingPackage.behind(error, f"{file}:{line}") or raised
        failure.traceback = _traceback(error)
        raise failure from None


def _traceback(error: BaseException) -> str:
    return with_plain_paths("".join(traceback.format_exception(error)))


def _with_known_paths(message: str) -> str:
    for engine in _engines.values():
        if engine.source.root:
            message = message.replace(f"{engine.source.root}/", "")
    return with_plain_paths(message)


def machine(name: str) -> Machine:
    backend = _backend(backends.fastest() if name == "auto" else name)
    versions = {
        "draftaudit": VERSION,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "triton": triton_api.VERSION,
    }
    memory = torch.cuda.get_device_properties().total_memory if backend.device == "cuda" else None
    return Machine(backend.name, backend.describe(), memory, versions)


def read_launch(verifier: VerifierSpec, line: str) -> Launch:
    adapter = loading.adapter_class(verifier.adapter)
    return pkgutil.resolve_name(str(adapter.launched_by))(Source(loading.locate(verifier, adapter)), line)


def prepare(packed: PackedCase) -> PreparedCase:
    """Fetch and load all that the case needs. Raises `Unsupported` if its verifier can't play it."""
    driver = _driver(packed)
    limits = {backend: driver.chunk_limit(backend) for backend in backends.NAMES}
    law, own_code = driver.law, isinstance(driver.loaded.engine.source, OwnSource)
    provenance = _provenance(driver)
    provenance = provenance.model_copy(
        update={"known_code": faults_with_code_in(driver.loaded.engine.source)}
    )
    return PreparedCase(law, driver.traits, driver.shows, limits, provenance, own_code)


def digests(packed: PackedCase, paths: Sequence[str]) -> dict[str, str | None]:
    """Return the SHA-256 that each file has now, loaded or not, or None for a file that is gone."""
    source = _driver(packed).loaded.engine.source
    return {path: source.digest(path) if source.has(path) else None for path in paths}


def bundle(packed: PackedCase) -> dict[str, bytes]:
    return _driver(packed).loaded.engine.source.bundle()


def count(
    packed: PackedCase, chunk: Chunk, collectors: Sequence[str], watchers: Sequence[PlannedWatcher] = ()
) -> CountedChunk:
    driver = _driver(packed)
    backend, collecting = driver.loaded.backend, list(map(pkgutil.resolve_name, collectors))
    watches = [functools.partial(pkgutil.resolve_name(name), plan=plan) for name, plan in watchers]
    start = time.perf_counter() - backend.build_seconds
    tally = driver.count(chunk, collecting, watches)
    seconds = time.perf_counter() - backend.build_seconds - start
    return CountedChunk(tally, seconds, _provenance(driver), driver.take_reach())


def study(packed: PackedCase, function: str, *arguments: object) -> Any:
    return pkgutil.resolve_name(function)(_driver(packed).loaded, *arguments)


def examine(packed: PackedCase, function: str, *arguments: object) -> Examined:
    driver = _driver(packed)
    answer = pkgutil.resolve_name(function)(driver.loaded, *arguments)
    return Examined(answer, dict(driver.loaded.engine.source.files), driver.take_reach())


def _driver(packed: PackedCase) -> Driver:
    """Return the case's driver, which is made and its engine loaded if they haven't been lately."""
    backend, key = _backend(packed.backend), (packed.run, packed.key, packed.backend)
    if key not in _drivers:
        case: Case = pickle.loads(packed.case)
        if (packed.run, case.verifier) not in _engines:
            with backend.running():
                _engines[packed.run, case.verifier] = loading.load(case.verifier, packed.shipped)
        _drivers[key] = open_driver(case, _engines[packed.run, case.verifier], backend)
    autotuning.choose(_drivers[key].loaded.case.autotune or 1)
    backend.launched.clear()
    backend.take_reached()  # a job that failed leaves its lines behind
    return _drivers[key]


def _provenance(driver: Driver) -> Provenance:
    loaded, traits = driver.loaded, driver.traits
    source = loaded.engine.source
    return Provenance(
        label=source.label,
        adapter=loaded.case.verifier.adapter,
        title=loaded.engine.adapter.title,
        root=str(source.root) if source.root else None,
        files=dict(sorted(source.files.items())),
        patched=source.patched,
        identity=loaded.engine.identity,
        kernels=tuple(sorted(loaded.backend.launched)),
        applied_by=traits.applied_by,
        not_run=traits.not_run,
        omissions=(*source.omissions, *traits.omissions, *autotuning.omissions(loaded.case.autotune)),
        notes=(*source.notes, *traits.notes),
    )


_JOBS: dict[str, Callable[..., Any]] = {
    job.__name__: job for job in (machine, read_launch, prepare, digests, bundle, count, study, examine)
}
