"""Times `check` on this checkout and on an earlier commit, in one run, and prints the ratios.

python benchmarks/check_time.py DIR [--parts earlier whole quick cold] [-k SUBSTRING]

Each warm part runs twice, and the second run counts, unless --warm says that the cache is warm already.
`cold` is --quick with nothing in the cache but the downloads. Times are CPU seconds of all the processes.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from draftaudit.storage import DATA, cache_folder

EARLIER, SOURCE = "ff299eb", "vllm==0.35.0"
RATIOS = (("whole", "earlier", 0.75), ("quick", "earlier", 0.125), ("cold", "quick", 3))
"""Each has its target, which it shouldn't exceed."""


def cpu_seconds(checkout: Path, cache: Path, out: Path, *flags: str) -> float:
    """Run `check` from a checkout. An engine's processes are never waited for, so all of them are sampled."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "DRAFTAUDIT_CACHE": str(cache)}
    command = [sys.executable, "-m", "draftaudit", "check", SOURCE, "--out", str(out), *flags]
    spent = {}
    with out.with_suffix(".log").open("w") as log:
        run = psutil.Popen(command, cwd=checkout, env=environment, stdout=log, stderr=log)
        while run.poll() is None:
            with suppress(psutil.Error):
                for process in (run, *run.children(recursive=True)):
                    spent[process.pid] = sum(process.cpu_times()[:2])
            time.sleep(0.1)
    if run.returncode > 1:  # this release has faults, so 1 is expected
        print(f"{' '.join(command)} exited with {run.returncode}. See {log.name}.", file=sys.stderr)
    return sum(spent.values())


def exported(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=DATA, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, metavar="DIR")
    names = ("earlier", "whole", "quick", "cold")
    parser.add_argument("--parts", nargs="+", choices=names, default=names)
    parser.add_argument("-k", action="append", default=[], help="time only the cases whose name has this")
    parser.add_argument("--workers", default="2")
    parser.add_argument("--warm", action="store_true", help="leave out the runs that fill the cache")
    arguments = parser.parse_args()
    out, cache = arguments.out.absolute(), cache_folder("engines").parent
    out.mkdir(parents=True, exist_ok=True)
    flags = ["--workers", arguments.workers, *(f"-k={part}" for part in arguments.k)]
    seconds = {}
    for part in arguments.parts:
        checkout = exported(EARLIER, out / EARLIER) if part == "earlier" else DATA
        own = [*flags, "--quick"] if part in ("quick", "cold") else flags
        if part == "cold":
            with tempfile.TemporaryDirectory(dir=out) as empty:
                for download in (cache / "engines").glob(f"{SOURCE.replace('==', '-')}*"):
                    copy = shutil.copytree if download.is_dir() else shutil.copy
                    (Path(empty) / "engines").mkdir(exist_ok=True)
                    copy(download, Path(empty) / "engines" / download.name)
                seconds[part] = cpu_seconds(checkout, Path(empty), out / part, *own)
        else:
            for _ in range(1 if arguments.warm else 2):
                seconds[part] = cpu_seconds(checkout, cache, out / part, *own)
        print(f"{part:8}{seconds[part]:8.0f} CPU seconds", flush=True)
    for part, base, target in RATIOS:
        if part in seconds and base in seconds:
            print(f"{part} / {base} = {seconds[part] / seconds[base]:.3f}, and the target is {target:g}")


if __name__ == "__main__":
    main()
