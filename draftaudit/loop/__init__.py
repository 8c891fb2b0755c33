"""What the adapters for an engine's own loop share. This file declares them, and doesn't import torch.

    worker:  adapter -> processes ==> host: importing, blanks, device, confinement -> fork: the engine, toy

A worker keeps a host process that has imported the engine, and the host forks once for each way of booting.
"""

from typing import ClassVar

from draftaudit.cases.fields import Part
from draftaudit.verifiers.base import BaseAdapter


class EngineLoop(BaseAdapter):
    class Options(Part):
        if_it_boots: bool = False
        """An engine that doesn't boot counts as lacking a feature, so that optional cases are left out."""

    own_cases: ClassVar[str | None] = None
    """A shipped suite that `check` runs on it, besides `engine-loop`."""
    title = "the engine's own loop"
    slower_by: ClassVar[int] = 1
    """It gets so many times fewer trials in the cases of `engine-loop`, and a tolerance to match."""
    rank = 9
    own_loop = True
    driven_by = "draftaudit.drivers.engine_loop:EngineLoopDriver"
