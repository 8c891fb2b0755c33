"""How a suite describes a window policy."""

from typing import Annotated, Any, Literal

from pydantic import Field

from draftaudit.cases import limits
from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.fields import Part, Positive, Token

Drafts = Annotated[Positive, Field(le=limits.WINDOW)]


class FixedWindow(Part):
    """Every draft is verified. A suite writes it as a bare integer."""

    kind: Literal["fixed"] = "fixed"
    max: Drafts


class VaryingWindow(Part):
    """min <= depth <= window <= max, chosen from the committed history alone."""

    kind: Literal["varying"]
    max: Drafts
    min: Token = 1
    dead_rows: bool = False
    """Let the depth fall short of the window. The rows between them hold the draft id -1."""
    holes: bool = False
    """With dead rows: only the first holds -1, and stale drafts follow it."""
    capped: bool = False
    """Verify every draft, and cut the accepted ones to the window afterwards."""


WindowSpec = FixedWindow | VaryingWindow | ScheduledWindow


def from_integer(value: Any) -> Any:
    return {"max": value} if isinstance(value, str | int | float) else value
