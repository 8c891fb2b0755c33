"""How a suite describes a verifier: whose code it is, and which adapter calls it."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from draftaudit import plugins
from draftaudit.cases.fields import Options, Part
from draftaudit.cases.mistakes import Mistake, shown

Rule = Literal["ratio", "match", "unknown"]


def _digest(written: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest := written.strip().lower()):
        raise Mistake(f"{shown(written)} isn't a SHA-256. Give its 64 hexadecimal digits.")
    return digest


def _adapter(name: str) -> str:
    """A built-in name in any letter case. Those of plug-ins are taken as they are."""
    if ":" in name or name == name.lower() or name in plugins.names(plugins.ADAPTERS):
        return name
    return name.lower()


class Patch(Part):
    """An edit to a private copy of one source file."""

    file: str
    find: str
    """Must occur exactly once."""
    replace: str


class VerifierSpec(Part):
    adapter: Annotated[str, AfterValidator(_adapter)]
    """A built-in adapter, an entry point of the group `draftaudit.adapters`, or `module:attribute`."""
    package: str | None = None
    """NAME==VERSION, fetched from the package index."""
    path: Path | None = None
    """A checkout, an unpacked wheel, a wheel or one Python file."""
    sha256: dict[str, Annotated[str, AfterValidator(_digest)]] = {}
    """The hash that each of these source files must have."""
    patches: tuple[Patch, ...] = ()
    options: Options = {}
    """The adapter's own settings."""
    rule: Rule | None = None
    """How drafts are accepted, if not as the adapter says: by the `ratio` p/q, or on a `match` with a
    sample of the target. With `unknown`, the acceptance check is skipped."""
