"""Reads the dumps of slime's --save-debug-rollout-data. Nothing that a dump names is imported or run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from draftaudit.errors import InputError

_LARGEST = 2**32  # bytes. A dump is one pickle, so it can only be read whole.


class _Ignored:
    """Stands in for every class and function that a dump names, such as a status or an array of metadata."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def slime_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each sample as a line of our own format would hold it, with its place."""
    for number, sample in enumerate(_samples(path), 1):
        place = f"{path}: sample {number}"
        tokens, length = (
            sample.get(key) if isinstance(sample, dict) else None for key in ("tokens", "response_length")
        )
        if length == 0:
            continue
        if (
            not isinstance(tokens, list | torch.Tensor)
            or not isinstance(length, int)
            or not 0 < length < len(tokens)
        ):
            message = f"{place}: it needs `tokens`, a list of ids, and a `response_length` below their count."
            raise InputError(message, code="input.no-ids", place=place)
        if sample.get("multimodal_inputs") and any(_values(sample["multimodal_inputs"])):
            message = f"{place}: it has images or other media. Only text can be audited."
            raise InputError(message, code="input.format", place=place)
        yield place, {
            "prompt": tokens[:-length],
            "tokens": tokens[-length:],
            "loss_mask": sample.get("loss_mask"),
            "logprobs": sample.get("rollout_log_probs"),
        }  # fmt: skip


def _values(media: Any) -> Iterator[bool]:
    parts = media.values() if isinstance(media, dict) else [media]
    return (part is not None and not (isinstance(part, list) and not part) for part in parts)


def _samples(path: Path) -> list[Any]:
    try:
        if path.stat().st_size > _LARGEST:
            message = (
                f"{path}: this file is over the limit of {_LARGEST // 2**30} GiB. Write JSON lines instead."
            )
            raise InputError(message, code="input.too-large")
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Ignored, name) for name in named]):
            dump = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: can't read this file: {error.strerror}. Check the path.") from None
    except Exception:  # torch's readers raise all kinds, and their advice is to run the file's code
        dump = None
    if not isinstance(dump, dict) or not isinstance(dump.get("samples"), list):
        raise InputError(
            f"{path}: this isn't a dump of `samples` that can be read without running its code. Give what "
            "slime's --save-debug-rollout-data wrote, or JSON lines.",
            code="input.format",
        )
    return dump["samples"]
