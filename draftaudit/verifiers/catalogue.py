"""Names the settings that a release offers and no case sets, from a catalogue of those that we know."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from draftaudit.omissions import Omission


def unaudited(label: str, offered: Iterable[str], catalogue: Path) -> Iterator[Omission]:
    """Yield an omission for the offered settings that are new, and one for those known to be unaudited.

    The catalogue is a YAML file that lists names under `audited`, `harmless` and `unaudited`.
    """
    groups, names = _groups(catalogue), {name for name in offered if not name.startswith("_")}
    if new := sorted(names.difference(*groups.values())):
        what = f"{label} has settings that are new to draftaudit, and aren't audited: {', '.join(new)}."
        yield Omission(kind="setting", cause="unsupported", what=what)
    if known := sorted(names.intersection(groups["unaudited"])):
        what = f"{label} has settings that no case sets, so they aren't audited: {', '.join(known)}."
        yield Omission(kind="setting", cause="unsupported", what=what)


@functools.cache
def _groups(catalogue: Path) -> dict[str, list[str]]:
    return yaml.safe_load(catalogue.read_text())
