"""How a suite describes a window policy."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from draftaudit.cases import limits
from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.fields import Part, Positive, Token
from draftaudit.cases.mistakes import Mistake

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

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.min > self.max:
            raise Mistake(f"{self.min} is above max, {self.max}. Lower it, or raise max.", "min")
        if self.holes and not self.dead_rows:
            raise Mistake("a hole is a kind of dead row. Add `dead_rows: true`.", "holes")
        if self.capped and self.dead_rows:
            raise Mistake(
                "a capped window verifies every draft, so it has no dead rows. Remove one.", "capped"
            )
        if self.dead_rows and self.min == self.max:
            raise Mistake("with min equal to max, no row can be dead. Lower min, or raise max.", "dead_rows")
        return self


WindowSpec = FixedWindow | VaryingWindow | ScheduledWindow


def from_integer(value: Any) -> Any:
    return {"max": value} if isinstance(value, str | int | float) else value
