"""Defines the one record for everything that an audit left out, substituted or doubts."""

from collections.abc import Iterable
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

Kind = Literal["verifier", "setting", "loop", "case", "check", "layer"]
"""What wasn't audited as asked, the gravest first."""
Cause = Literal["failed", "substituted", "unsupported", "requested"]
"""Why it wasn't, the gravest first: draftaudit couldn't run it, something else ran in its place, the engine
or the cases lack it, or the user's flags left it out."""


class Omission(BaseModel):
    """Something that the audit didn't run as production would. One that `failed` keeps a run from passing."""

    model_config = ConfigDict(frozen=True)

    kind: Kind
    cause: Cause
    what: str
    """A whole sentence that says what wasn't audited, and why."""
    remedy: str | None = None
    """A whole sentence that says how to have it audited."""
    cases: tuple[str, ...] = ()
    """The names of the cases that it affects. An adapter leaves it empty, and the run fills it in."""

    @property
    def qualifies_a_pass(self) -> bool:
        """Whether a pass means less than its reader would assume, so that the first sentence must say so."""
        if self.kind in ("verifier", "setting", "loop") or self.cause == "failed":
            return True
        return self.kind != "layer" and self.cause != "unsupported"


def gravest_first(omissions: Iterable[Omission]) -> tuple[Omission, ...]:
    """Sort omissions by gravity, and merge those that differ only in their cases."""
    cases: dict[Omission, dict[str, None]] = {}
    for omission in omissions:
        cases.setdefault(omission.model_copy(update={"cases": ()}), {}).update(dict.fromkeys(omission.cases))
    merged = (omission.model_copy(update={"cases": tuple(names)}) for omission, names in cases.items())
    return tuple(sorted(merged, key=_gravity))


def sentence(words: str, capital: bool = True) -> str:
    """Return the words with a full stop, and unless they may begin with a name, with a capital."""
    words = words.rstrip()
    words = words[:1].upper() + words[1:] if capital else words
    return words if words.endswith((".", "?", "!")) else f"{words}."


def _gravity(omission: Omission) -> tuple[bool, int, int]:
    kind, cause = get_args(Kind).index(omission.kind), get_args(Cause).index(omission.cause)
    return omission.cause != "failed", kind, cause
