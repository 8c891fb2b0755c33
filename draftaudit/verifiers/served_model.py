"""Reads a served model's config.json and generation_config.json, from its folder or from the hub."""

import functools
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from draftaudit import storage
from draftaudit.errors import InputError

CONFIG, GENERATION_CONFIG = "config.json", "generation_config.json"
_LARGEST = 2**24  # bytes


class ModelFiles(NamedTuple):
    config: dict[str, Any]
    generation: dict[str, Any]
    """Its generation_config.json, or else config.json, which may hold the same keys."""

    def dtype(self) -> str | None:
        text = self.config.get("text_config")
        sections = (self.config, text if isinstance(text, dict) else {})
        return next(
            (str(one[key]) for one in sections for key in ("dtype", "torch_dtype") if one.get(key)), None
        )


def is_plain(name: str) -> bool:
    """Return whether a model's name is a path or a name on the hub. A URL may hold a password."""
    return bool(re.fullmatch(r"[\w.~/ +-]+", name))


@functools.lru_cache(maxsize=16)
def read_model(name: str, revision: str | None = None) -> ModelFiles | None:
    """Return the model's files, or None if they can't be read. A model may lack a generation_config.json."""
    if not is_plain(name):
        return None
    try:
        config, generation = (_read(name, file, revision) for file in (CONFIG, GENERATION_CONFIG))
    except Exception:  # the hub's client raises all kinds, and their text may hold the user's token
        return None
    if config is None and generation is None:
        return None
    return ModelFiles(config or {}, (config or {}) if generation is None else generation)


def _read(name: str, file: str, revision: str | None) -> dict[str, Any] | None:
    """Return a JSON file of the model, or None if the model is there and lacks it."""
    from huggingface_hub import errors, hf_hub_download, utils  # slow to import

    folder = Path(name).expanduser()
    try:
        utils.disable_progress_bars()
        path = folder / file if folder.is_dir() else Path(hf_hub_download(name, file, revision=revision))
        content = json.loads(storage.read_at_most(path, _LARGEST, ""))
    except errors.LocalEntryNotFoundError:  # the hub can't be reached. It is a FileNotFoundError too
        raise
    except (errors.EntryNotFoundError, FileNotFoundError):
        return None
    if not isinstance(content, dict):
        raise InputError(f"{file} isn't a JSON object.")
    return content
