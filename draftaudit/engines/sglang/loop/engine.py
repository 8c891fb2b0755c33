"""Boots SGLang's scheduler, tokenizer manager and detokenizer in this process.

The engine's `run_scheduler_process` is left alone: on any trouble it sends SIGQUIT to the parent process.
"""

import os
from importlib import import_module
from inspect import signature
from pathlib import Path

from draftaudit.cases.drafters import FlashMapProposal
from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.engines.sglang.loop import grammars, platform
from draftaudit.engines.sglang.loop.extras import DETERMINISTIC, FLASHMAP
from draftaudit.errors import Unsupported
from draftaudit.loop.messages import BootSettings, RunningEngine
from draftaudit.sources import unpacking, whole_engine


def load() -> None:
    platform.import_engine()
    platform.import_frontend()
    for module in ("models.registry", "speculative.dspark_components.dspark_worker_v2"):
        import_module(f"sglang.srt.{module}")  # here, so that the forks share them
    grammars.mask_as_on_a_gpu()


def boot(settings: BootSettings, folder: Path) -> RunningEngine:
    from sglang.srt.layers import sampler
    from sglang.srt.managers import scheduler
    from sglang.srt.models.registry import ModelRegistry
    from sglang.srt.server_args import PortArgs, ServerArgs

    from draftaudit.engines.sglang.loop import arguments, frontend, models, parity, serving

    served = settings.extra.served
    os.environ.update(arguments.environment(settings, folder))
    sampler.SGLANG_RETURN_ORIGINAL_LOGPROB = settings.logprobs == "raw"  # it read the variable on import
    ModelRegistry.models.update(models.MODELS)
    models.ModelState.sampled = settings.sampled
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
    engine = scheduler.Scheduler(server, ports, *ranks)
    front.learn_limits(engine)
    compared = served and settings.speculator != NO_SPECULATOR
    watcher = parity.Parity(served, engine.draft_worker) if compared else None
    return serving.RunningSglang(engine, front, ports, watcher, bool(chosen.get(DETERMINISTIC)))


def _plug_in_flashmap() -> None:
    whole_engine.make_importable(unpacking.unpack_release(FLASHMAP))
    plugin = import_module("flashmap.sglang")
    try:
        plugin.check_sglang_version()
    except RuntimeError as error:
        raise Unsupported(str(error).partition(": pip")[0]) from None
    plugin.register()
