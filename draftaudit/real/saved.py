"""Saves a test of sampled text as it goes, for --resume. Only sums are saved, and never any text."""

import hashlib
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from draftaudit import storage
from draftaudit.errors import AuditError, InputError
from draftaudit.version import VERSION

State = TypeVar("State")


class Saved(Generic[State]):
    def __init__(self, out: Path | None, name: str, kind: type[State], inputs: object) -> None:
        """Keep a state in `out`, if there is one. It is taken up again only for the same `inputs`."""
        self._file, self._kind = out and out / "progress" / name, kind
        self._stamp = hashlib.sha256(repr((VERSION, inputs)).encode()).digest()

    def load(self) -> State | None:
        """Return the saved state, or None if there is none or it is damaged."""
        content = storage.read_checked(self._file) if self._file else None
        if content is None:
            return None
        if not content.startswith(self._stamp):
            message = f"{self._file} is from other inputs or another draftaudit. Run without --resume."
            raise InputError(message, code="input.cannot-resume")
        return msgspec.json.decode(content.removeprefix(self._stamp), type=self._kind, dec_hook=_array)

    def store(self, state: State) -> None:
        if self._file:
            content = msgspec.json.encode(state, enc_hook=lambda array: array.tolist())
            try:
                storage.write_checked(self._file, self._stamp + content)
            except OSError as error:
                raise AuditError(f"can't write {self._file}: {error.strerror}. Make room.") from None


def model_stamp(model: Any) -> object:
    """Return what tells a model from another. A folder may be overwritten by a later checkpoint."""
    if isinstance(model, str) and Path(model).is_dir():
        return sorted((file.name, file.stat().st_mtime_ns) for file in Path(model).iterdir() if file.exists())
    return model


def _array(kind: type, values: Any) -> Any:
    return np.array(values, dtype=float)
