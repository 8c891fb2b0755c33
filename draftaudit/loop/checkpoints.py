"""Lays out a shrunk model and its drafter as folders that an engine can serve."""

import json
from pathlib import Path
from typing import Any

from draftaudit.loop import toy
from draftaudit.models.shrunk import VOCABULARY, drafters
from draftaudit.models.shrunk.weights import CONFIG, WEIGHTS, checkpoint


def config_of(model: str) -> dict[str, Any]:
    """Return the config.json that `write_target` writes."""
    return json.loads((checkpoint(model) / CONFIG).read_text())


def write_target(folder: Path, model: str, **changes: Any) -> str:
    """Make the folder of a model, with its MTP head if it has one. `changes` replace keys of its config."""
    _make(folder)
    (folder / CONFIG).write_text(json.dumps(config_of(model) | changes))
    (folder / WEIGHTS).symlink_to(checkpoint(model) / WEIGHTS)
    return str(folder)


def write_drafter(folder: Path, model: str, kind: drafters.Drafter, **changes: Any) -> str:
    """Make the folder of a drafter for a model. `changes` replace keys of its config."""
    _make(folder)
    drafters.write_drafter(folder, model, kind, **changes)
    return str(folder)


def _make(folder: Path) -> None:
    folder.mkdir()
    toy.write_tokenizer(folder, VOCABULARY)
