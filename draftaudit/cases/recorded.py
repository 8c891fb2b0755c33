"""Defines a target and a proposal whose rows were recorded from real models, and reads their file."""

import json
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from draftaudit.cases import limits
from draftaudit.cases.fields import Part, Positive
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.errors import InputError

if TYPE_CHECKING:
    import numpy as np

_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_SUMS_TO_1 = 0.02  # bfloat16 may lose this much


class _StoredTensor(NamedTuple):
    name: str
    dtype: str
    offset: int


class RowsFile(NamedTuple):
    """Reads a safetensors file of recorded rows, one row at a time and without torch."""

    path: Path
    rows: int
    tokens: int
    tensors: dict[str, _StoredTensor]
    """The tensor of the "target", and that of the "draft" if the file has one."""

    def logits(self, model: str, row: int) -> "np.ndarray":
        """Return one row of the target or of the draft model, as float64 logits [tokens]."""
        import numpy as np

        name, dtype, offset = self.tensors[model]
        offset += row * self.tokens * np.dtype(_DTYPES[dtype]).itemsize
        values = np.fromfile(self.path, _DTYPES[dtype], self.tokens, offset=offset)
        values = ((values.astype("<u4") << 16).view("<f4") if dtype == "BF16" else values).astype(float)
        if name.endswith("_probs"):
            if not (values.min() >= 0 and abs(values.sum() - 1) < _SUMS_TO_1):
                raise InputError(
                    f"{self.path}: row {row} of {name} isn't a distribution: it sums to {values.sum():.3g}, "
                    f"and its least entry is {values.min():.3g}. Logits go in {model}_logits."
                )
            with np.errstate(divide="ignore"):
                return np.log(values)
        if not np.isfinite(values.max()):
            raise InputError(f"{self.path}: row {row} of {name} has NaN, +inf or only -inf. Remove that row.")
        return values


def open_rows(path: Path) -> RowsFile:
    try:
        status = path.stat()
        return _opened(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise Mistake(f"can't read {path}: {error.strerror or error}. Check the path.", "path") from None


@lru_cache(maxsize=16)
def _opened(path: Path, *version: int) -> RowsFile:
    from safetensors import SafetensorError, safe_open

    try:
        safe_open(path, "numpy")  # it vets the header, but has no way to read bfloat16 into NumPy
    except SafetensorError as error:
        raise Mistake(f"{path} isn't a safetensors file ({error}). `record` writes one.", "path") from None
    with path.open("rb") as file:
        header = json.loads(file.read(size := int.from_bytes(file.read(8), "little")))
    tensors, shapes = {}, []
    for model in ("target", "draft"):
        names = [name for name in (f"{model}_logits", f"{model}_probs") if name in header]
        if len(names) > 1 or (model == "target" and not names):
            raise Mistake(f"{path} must have one tensor named {model}_logits or {model}_probs.", "path")
        for name in names:
            shapes.append(shape := header[name]["shape"])
            fits = len(shape) == 2 and shape[0] > 0 and 1 < shape[1] <= limits.VOCABULARY
            if not fits or shape != shapes[0] or header[name]["dtype"] not in _DTYPES:
                raise Mistake(
                    f"{name} of {path} is {header[name]['dtype']} of shape {shape}. Give floats of shape "
                    "[rows, vocabulary], the same for the target and the draft.",
                    "path",
                )
            tensors[model] = _StoredTensor(
                name, header[name]["dtype"], 8 + size + header[name]["data_offsets"][0]
            )
    return RowsFile(path, shapes[0][0], shapes[0][1], tensors)


class RecordedTarget(Part):
    """Replays real rows, from `draftaudit record` or a dump. Each follows the last, whatever was emitted."""

    kind: Literal["recorded"]
    path: Path
    limit: Positive | None = None
    """Use only this many rows, from the first."""
    samples: Annotated[Positive, Field(le=2**16)] = 64
    """How many tokens the `rows` check draws from each row."""

    @property
    def tokens(self) -> int:
        return open_rows(self.path).tokens

    @property
    def rows(self) -> int:
        return min(open_rows(self.path).rows, self.limit or 2**63)

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        open_rows(self.path)
        return self


class RecordedBlock(RecordedTarget):
    """Replays just these rows, ties included, for the `rows` check. A suite can't ask for it."""

    numbers: tuple[int, ...]


class RecordedProposal(Part):
    """Samples drafts from the draft model's rows in the file of a recorded target."""

    kind: Literal["recorded"]
    greedy: bool = False
    """Draft each row's likeliest token, and give the verifier no q."""
    noise: Literal["fresh", "engine"] = "fresh"
