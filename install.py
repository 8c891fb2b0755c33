"""Installs this checkout, with any extras that are named, into the Python that runs it.

pip alone takes torch's CUDA build, with gigabytes of libraries that an audit on a CPU never loads. So a
machine with no NVIDIA driver gets torch's CPU build first.
"""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

PIP = (sys.executable, "-m", "pip")


def install_cpu_torch() -> None:
    """Install torch for the CPU, from pip's own indexes or else, through uv, from PyTorch's."""
    listing = subprocess.run([*PIP, "index", "versions", "torch"], capture_output=True, text=True).stdout
    if newest := re.search(r"2\.[1-9]\d\.\d+\+cpu", listing):
        subprocess.run([*PIP, "install", "--quiet", f"torch=={newest[0]}"])
        return
    subprocess.run([*PIP, "install", "--quiet", "uv"])
    uv = (sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable)
    if subprocess.run([*uv, "--torch-backend=cpu", "torch<3"]).returncode:
        print("torch's CPU build can't be had here, so the CUDA build is installed.", file=sys.stderr)


if __name__ == "__main__":
    if not find_spec("torch") and not shutil.which("nvidia-smi"):
        install_cpu_torch()
    extras = f"[{','.join(sys.argv[1:])}]" if sys.argv[1:] else ""
    here = Path(__file__).resolve().parent
    sys.exit(subprocess.run([*PIP, "install", "--quiet", "--editable", f"{here}{extras}"]).returncode)
