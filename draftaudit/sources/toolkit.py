"""Fetches NVIDIA's CUDA compiler and headers by pin from the user's package index on first use."""

import hashlib
import platform
import tempfile
from pathlib import Path

from draftaudit import storage
from draftaudit.errors import BackendError
from draftaudit.sources.cache import unwritable
from draftaudit.sources.pinned_wheels import pinned_wheel

WHEELS = {
    "nvidia-cuda-cccl==13.0.85": "e0da7ad981f3a8aff08241b5bfc1af868742a63e2762f53a5171c492ef242649",
    "nvidia-cuda-crt==13.0.88": "2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4",
    "nvidia-cuda-nvcc==13.0.88": "56fe502eb77625a12f25172caa3cdddb4e4c8ba2c8c17dba44b164761b380f03",
    "nvidia-cuda-runtime==13.0.96": "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
    "nvidia-curand==10.4.0.35": "1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc",
    "nvidia-nvvm==13.0.88": "c5f41ffeb6466944a026dfa5317d7d85355c119bbec279205d22f1869d1054e0",
}
"""The SHA-256 of each release's wheel for Linux on x86-64."""
_TOP = "nvidia/cu13/"


class PinnedToolkit:
    def __init__(self) -> None:
        self.identity = hashlib.sha256(repr(WHEELS).encode()).hexdigest()[:16]

    def root(self) -> Path:
        try:
            return storage.cached_folder("cuda", self.identity, _install)
        except OSError as error:
            raise unwritable(error) from None


def _install(folder: Path) -> None:
    """Download each wheel, check it against its pin, and unpack them all into `folder`."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise BackendError(
            f"CUDA C++ can be audited only on Linux on x86-64, and this is {platform.platform()}."
        )
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        for release, pinned in WHEELS.items():
            with pinned_wheel(release, [pinned], Path(staging)) as wheel:
                wheel.extractall(staging, [name for name in wheel.namelist() if _is_needed(name)])
        for program in Path(staging, _TOP).glob("**/bin/*"):
            program.chmod(0o755)
        Path(staging, _TOP).rename(folder)


def _is_needed(member: str) -> bool:
    """Return whether to extract this file. Libraries are skipped, because we never link them."""
    return member.startswith(_TOP) and not member.startswith((f"{_TOP}lib/", f"{_TOP}bin/nvlink"))
