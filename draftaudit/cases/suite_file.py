"""Reads one suite file as it is written, before its names are resolved, and the files that it refers to."""

from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from draftaudit.cases import limits
from draftaudit.cases.fields import Integer, Number, Part, to_path
from draftaudit.cases.parsing.document import Entries, Place, Scalar, read_document
from draftaudit.cases.parsing.mistakes import Mistake, explained, shown, unknown
from draftaudit.cases.parts import Patch, VerifierSpec
from draftaudit.cases.schema import Case, ProposalKey, TargetKey, WindowKey
from draftaudit.storage import DATA

BUILTIN = "builtin:"
_CASE_KEYS = Case.model_fields


def builtin_file(name: str, folder: str) -> Path:
    """Return the file that `builtin:NAME` stands for: NAME.yaml in a data folder, or one in toys/."""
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
    """Return the file that a path or a `builtin:` name in a suite refers to."""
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
    """Return the rows in a .npy file. An array with more axes has one per token of the context."""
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


SECTIONS = {"verifier": "verifiers", "target": "targets", "proposal": "proposals", "window": "windows"}
"""Each role that a part has in a case, and the section that names such parts."""
PARTS: dict[str, Any] = {
    "verifier": VerifierSpec,
    "target": TargetKey,
    "proposal": ProposalKey,
    "window": WindowKey,
}


def _mapping(value: Any) -> Any:
    if not isinstance(value, Entries):
        raise Mistake(f"expected a mapping of `key: value`, but found {shown(value)}.")
    return value


def _case_keys(value: Any) -> Any:
    for key in _mapping(value):
        if key not in _CASE_KEYS:
            raise Mistake(unknown("key", key, _CASE_KEYS), key)
    return value


def _version(version: int) -> int:
    if version != 1:
        raise Mistake(f"this draftaudit reads version 1, not {version}. Write `version: 1`, or upgrade.")
    return version


def _suite_file(value: Any) -> Any:
    existing_file(value, "audits")
    return value


# These stay as they were written, so that each value keeps its place.
Named = Annotated[Any, AfterValidator(_mapping)]
CaseKeys = Annotated[Any, AfterValidator(_case_keys)]


class Include(Part):
    """Brings in another file's named parts and cases."""

    file: Annotated[Any, AfterValidator(_suite_file)]
    """A path relative to this file, or `builtin:NAME`."""
    verifier: Any = None
    """Run the included cases on this verifier instead of their own."""
    prefix: str = ""
    """Put before the name of each included case, so that a file can be included for several verifiers."""
    set: CaseKeys = {}
    """Case keys that replace those of each included case."""

    @property
    def path(self) -> Path:
        return existing_file(self.file, "audits")

    @property
    def place(self) -> Place:
        return self.file.place


def _includes(value: Any) -> Any:
    items = value if isinstance(value, list) else [value]
    return [{"file": item} if isinstance(item, str) else item for item in items]


class SuiteFile(Part):
    """A suite of cases for draftaudit."""

    version: Annotated[Integer, AfterValidator(_version)] = 1
    """The version of this format."""
    include: Annotated[tuple[Include, ...], BeforeValidator(_includes)] = ()
    """Files whose named parts and cases this one takes in."""
    alpha: Annotated[Number, Field(ge=1e-100, lt=1)] = 1e-4
    """The chance that a correct verifier fails anywhere in the run. That of an included file is ignored."""
    defaults: CaseKeys = {}
    """Case keys that hold for each case of this file that doesn't set them."""
    verifiers: Named = {}
    """Verifiers by name."""
    targets: Named = {}
    """Targets by name."""
    proposals: Named = {}
    """Proposals by name."""
    windows: Named = {}
    """Window policies by name."""
    cases: tuple[CaseKeys, ...] = ()
    """What to audit."""

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_sections(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            found = "nothing" if data is None else shown(data)
            raise Mistake(
                f"a suite is a mapping with `cases`, but this file holds {found}. Try `draftaudit init`."
            )
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


def read_part(role: str, written: Any, notes: list[str]) -> Part:
    """Validate a part, after reading the files that it refers to."""
    if role == "verifier" and isinstance(written, dict) and "patches" in written:
        written = {**written, "patches": _patches(written["patches"])}
    if role == "target" and isinstance(written, dict) and "file" in written:
        if "rows" in written:
            raise Mistake("a target takes `rows` or `file`, not both. Remove one.", "file")
        try:
            rows = read_table(written["file"], notes)
        except Mistake as mistake:
            raise Mistake(str(mistake), "file") from None
        written = {key: value for key, value in written.items() if key != "file"} | {"rows": rows}
    return _adapter(PARTS[role]).validate_python(written, context=notes)


def _patches(written: Any) -> list[Any]:
    patches: list[Any] = []
    for index, entry in enumerate(written if isinstance(written, list) else [written] if written else []):
        try:
            if isinstance(entry, Scalar):
                patches += read_patches(existing_file(entry, "kernels/patches"))
            else:
                patches.append(entry)
        except Mistake as mistake:
            raise Mistake(str(mistake), "patches", index) from None
    return patches


def read_patches(path: Path) -> tuple[Patch, ...]:
    """Return the patches that a YAML file lists."""
    document = read_document(path)
    with explained(document, Place(path, 1)):
        return _adapter(tuple[Patch, ...]).validate_python(document)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
