"""Finds adapters and proposals that other packages provide."""

import pkgutil
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from draftaudit.errors import BrokenPlugin, InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ADAPTERS = "draftaudit.adapters"
PROPOSALS = "draftaudit.proposals"


def names(group: str) -> tuple[str, ...]:
    """The names registered in a group of entry points. No plug-in is imported."""
    return tuple(sorted({entry.name for entry in _entries(group)}))


def resolve(group: str, name: str, built_in: Iterable[str] = ()) -> Any:
    """What `name` stands for: `module:attribute`, or an entry point of the group.

    Only that plug-in is imported, so a broken one stops nothing but its own cases. `built_in` are further
    names to offer if this one is unknown.
    """
    kind = group.rpartition(".")[2].removesuffix("s")
    targets = {name} if ":" in name else {_target(entry) for entry in _entries(group) if entry.name == name}
    if not targets:
        known = ", ".join(sorted({*built_in, *names(group)}))
        choice = f"Choose from {known}, or write" if known else "Write"
        raise InputError(f"There is no {kind} {name!r}. {choice} MODULE:ATTRIBUTE for your own.")
    if len(targets) > 1:
        raise InputError(
            f"Several packages register the {kind} {name!r}. Write the one you mean: "
            f"{' or '.join(sorted(targets))}."
        )
    (target,) = targets
    try:
        return pkgutil.resolve_name(target)
    except (Exception, SystemExit) as error:
        origin = "" if target == name else f" ({target})"
        # A name that the suite itself misspells is bad input.
        missing = getattr(error, "name", None) in {*name.split(":"), *re.split(r"[:.]", name)}
        raise (InputError if missing and target == name else BrokenPlugin)(
            f"The {kind} {name!r}{origin} can't be imported: {type(error).__name__}: {error}"
        ) from error


def _entries(group: str) -> Iterable["EntryPoint"]:
    from importlib.metadata import entry_points

    return entry_points(group=group)


def _target(entry: "EntryPoint") -> str:
    return "".join(entry.value.partition("[")[0].split())
