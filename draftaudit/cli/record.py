"""Save the rows of logits that a Hugging Face target and draft give on your prompts, for a case to replay."""

import argparse
import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from draftaudit import storage
from draftaudit.cases import limits
from draftaudit.cli._running import add_flags, integer
from draftaudit.errors import InputError
from draftaudit.report.text import counted, for_log

_LARGEST_FILE = 2**24  # bytes
_FORMATS = "a text or .jsonl file with one prompt on each line, or a .json file with a list of them"
_UNREAD = (".csv", ".tsv", ".yaml", ".yml", ".parquet", ".xlsx")
_JSON_PROMPTS = re.compile(r'\s*\[?\s*\{[^\n]*?\s*"(prompt|messages)"\s*:')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("prompts", metavar="PROMPTS", type=Path, help=f"{_FORMATS}, of at most 16 MiB")
    add("--target", metavar="MODEL", required=True, help="a name on the Hugging Face hub, or a folder")
    add("--draft", metavar="MODEL", help="a smaller model with the same tokens")
    add("--out", metavar="FILE.safetensors", type=Path, required=True, help="where the rows go")
    add("--tokens", metavar="N", type=integer(1, limits.LENGTH), default=32, help="after each prompt (32)")
    add("--temperature", metavar="X", type=_number(0, 100), default=1.0, help="of the continuations (1)")
    add("--top-k", metavar="N", type=integer(0, limits.VOCABULARY), default=0, help="of those (0, for none)")
    add("--top-p", metavar="X", type=_number(1e-9, 1), default=1.0, help="of those (1)")
    add("--dtype", choices=("float32", "bfloat16", "float16"), default="float32", help="of the models")
    add("--force", action="store_true", help="replace the file if it exists")
    add_flags(parser, "--seed")


def run(arguments: argparse.Namespace) -> int:
    prompts, out = read_prompts(arguments.prompts), arguments.out
    if out.is_dir() or (out.exists() and not arguments.force):
        raise InputError(f"{out} exists. Choose another --out, or replace a file with --force.")
    _write(out.with_name(f".{out.name}.probe"), b"").unlink()  # before the models have worked for it

    import torch
    from safetensors.torch import save

    from draftaudit.models.recording import Continuation, RowRecorder

    recorder = RowRecorder(arguments.target, arguments.draft, arguments.dtype)
    encoded = [recorder.encoded(prompt, place, arguments.tokens) for place, prompt in prompts.items()]
    how = Continuation(*(getattr(arguments, name) for name in Continuation._fields))
    noise = torch.Generator().manual_seed(arguments.seed % 2**63)
    rows = [
        row | {"prompt": torch.tensor(number)}
        for number, ids in enumerate(encoded)
        for row in recorder.rows(ids, how, noise)
    ]
    tensors = {name: torch.stack([row.pop(name) for row in rows]) for name in list(rows[0])}
    settings = {name: getattr(arguments, name) for name in ("target", "draft", "seed", *how._fields)}
    _write(out, save(tensors, {name: str(value) for name, value in settings.items() if value is not None}))

    size = f"{counted(len(rows), 'row')} of {tensors['target_logits'].shape[1]:,} logits"
    print(
        for_log(f"Wrote {out}: {size}, from {counted(len(prompts), 'prompt')}. To replay them, give a case:")
    )
    print(f"\n  target: {{kind: recorded, path: {json.dumps(str(out.absolute()))}}}")
    print(f"  proposal: {'{kind: recorded}' if arguments.draft else '{kind: power, power: 0.7}'}")
    return 0


def _write(path: Path, content: bytes) -> Path:
    try:
        storage.write_atomically(path, content)
    except OSError as error:
        raise InputError(f"Can't write in {path.parent}: {error.strerror}. Choose another --out.") from None
    return path


def read_prompts(path: Path) -> dict[str, Any]:
    """Return the file's prompts by their places in it. Its name tells its format."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.suffix.lower() in _UNREAD:
        raise InputError(f"{path}: this format isn't read. Give {_FORMATS}.", code="input.format")
    try:
        text = storage.read_at_most(path, _LARGEST_FILE, "Give fewer prompts.").decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: can't read this file: {error.strerror}. Check the path.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 can be valid UTF-8 too
        raise InputError(f"{path}: this isn't UTF-8 text. Save it as that.", code="input.encoding")
    numbered = enumerate(re.split(r"\r\n?|\n", text), 1)
    prompts = {f"{path}:{number}": line for number, line in numbered if line.strip()}
    if prompts and {".jsonl", ".ndjson"} & set(suffixes[-2:]):
        prompts = {place: _prompt(_parsed(line, place), place) for place, line in prompts.items()}
    elif prompts and ".json" in suffixes[-2:]:
        value = _parsed(text, str(path))
        items = enumerate(value if isinstance(value, list) else [value], 1)
        prompts = {(place := f"{path}: item {number}"): _prompt(item, place) for number, item in items}
    elif _JSON_PROMPTS.match(text):
        message = f"{path} holds JSON, but is named as plain text. End its name in .json or .jsonl."
        raise InputError(message, code="input.format")
    if not prompts:
        raise InputError(f"{path} has no prompts. Give {_FORMATS}.", code="input.empty")
    return prompts


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"{place}: this isn't one JSON value ({error}). Give {_FORMATS}."
        raise InputError(message, code="input.format") from None


def _prompt(value: Any, place: str) -> Any:
    """Return the text, or the chat's messages, that a JSON value stands for."""
    match value:
        case str(text) | {"prompt": str(text)}:
            return text
        case {"messages": [_, *_] as messages} if all(
            isinstance(message, dict) and {"role", "content"} <= message.keys() for message in messages
        ):
            return messages
    raise InputError(
        f'{place}: write a JSON string, {{"prompt": ...}}, or {{"messages": [...]}} with a role and '
        "a content in each.",
        code="input.format",
    )


def _number(low: float, high: float) -> Callable[[str], float]:
    def parse(word: str) -> float:
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if not low <= number <= high:
            raise argparse.ArgumentTypeError(f"{word!r} won't do. Give a number from {low:g} to {high:g}.")
        return number

    return parse
