"""How a suite describes a window policy."""

from typing import Literal

from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.fields import Integer, Part, Positive


class FixedWindow(Part):
    """Every draft is verified. A suite writes it as a bare integer."""

    kind: Literal["fixed"] = "fixed"
    max: Positive


class VaryingWindow(Part):
    """min <= depth <= window <= max, chosen from the committed history alone."""

    kind: Literal["varying"]
    max: Positive
    min: Integer = 1
    dead_rows: bool = False
    """Let the depth fall short of the window. The rows between them hold the draft id -1."""
    holes: bool = False
    """With dead rows: only the first holds -1, and stale drafts follow it."""


WindowSpec = FixedWindow | VaryingWindow | ScheduledWindow
