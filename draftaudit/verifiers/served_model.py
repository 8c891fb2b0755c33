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


def read_model(name: str, revision: str | None = None) -> ModelFiles | None:
    """Return the model's files, or None if they can't be read. A model may lack one of them."""
    files = _files_or_cause(name, revision)
    return files if isinstance(files, ModelFiles) else None


def why_no_config(name: str, revision: str | None = None) -> str:
    """Say why `read_model` has given no config for the model."""
    files = _files_or_cause(name, revision)
    return files if isinstance(files, str) else f"it has no {CONFIG}"


@functools.lru_cache(maxsize=16)
def _files_or_cause(name: str, revision: str | None) -> ModelFiles | str:
    from huggingface_hub import errors  # slow to import

    if not is_plain(name):
        return "the line names no folder and no model on the hub"
    causes = {
        errors.GatedRepoError: "it is gated, so accept its terms on the hub and run `hf auth login`",
        errors.RevisionNotFoundError: "the hub has no such revision of it",
        errors.RepositoryNotFoundError: "there is no such folder, and the hub shows you no such model",
        errors.HFValidationError: "there is no such folder",
        errors.LocalEntryNotFoundError: "there is no such folder, and the hub doesn't answer for it",
        PermissionError: "you may not read its files",
    }
    try:
        config, generation = (_read(name, file, revision) for file in (CONFIG, GENERATION_CONFIG))
    except InputError as error:
        return str(error)
    except Exception as error:  # the hub's client raises all kinds, and their text may hold the user's token
        known = (cause for kind, cause in causes.items() if isinstance(error, kind))
        return next(known, f"reading it raised {type(error).__name__}")
    if config is None and generation is None:
        return f"it has no {CONFIG}"
    return ModelFiles(config or {}, (config or {}) if generation is None else generation)


def _read(name: str, file: str, revision: str | None) -> dict[str, Any] | None:
    """Return a JSON file of the model, or None if the model is there and lacks it."""
    from huggingface_hub import errors, hf_hub_download, utils  # slow to import

    folder = Path(name).expanduser()
    try:
        utils.disable_progress_bars()
        path = folder / file if folder.is_dir() else Path(hf_hub_download(name, file, revision=revision))
        content = json.loads(storage.read_at_most(path, _LARGEST, "It can't be a model's config"))
    except errors.LocalEntryNotFoundError:  # the hub can't be reached. It is a FileNotFoundError too
        raise
    except (errors.EntryNotFoundError, FileNotFoundError):
        return None
    except json.JSONDecodeError as error:
        raise InputError(f"its {file} isn't JSON at line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError:
        raise InputError(f"its {file} isn't UTF-8") from None
    if not isinstance(content, dict):
        raise InputError(f"its {file} isn't a JSON object")
    return content
