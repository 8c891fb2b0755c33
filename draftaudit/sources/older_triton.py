"""Fetches an older Triton by pin, for an engine whose kernels use what the installed Triton has removed."""

import importlib.metadata
import sysconfig
from pathlib import Path

from packaging.version import Version

from draftaudit import storage
from draftaudit.sources.cache import unwritable
from draftaudit.sources.pinned_wheels import pinned_wheel

RELEASE = "triton==3.7.1"
_WHEELS = (
    "6744957e9fd610a29680ec2346057d0c86948ed3812468670719f391e94b44a5",
    "7e40869937a68206ec70d7f25bb7ec6433cb083f9135e1f36dbd318dc449a728",
    "58c0e131da05134a2a4788ccbcc0c1105cf0f54c8e98f19e34cd465396dc15eb",
    "2020153b08280415ec0da6607834e79166442147e78e144df06b508c75b186d2",
    "d4a0e1cd4c4a76370ed74a8432a53cea28716827d19e40ffc732233e35ceb3f6",
    "9497f2e696ee368862a181a90b2dcc03ca978cc4f602abd67c7d81022a6988e1",
    "cdbfc09d9ec58bc5e68321525653220de7515c199e7a8097a97c85e62b52cd0a",
    "fe4ea396a06171f1f1f58cbd39c70b09294398f7dd7c620939bab54ad6f934fa",
)
"""The SHA-256 of its wheels for Python 3.11 to 3.14, on x86-64 and then on AArch64."""
_REMOVED_IN = {b"tl.make_block_ptr(": Version("3.9")}


def is_needed_by(root: Path) -> bool:
    """Return whether a package in this folder calls something that the installed Triton has removed."""
    installed = Version(importlib.metadata.version("triton"))
    calls = [call for call, version in _REMOVED_IN.items() if installed >= version]
    files = (file for package in root.glob("*/__init__.py") for file in package.parent.rglob("*.py"))
    return any(call in file.read_bytes() for file in files for call in calls)


def folder() -> Path:
    """Return the folder to put first on `sys.path`. It is downloaded at its first use."""
    try:
        return storage.cached_folder("triton", f"{RELEASE}-{sysconfig.get_config_var('SOABI')}", _install)
    except OSError as error:
        raise unwritable(error) from None


def _install(folder: Path) -> None:
    with pinned_wheel(RELEASE, _WHEELS, folder.parent, for_this_python=True) as wheel:
        wheel.extractall(folder, [name for name in wheel.namelist() if "/cupti/" not in name])  # the profiler
    for program in folder.glob("**/bin/*"):
        program.chmod(0o755)
