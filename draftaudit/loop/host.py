"""Runs the process that imports an engine, and its forks, which each boot it and serve one worker."""

import gc
import importlib
import os
import random
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from draftaudit.backends import Backend, open_backend
from draftaudit.backends.machine import replaced
from draftaudit.backends.pretend_gpu import pretend_for_whole_engine
from draftaudit.backends.swallowed import despite_except
from draftaudit.errors import AuditError
from draftaudit.loop import blanks, confinement
from draftaudit.loop.lines import Lines, recording_arcs
from draftaudit.loop.messages import (
    BootSettings,
    EngineModule,
    Question,
    RunningEngine,
    Served,
    Workload,
)
from draftaudit.loop.tracing import tracing_rounds
from draftaudit.sources import whole_engine
from draftaudit.sources.unpacking import EngineCode

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # a step makes many, and hardly any cycles


def main() -> None:
    """Import the engine, then fork for each way of booting that the worker sends, until it hangs up."""
    connection, backend = Connection(int(sys.argv[1])), sys.argv[2]
    name, code, arguments = connection.recv()
    gc.disable()
    torch.set_num_threads(1)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nothing waits for the forks
    engine = _Engine(name, code, backend)
    # A process that has touched a real GPU can't fork, so there each fork imports the engine for itself.
    if _answer(connection, code, lambda: None if backend == "cuda" else engine.load(*arguments)):
        gc.freeze()
        for settings, folder in _messages(connection):
            with Connection(recv_handle(connection)) as own:
                if not os.fork():
                    connection.close()
                    _run_engine(own, code, engine, settings, folder)
    os._exit(0)


class _Engine:
    """Imports an engine, boots it and serves with it, on a backend that stays on for the process's life."""

    def __init__(self, name: str, code: EngineCode, backend: str) -> None:
        self._name, self._code, self._backend_name = name, code, backend
        self._module: EngineModule | None = None
        self._for_good = ExitStack()

    def load(self, *arguments: object) -> object:
        importlib.import_module("transformers")  # It looks for packages, and must not find the blank ones.
        confinement.keep_to_loopback()
        sys.addaudithook(confinement.vet)
        self._backend = open_backend(self._backend_name)
        self._for_good.enter_context(self._backend.running())
        if self._backend.device == "cpu":
            pretend_for_whole_engine()
        whole_engine.make_importable(self._code)
        module: Any = importlib.import_module(self._name)
        self._module = module
        return module.load(*arguments)  # one that only reads a launch line takes arguments, and answers

    def boot(self, settings: BootSettings, folder: Path) -> None:
        if not self._module:
            self.load()
        # An engine's own collections would take half of the boot, and copy the pages that forks share.
        with replaced(gc, "collect", lambda generation=2: 0), recording_arcs(settings.covers) as arcs:
            self._running: Any = cast(EngineModule, self._module).boot(settings, folder)
        self._boot_arcs = arcs

    def respond(self, request: Workload | Question) -> object:
        if isinstance(request, Question):
            return self._running.answer(request)
        if request.trace:  # the many replays of one request would only repeat its lines
            return _serve(self._running, request, self._backend)
        self._backend.take_reached()
        with recording_arcs(request.covers) as arcs:
            served = _serve(self._running, request, self._backend)
        python = (self._boot_arcs, arcs) if request.covers else ()
        return served._replace(reached=Lines(self._backend.take_reached(), python))


def _run_engine(
    connection: Connection, code: EngineCode, engine: _Engine, settings: BootSettings, folder: Path
) -> None:
    """Boot the engine in a fork, and answer the worker until it hangs up."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        if _answer(connection, code, partial(engine.boot, settings, folder)):
            blanks.seal()
            gc.freeze()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            gc.enable()
            for request in _messages(connection):
                _answer(connection, code, partial(engine.respond, request))
    finally:
        os._exit(0)  # an engine's own way out may wait for its threads


def _serve(engine: RunningEngine, workload: Workload, backend: Backend) -> Served:
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(workload.seed % 2**32)
    backend.launched.clear()
    built, start = backend.build_seconds, time.process_time()
    with despite_except(), tracing_rounds(backend, workload.trace) as draws:
        replies = engine.serve(workload)
    building, spent = backend.build_seconds - built, time.process_time() - start
    return Served(replies, whole_engine.loaded, backend.launched, building, spent, draws)


def _messages(connection: Connection) -> Iterator[Any]:
    with suppress(EOFError, OSError):
        while True:
            yield connection.recv()


def _answer(connection: Connection, code: EngineCode, work: Callable[[], object]) -> bool:
    """Send the worker a pair of the work's result and its error, and return whether it succeeded."""
    try:
        connection.send((work(), None))
    except (Exception, SystemExit) as error:
        connection.send((None, _explained(error, code.root)))
        return False
    return True


def _explained(error: BaseException, root: Path) -> AuditError:
    """Return the error as the worker should show it, with the engine's line and paths from its root."""
    if isinstance(error, AuditError):
        failure = error
        failure.args = (str(error).replace(f"{root}/", ""),)
        if file := getattr(error, "file", None):
            failure.file = file.removeprefix(f"{root}/")  # type: ignore[attr-defined]
    else:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frames[-1], *(frame for frame in frames if frame.filename.startswith(f"{root}/"))][-1]
        place = f"{last.filename.removeprefix(f'{root}/')}:{last.lineno}"
        failure = AuditError(f"{place} raised {type(error).__name__}: {error}")
    failure.traceback = "".join(traceback.format_exception(error)).replace(f"{root}/", "")
    return failure
