"""Reads and writes a drafter's folder, which holds config.json and safetensors."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor, nn

from draftaudit.errors import InputError
from draftaudit.storage import write_atomically

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
DRAFT_VOCABULARY = "draft_vocab.safetensors"

Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"this isn't JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError("expected a JSON object.")
    return content


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=2) + "\n")


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Validate the values, or raise an `InputError` that names the first key that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            raise InputError(f"the key {key!r} is missing. Add it.") from None
        raise InputError(f"{key} is {problem['input']!r}. {problem['msg']}.") from None


def read_tensors(path: Path) -> dict[str, Tensor]:
    with about(path):
        try:
            return safetensors.torch.load_file(path)
        except safetensors.SafetensorError as error:
            raise InputError(f"this isn't a safetensors file ({error}). Fetch it again.") from None


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    write_atomically(
        path, safetensors.torch.save({name: t.cpu().contiguous() for name, t in tensors.items()})
    )


def load_weights(
    model: nn.Module,
    folder: Path,
    rename: Callable[[str], str] = str,
    unused: Mapping[str, tuple[int, ...]] = {},
) -> None:
    """Fill a model from every shard in `folder`. Tensors in `unused` may be there too, with those shapes."""
    shards = sorted(path for path in folder.glob("*.safetensors") if path.name != DRAFT_VOCABULARY)
    if not shards:
        raise InputError(f"{folder} has no {WEIGHTS}. Give the folder that holds the drafter's weights.")
    needed = {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}
    shapes = {**unused, **needed}
    found: dict[str, Tensor] = {}
    for shard in shards:
        for written, tensor in read_tensors(shard).items():
            name = rename(written)
            if problem := "is there twice" if name in found else _problem(tensor, shapes.get(name)):
                raise InputError(f"{shard}: the tensor {written!r} {problem}.")
            found[name] = tensor
    if missing := [name for name in needed if name not in found]:
        more = f", and {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(f"{folder} lacks the tensor {missing[0]!r}{more}, which {CONFIG} calls for.")
    model.load_state_dict({name: found[name] for name in needed}, assign=True)
    model.requires_grad_(False)


def _problem(tensor: Tensor, shape: tuple[int, ...] | None) -> str | None:
    if shape is None:
        return f"is unknown: the drafter that {CONFIG} describes has no such weight"
    if tensor.shape != shape:
        return f"has shape {tuple(tensor.shape)}, and {CONFIG} calls for {shape}"
    if not tensor.is_floating_point() or tensor.element_size() < 2:
        return f"holds {tensor.dtype}. Quantised weights aren't supported"
    return None if torch.isfinite(tensor).all() else "holds a NaN or an infinity"
