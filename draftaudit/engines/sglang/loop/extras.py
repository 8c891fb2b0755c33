"""Defines what SGLang's process is told beyond the usual `BootSettings`."""

from typing import Literal, NamedTuple

from draftaudit.drafters.building import DrafterSpec
from draftaudit.drafters.export import Export
from draftaudit.sources.trees import Release

DETERMINISTIC = "enable_deterministic_inference"
LIKE_EAGLE = ("eagle", "eagle3", "mtp", "draft-model")  # the speculators that EAGLE's worker runs
FLASHMAP = Release.parse("flashmap==0.1.0")


class ServedDrafter(NamedTuple):
    """Holds one of our drafters, which the engine serves in place of the toys."""

    export: Export
    spec: DrafterSpec


class Extras(NamedTuple):
    served: ServedDrafter | None
    windows: Literal["static", "cap-accept", "compact"]  # DSpark's, by SGLang's names
    beam: tuple[int, int] | None = None  # the width and depth of EAGLE's tree
