"""Boots SGLang's scheduler, tokenizer manager and detokenizer in this process.

The engine's `run_scheduler_process` is left alone: on any trouble it sends SIGQUIT to the parent process.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from draftaudit.backends.machine import replaced
from draftaudit.backends.native.program import Program
from draftaudit.cases.drafters import FlashMapProposal
from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.engines.sglang.loop import grammars, platform
from draftaudit.engines.sglang.loop.extras import DETERMINISTIC, FLASHMAP
from draftaudit.errors import ContractBreach, Unsupported
from draftaudit.loop.messages import BootSettings, RunningEngine
from draftaudit.sources import unpacking, whole_engine

_SHARED = """
    models.registry model_executor.model_runner layers.attention.triton_backend speculative.eagle_worker_v2
    speculative.dspark_components.dspark_worker_v2
"""
"""The modules that are imported before the fork, so that no boot pays for them. A release may lack some."""


def load() -> None:
    platform.import_engine()
    platform.import_frontend()
    for module in _SHARED.split():
        with suppress(ModuleNotFoundError):
            import_module(f"sglang.srt.{module}")
    grammars.mask_as_on_a_gpu()


def boot(settings: BootSettings, folder: Path) -> RunningEngine:
    from sglang.srt.layers import sampler
    from sglang.srt.managers import scheduler
    from sglang.srt.server_args import PortArgs, ServerArgs

    from draftaudit.engines.sglang.loop import arguments, frontend, models, parity, serving, shrunk

    served = settings.extra.served
    os.environ.update(arguments.environment(settings, folder))
    sampler.SGLANG_RETURN_ORIGINAL_LOGPROB = settings.logprobs == "raw"  # it read the variable on import
    if settings.model == "toy":
        models.register(settings.sampled)
    else:
        shrunk.register_architectures()
    if served:
        models.ModelState.exported = served.export.target()
        if isinstance(served.spec, FlashMapProposal):
            _plug_in_flashmap()
    scheduler.TEST_RETRACT = settings.scarce_memory  # the engine's own switch: it also retracts on a timer
    chosen = arguments.server_arguments(settings, folder)
    if chosen.get(DETERMINISTIC):
        platform.leave_out_batch_invariance()
    server = ServerArgs(**chosen)
    ports = PortArgs.init_new(server)
    scheduler.publish(server, role="tokenizer")
    front = frontend.Frontend(server, ports)
    if hasattr(scheduler, "SpawnRanks"):
        scheduler.publish(
            server, role="scheduler", ranks=scheduler.SpawnRanks(world_rank=0, dp_rank=None, gpu_id=0)
        )
    else:
        scheduler.publish(server, role="scheduler")
    ranks = [None if name == "dp_rank" else 0 for name in list(signature(scheduler.Scheduler).parameters)[2:]]
    with _warming_up():
        engine = scheduler.Scheduler(server, ports, *ranks)
    front.learn_limits(engine)
    compared = served and settings.speculator != NO_SPECULATOR
    watcher = parity.Parity(served, engine.draft_worker) if compared else None
    return serving.RunningSglang(engine, front, ports, watcher, bool(chosen.get(DETERMINISTIC)))


@contextmanager
def _warming_up() -> Iterator[None]:
    """Let the engine warm up and capture its graphs.

    A kernel that strays on the warm-up's dummy inputs is stopped, but isn't blamed: no request is involved.
    """
    run = Program.run

    def run_leniently(*args: Any) -> None:
        with suppress(ContractBreach):
            run(*args)

    with replaced(Program, "run", run_leniently):
        yield


def _plug_in_flashmap() -> None:
    whole_engine.make_importable(unpacking.unpack_release(FLASHMAP))
    plugin = import_module("flashmap.sglang")
    try:
        plugin.check_sglang_version()
    except RuntimeError as error:
        raise Unsupported(str(error).partition(": pip")[0]) from None
    plugin.register()
