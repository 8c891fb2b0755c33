"""Where draftaudit keeps files, and how it writes them."""

import os
import uuid
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent
# The wheel carries the data folders inside the package; a checkout has them beside it.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def cache_folder(name: str) -> Path:
    """A folder of the user's cache, which `DRAFTAUDIT_CACHE` can move. Runs may share it."""
    root = os.environ.get("DRAFTAUDIT_CACHE") or platformdirs.user_cache_path("draftaudit")
    folder = Path(root).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
