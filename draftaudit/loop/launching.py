"""Has an engine read a launch line with its own parser, in a confined process that can't fetch a model."""

import argparse
import json
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from draftaudit.errors import AuditError, InputError
from draftaudit.loop.processes import EngineHost
from draftaudit.sources import unpacking
from draftaudit.sources.source import Source
from draftaudit.verifiers.deployment import Deployment, Launch, ParsedSettings, unexpanded
from draftaudit.verifiers.engine_text import EngineText
from draftaudit.verifiers.launch_line import LaunchLine, Program, Server
from draftaudit.verifiers.shell import UNKNOWN

Configs = Mapping[str, dict[str, Any]]
"""The config.json of each model that could be read, by the model's name."""
_FLAG = r"(?<![\w-])--[a-z][a-z0-9_.-]*(?!\w)"


class EngineParser(NamedTuple):
    """Says how to run an engine's own parser."""

    module: str
    """Its `load(words, configs)` returns `ParsedSettings`. Only the engine's own process imports it."""
    prefixes: tuple[str, ...]
    """Those of the engine's variables. Of these, only the line's reach it."""
    environment: Mapping[str, str] = {}


def read_servers(text: str, program: Program, read: Callable[[Server], Deployment | None]) -> Launch:
    """Read every server that the text starts. `read` gives None for one that doesn't speculate."""
    line = LaunchLine(text, program)
    deployments = list(filter(None, map(read, line.servers)))
    if not deployments:
        message = "--serve: this line doesn't speculate. It needs the engine's --speculative-... flags."
        raise InputError(message, code="input.serve.no-speculation")
    if len(deployments) < len(line.servers):
        line.notes.append("A server that doesn't speculate was passed over.")
    return Launch(deployments, line.doubts, line.notes)


def parse_by_engine(
    source: Source, text: EngineText, parser: EngineParser, server: Server, configs: Configs
) -> ParsedSettings:
    """Have the engine parse and resolve a server's arguments. If it can't, they are taken as written."""
    known = {name: value for name, value in server.environment.items() if not UNKNOWN.search(value)}
    host = EngineHost(
        parser.module, unpacking.code_of(source), {**known, **parser.environment}, parser.prefixes
    )
    try:
        parsed: ParsedSettings = host.call(server.words, configs)
    except InputError as error:
        raise InputError(str(error), code=error.code, **error.facts) from None
    except AuditError as error:
        for word in server.words[1:]:  # without the parser, nothing says whose value it is
            if marks := UNKNOWN.search(word):
                raise unexpanded(marks[1]) from None
        parsed = ParsedSettings.as_written(server.words, str(error).partition("\n")[0])
    return parsed._replace(obstacle=parsed.obstacle and _without_values(parsed.obstacle, server, text))


def unresolved(parsed: ParsedSettings, label: str) -> list[str]:
    """Return the doubt on a line that the engine couldn't resolve, if this is one."""
    if parsed.resolved:
        return []
    return [f"{label} couldn't resolve the line here, so it is taken as written ({parsed.obstacle})."]


def parse_words(parser: argparse.ArgumentParser, words: Sequence[str]) -> tuple[Any, dict[str, str]]:
    """Parse the words whose values are known. Return the result, and the marks of the others by setting."""
    parser.error = _refuse  # type: ignore[method-assign]
    kept: list[str] = []
    marks: dict[str, str] = {}
    for place, word in enumerate(words):
        if not (found := UNKNOWN.search(word)):
            kept.append(word)
            continue
        if place == 0 and not word.startswith("-"):
            marks["model"] = found[0]
            continue
        is_joined = word.startswith("--") and "=" in word[: found.start()]
        flag = word.partition("=")[0] if is_joined else "".join(kept[-1:])
        action = parser._option_string_actions.get(flag.partition(".")[0].replace("_", "-"))
        if not action or action.nargs == 0 or (not is_joined and UNKNOWN.search(words[place - 1])):
            raise unexpanded(found[1])
        if not is_joined:
            kept.pop()
        marks[action.dest] = found[0]
    return parser.parse_args(kept), marks


def differences(parsed: object, plain: object) -> dict[str, Any]:
    """Return the attributes that the line has set, as plain data."""
    changed = {name: value for name, value in vars(parsed).items() if value != vars(plain).get(name)}
    return json.loads(json.dumps(changed, default=str))


def first_resolved(
    given: dict[str, Any], real: Callable[[], dict[str, Any]] | None, stand_ins: Callable[[], list[Any]]
) -> ParsedSettings:
    """Resolve a line with its `real` models if they were read and the engine takes them, else with others."""
    try:
        if real:
            return ParsedSettings(given, [real()], has_real_models=True)
    except Exception:  # the model may need its own code, or a package that is left blank
        pass
    try:
        return ParsedSettings(given, stand_ins())
    except Exception as error:  # the stand-ins may be to blame, and not the line
        return ParsedSettings(given, [], f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")


def stand_in_config(architecture: str, model_type: str, **more: Any) -> dict[str, Any]:
    sizes = dict(vocab_size=32000, hidden_size=8192, num_attention_heads=64, num_key_value_heads=64)
    sizes |= dict(head_dim=128, num_hidden_layers=64, max_position_embeddings=2**20)
    return dict(architectures=[architecture], model_type=model_type, torch_dtype="bfloat16") | sizes | more


def model_folder(name: str, config: Mapping[str, Any]) -> str:
    """Write a folder with only a config. Engines guess from a draft model's name, so its last part stays."""
    folder = Path(tempfile.mkdtemp(), Path(name).name.strip(".") or "model")
    folder.mkdir()
    kept = {key: value for key, value in config.items() if key not in ("auto_map", "quantization_config")}
    (folder / "config.json").write_text(json.dumps(kept))
    return str(folder)


def _refuse(message: str) -> NoReturn:
    """Raise for a line that the parser refuses. Its message quotes values, so only flags are kept."""
    if argument := re.match(r"argument (-[\w./-]+):", message):
        choices = re.search(r" \(choose from [^()]*\)$", message)
        problem = f"refuses the value of {argument[1]}{choices[0] if choices else ''}"
    elif flags := re.findall(_FLAG, message):
        problem = f"doesn't take {', '.join(dict.fromkeys(flags))}"
    else:
        problem = "finds a word that belongs to no flag"
    raise InputError(f"--serve: the engine's parser {problem}.", code="input.serve.refused")


def _without_values(message: str, server: Server, text: EngineText) -> str:
    """Blank each word of an engine's message that comes from the user's line, and not from the engine."""
    written = " ".join([*server.words, *server.environment.values()])

    def blanked(found: re.Match[str]) -> str:
        return "..." if found[0] in written and not text.has_word(found[0]) else found[0]

    return re.sub(r"\w{2,}", blanked, message)
