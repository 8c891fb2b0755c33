"""Hashes a case, so that saved counts are added only to counts of the same case."""

import hashlib
import json
from pathlib import Path
from typing import Any

from draftaudit.cases.schema import Case
from draftaudit.drivers.variants import changed


def fingerprint(case: Case) -> str:
    """Return a hash of all that decides a case's counts. The verifier's source has hashes of its own.

    Defaults are left out, so that a new key in a later release doesn't change the hash.
    """
    unrelated: dict[str, Any] = {
        "expect": True,
        "optional": True,
        "calls": True,
        "studies": True,
        "quick": True,
        "adapt": True,
        "verifier": {"path", "plugin", "sha256"},
    }
    content = case.model_dump(exclude=unrelated, exclude_defaults=True)
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=_content).encode()).hexdigest()


def former_fingerprint(case: Case) -> str:
    """Return the hash that 0.1.0 saved for a case in an engine's loop, which had the option `if_it_boots`."""
    options = case.verifier.options | {"if_it_boots": True}
    return fingerprint(changed(case, verifier=case.verifier.model_copy(update={"options": options})))


def _content(value: object) -> object:
    """Return what JSON should hold for `value`. A file or a folder counts by its content, not its place."""
    if not isinstance(value, Path):
        return repr(value)
    digests = {}
    for file in sorted(value.glob("*")) if value.is_dir() else [value]:
        if file.is_file():
            with file.open("rb") as content:
                digests[str(file.relative_to(value))] = hashlib.file_digest(content, "sha256").hexdigest()
    return digests
