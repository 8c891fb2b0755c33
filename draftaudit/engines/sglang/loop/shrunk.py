"""Has SGLang serve a shrunk model with its own model class, attention and recurrent kernels."""

import json
import math
import re
from collections import UserDict
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import sglang.srt.models
from sglang.srt.models.registry import ModelRegistry

from draftaudit.errors import Unsupported
from draftaudit.loop import checkpoints
from draftaudit.loop.messages import BootSettings
from draftaudit.models.shrunk.architectures import has_mtp_head
from draftaudit.models.shrunk.drafters import Drafter

_SLOTS = 6
_STATES = 8  # recurrent states for each slot. Running requests need most, so cached ones are soon evicted
_DELTA_CHUNK = 64  # tokens, in the kernels of a delta network
_CAPTURED = (8, 48)  # the tokens in a prefill's graphs
_ENTRIES = re.compile(rb"^EntryClass = (\[[^]]*\]|\w+)", re.MULTILINE)
_CONFIGS: dict[str, dict[str, Any]] = {
    "eagle": {"architectures": ["LlamaForCausalLMEagle"]},
    "eagle3": {"eagle_config": {"eagle_aux_hidden_state_layer_ids": [0]}},  # it can't keep the last layer's
}
_ALGORITHMS = {"mtp": "NEXTN", "eagle": "EAGLE", "eagle3": "EAGLE3", "draft-model": "STANDALONE"}


class _Architectures(UserDict):
    """Holds the engine's model classes by their names, and imports each only when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        entry = self.data[name]
        return getattr(import_module(entry), name) if isinstance(entry, str) else entry


def register_architectures() -> None:
    """Make all the engine's models known to it. To import them all would take longer than a case."""
    homes = {
        name.decode(): f"sglang.srt.models.{file.stem}"
        for folder in sglang.srt.models.__path__
        for file in sorted(Path(folder).glob("*.py"))
        for entries in _ENTRIES.findall(file.read_bytes())
        for name in re.findall(rb"\w+", entries)
    }
    ModelRegistry.models = _Architectures(homes | ModelRegistry.models)


def arguments_for(settings: BootSettings, folder: Path) -> dict[str, Any]:
    """Return the arguments that differ from a toy's."""
    config = checkpoints.config_of(settings.model)
    if (architecture := config["architectures"][0]) not in ModelRegistry.models:
        raise Unsupported(f"this release has no {architecture}", code="unsupported.architecture")
    renamed = {f"mamba_{key}": config[key] for key in ("n_groups", "chunk_size") if key in config}
    slots, page = settings.slots or _SLOTS, json.loads(settings.settings).get("page_size") or 1
    return {
        "model_path": checkpoints.write_target(folder, settings.model, **renamed),
        "max_running_requests": slots,
        "max_mamba_cache_size": _STATES * slots,
        # Decoding saves a state for the cache as often as it can. By default, no reply here would be as long.
        "mamba_track_interval": math.lcm(config.get("chunk_size", _DELTA_CHUNK), page),
        "cuda_graph_bs_prefill": list(_CAPTURED),
    }


def drafter(settings: BootSettings, folder: Path) -> dict[str, Any]:
    """Return the speculative arguments, without their prefix, of a drafter that comes with the model."""
    chosen, kind = {"algorithm": _ALGORITHMS[settings.speculator]}, settings.speculator
    if kind != "mtp":
        path = checkpoints.write_drafter(
            folder, settings.model, cast(Drafter, kind), **_CONFIGS.get(kind, {})
        )
        return chosen | {"draft_model_path": path}
    if not has_mtp_head(checkpoints.config_of(settings.model)):
        raise Unsupported("this shrunk model comes with no mtp drafter")
    return chosen
