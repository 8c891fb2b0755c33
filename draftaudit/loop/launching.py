"""Has an engine read a launch line with its own parser, in a confined process. No model is fetched."""

import argparse
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from draftaudit.errors import AuditError, InputError
from draftaudit.loop.processes import EngineHost
from draftaudit.sources import unpacking
from draftaudit.sources.source import Source
from draftaudit.verifiers.deployment import ParsedSettings
from draftaudit.verifiers.launch_line import LaunchLine


def parse_by_engine(
    source: Source, module: str, line: LaunchLine, words: Sequence[str], prefix: str, own: Mapping[str, str]
) -> ParsedSettings:
    """`module.load(words)` runs in the engine's process, with the line's variables of this `prefix`."""
    environment = {name: value for name, value in line.environment.items() if name.startswith(prefix)}
    host = EngineHost(module, unpacking.code_of(source), environment | dict(own), prefix)
    try:
        return host.call(words)
    except InputError:
        raise
    except AuditError as error:
        return ParsedSettings.as_written(words, str(error).partition("\n")[0])


def refusing(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    def error(message: str) -> NoReturn:
        raise InputError(f"--serve: the engine refuses this line: {message}")

    parser.error = error  # type: ignore[method-assign]
    return parser


def differences(parsed: object, plain: object) -> dict[str, Any]:
    """The attributes that the line has set, as plain data."""
    changed = {name: value for name, value in vars(parsed).items() if value != vars(plain).get(name)}
    return json.loads(json.dumps(changed, default=str))


def stand_in_model(name: str, architecture: str, model_type: str, **more: Any) -> str:
    """A folder with only a config. Engines guess from a draft model's name, so it keeps the last part."""
    folder = Path(tempfile.mkdtemp(), Path(name).name.strip(".") or "model")
    folder.mkdir()
    sizes = dict(vocab_size=32000, hidden_size=8192, num_attention_heads=64, num_key_value_heads=64)
    sizes |= dict(head_dim=128, num_hidden_layers=64, max_position_embeddings=2**20)
    config = dict(architectures=[architecture], model_type=model_type, torch_dtype="bfloat16")
    (folder / "config.json").write_text(json.dumps(config | sizes | more))
    return str(folder)
