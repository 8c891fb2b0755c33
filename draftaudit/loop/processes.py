"""Starts an engine's processes and talks to them. They are in the worker's process group, and end with it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any, ClassVar

import torch

from draftaudit import backends, storage
from draftaudit.errors import AuditError, Unsupported
from draftaudit.loop import booting, confinement
from draftaudit.loop.messages import BootSettings, Question, Served, Workload
from draftaudit.sources.unpacking import EngineCode

_KEPT = 5  # booted engines. On a CPU they share most of their memory with the host.
_ENVIRONMENT = confinement.ENVIRONMENT | {"TORCHDYNAMO_DISABLE": "1"}
_ENVIRONMENT |= {"TRITON_F32_DEFAULT": "ieee"}  # a GPU's default would round a float32 product to 10 bits
_ENVIRONMENT |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class WontBoot(AuditError):
    """Raised when the engine fails while it is imported or started."""

    code = "loop.wont-boot"


class EngineDied(AuditError):
    """Raised when an engine's process ends without an answer. The next request starts another."""

    code = "loop.died"


class EngineHost:
    """Controls a process that has imported an engine, and that forks once for each way of booting it.

    It starts when it is first needed. Starting one stops its backend's last, as each takes much memory.
    """

    _latest: ClassVar[dict[str, "EngineHost"]] = {}

    def __init__(
        self,
        module: str,
        code: EngineCode,
        environment: Mapping[str, str],
        prefix: str | tuple[str, ...],
        packages: Sequence[Path] = (),
        backend: str = "native",
    ) -> None:
        """Prepare the process's environment.

        The user's variables that begin with `prefix` are the engine's settings, and are kept from it.
        It looks in the folders of `packages` before it looks at the installed ones.
        """
        self._module, self._code, self._backend = module, code, backend
        self._path = [*map(str, packages), *sys.path]
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith(prefix)}
        self._environment |= _ENVIRONMENT | backends.environment(backend) | dict(environment)
        self._environment |= _for_this_gpu() if backend == "cuda" else {"CUDA_VISIBLE_DEVICES": ""}
        self._connection: Connection | None = None
        self._engines: OrderedDict[BootSettings, Connection] = OrderedDict()
        self._refusals: dict[Hashable, AuditError] = {}

    def serve(self, settings: BootSettings, workload: Workload) -> Served:
        """Have the engine that is booted with these settings serve a workload."""
        served, waited = self._request(settings, workload)
        return served._replace(overhead=served.overhead + waited)

    def ask(self, settings: BootSettings, question: Question) -> Any:
        """Return the answer of the engine that is booted with these settings to a question on its objects."""
        return self._request(settings, question)[0]

    def call(self, *arguments: object) -> Any:
        """Return what the module's `load` returns for these arguments. No engine is booted."""
        try:
            return self._exchange(self._spawn(), (self._module, self._code, arguments))
        finally:
            self.stop()

    def stop(self) -> None:
        while self._engines:
            self._engines.popitem()[1].close()
        if self._connection:
            self._connection.close()
            self._connection = None
            self._process.wait()
            self._sweeper.communicate()

    def _request(self, settings: BootSettings, request: object) -> tuple[Any, float]:
        """Return the engine's answer, and the seconds spent waiting for it to boot."""
        start = time.perf_counter()
        engine = self._engines.pop(settings, None) or self._boot(settings)
        waited = time.perf_counter() - start
        try:
            answer = self._exchange(engine, request)
        except BaseException:
            engine.close()  # it stopped in the middle of a step
            raise
        self._engines[settings] = engine
        return answer, waited

    @booting.announced()
    def _boot(self, settings: BootSettings) -> Connection:
        """Fork an engine. A refusal is remembered, by its settings or, if the import failed, for all."""
        if refusal := self._refusals.get(None) or self._refusals.get(settings):
            raise refusal
        if self._connection and self._process.poll() is not None:
            self.stop()
        while len(self._engines) >= _KEPT:
            self._engines.popitem(last=False)[1].close()
        failing: Hashable = None
        try:
            host = self._connection or self._start()
            failing = settings
            return self._fork(host, settings)
        except EngineDied:
            self.stop()
            raise
        except AuditError as error:
            stage = "import" if failing is None else "start"
            refusal = error if isinstance(error, Unsupported) else WontBoot(str(error), stage=stage)
            refusal.traceback = error.traceback
            self._refusals[failing] = refusal
            raise refusal from None

    def _start(self) -> Connection:
        self._exchange(connection := self._spawn(), (self._module, self._code, ()))
        return connection

    def _fork(self, host: Connection, settings: BootSettings) -> Connection:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            try:
                host.send((settings, Path(tempfile.mkdtemp(dir=self._folder))))
                send_handle(host, theirs.fileno(), self._process.pid)
            except OSError:
                raise self._death() from None
            engine = Connection(ours.detach())
        self._receive(engine)
        return engine

    def _spawn(self) -> Connection:
        self._latest.get(self._backend, self).stop()
        self._latest[self._backend] = self
        self._folder = Path(tempfile.mkdtemp(prefix="draftaudit-engine-"))
        # A worker ends by being killed with its group, so the folder is left to a process outside that.
        sweep = ["/bin/sh", "-c", 'read _; rm -rf "$0"', str(self._folder)]
        self._sweeper = subprocess.Popen(sweep, stdin=subprocess.PIPE, start_new_session=True)
        # Nothing of the engine's goes to the user's home, but compiled kernels are kept.
        homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "TMPDIR"), str(self._folder))
        homes["DRAFTAUDIT_CACHE"] = str(storage.cache_folder("engines").parent)
        boot = f"import sys; sys.path[:] = {self._path!r}; from {__package__}.host import main; main()"
        ours, theirs = socket.socketpair()
        with ours, theirs, (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-c", boot, str(theirs.fileno()), self._backend],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._environment | homes,
                pass_fds=[theirs.fileno()],
            )
            self._connection = Connection(ours.detach())
        return self._connection

    def _exchange(self, connection: Connection, message: object) -> Any:
        try:
            connection.send(message)
        except OSError:
            raise self._death() from None
        return self._receive(connection)

    def _receive(self, connection: Connection) -> Any:
        try:
            result, error = connection.recv()
        except (EOFError, OSError):
            raise self._death() from None
        if error:
            raise error
        return result

    def _death(self) -> EngineDied:
        message = "The engine's process ended."
        if words := (self._folder / "log").read_bytes()[-1000:].decode(errors="replace").strip():
            message += f" Its last output:\n{words}"
        return EngineDied(message)


def _for_this_gpu() -> dict[str, str]:
    """Return the variables that give an engine its worker's GPU, and let it keep its compiled kernels."""
    number, visible = torch.cuda.current_device(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return {
        "CUDA_VISIBLE_DEVICES": visible.split(",")[number] if visible else str(number),
        "TRITON_CACHE_DIR": os.environ.get("TRITON_CACHE_DIR") or str(storage.cache_folder("cuda-triton")),
    }
