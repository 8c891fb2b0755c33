"""How a suite describes the DSpark and FlashMap drafters, and DSpark's window schedulers."""

from pathlib import Path
from typing import Literal

from draftaudit.cases.fields import Part, Positive


class DSparkProposal(Part):
    kind: Literal["dspark"]
    checkpoint: Path | None = None
    noise: Literal["fresh", "engine"] = "fresh"


class FlashMapProposal(Part):
    kind: Literal["flashmap"]
    checkpoint: Path | None = None
    noise: Literal["fresh", "engine"] = "fresh"


class ScheduledWindow(Part):
    kind: Literal["threshold", "early-stop", "lagged-budget", "look-ahead"]
    max: Positive
    group: Positive = 1
    """How many requests share one budget."""
