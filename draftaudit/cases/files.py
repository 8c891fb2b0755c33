"""Find and read the files that a suite refers to."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

from draftaudit.cases import limits
from draftaudit.cases.document import Scalar
from draftaudit.cases.fields import to_path
from draftaudit.cases.mistakes import Mistake, shown, unknown
from draftaudit.storage import DATA

BUILTIN = "builtin:"


def builtin_file(name: str, folder: str) -> Path:
    """The file that `builtin:NAME` stands for: NAME.yaml in a data folder, or one in toys/."""
    files = sorted((DATA / folder).rglob("*.yaml"))
    known = {path.relative_to(DATA / folder).with_suffix("").as_posix(): path for path in files}
    if folder == "audits":
        known |= {f"toys/{path.stem}": path for path in sorted((DATA / "toys").glob("*.yaml"))}
        known |= {path.stem: path for path in DATA.glob("cases.yaml")}
    wanted = name.removeprefix(BUILTIN).strip().lower().removesuffix(".yaml")
    if wanted not in known:
        raise Mistake(unknown("built-in file", name, [BUILTIN + option for option in known]))
    return known[wanted]


def existing_file(written: Any, folder: str) -> Path:
    """The file that a path or a `builtin:` name in a suite refers to."""
    if not isinstance(written, Scalar):
        raise Mistake(f"expected a path, but found {shown(written)}.")
    if written.startswith(BUILTIN):
        return builtin_file(written, folder)
    path = to_path(written)
    try:
        if path.is_file():
            return path
    except OSError as error:
        raise Mistake(f"can't read {shown(written)}: {error.strerror}. Check the path.") from None
    raise Mistake(f"there is no file {str(path)!r}. A path is relative to the file that holds it.")


def read_table(written: Any, notes: list[str]) -> list[list[float]]:
    """The rows in a .npy file. An array with more axes has one per token of the context."""
    import numpy as np  # only here, to keep `validate` quick

    path = existing_file(written, "toys")
    try:
        table = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError, SyntaxError, TokenError):
        raise Mistake(f"{path.name!r} isn't a .npy file of numbers. Write it with numpy.save.") from None
    if table.dtype.kind not in "fiu" or not table.ndim or not table.size:
        raise Mistake(f"{path.name!r} holds {table.dtype} of shape {table.shape}. Save rows of floats.")
    if table.size > limits.TABLE_FILE:
        raise Mistake(f"{path.name!r} is over the limit of {limits.TABLE_FILE:,} cells. Use a smaller table.")
    rows = np.array(table, dtype=np.float64).reshape(-1, table.shape[-1])
    with np.errstate(all="ignore"):
        totals = rows.sum(axis=1, keepdims=True)
    rounding = max(float(np.finfo(table.dtype).eps) if table.dtype.kind == "f" else 0, 1e-5)
    rounded = (abs(totals - 1) > 1e-12) & (abs(totals - 1) <= rounding)
    if rounded.any():
        notes.append(f"{written.place}: rows of {path.name!r} miss 1 by rounding, and were normalised")
    return (rows / np.where(rounded, totals, 1)).tolist()
