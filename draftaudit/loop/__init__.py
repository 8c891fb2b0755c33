"""Declares the adapters for an engine's own loop. This file doesn't import torch.

    worker:  adapter -> processes ==> host: importing, blanks, device, confinement -> fork: the engine, toy

A worker keeps a host process that has imported the engine, and the host forks once for each way of booting.
"""

from typing import ClassVar

from draftaudit.cases.conditions import speculator_condition
from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.verifiers.base import BaseAdapter, DriverSpec


class EngineLoop(BaseAdapter):
    loop_code: ClassVar[tuple[str, ...]] = ()
    """The paths of its scheduler, its runner and its speculators begin so. `mutate` edits these files."""
    sampling_code: ClassVar[tuple[str, ...]] = ()
    """The paths of its samplers begin so. What the loop reaches of them counts towards the coverage."""

    title = "the engine's own loop"
    terms = {speculator_condition(NO_SPECULATOR): "speculation off"}
    rank = 9
    driver = DriverSpec(
        "loop",
        "draftaudit.drivers.engine_loop:EngineLoopDriver",
        standard_cases="builtin:engine-loop",
        patient=True,
        diagnosis="speculation-off",
        encloses_verifier=True,
        mutated_by="draftaudit.tools.mutate.in_loop:LoopMutantRunner",
    )
