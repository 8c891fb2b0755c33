"""Measures the peak memory of each process of an audit, at some number of trials and at ten times as many.

python benchmarks/memory.py [--case NAME] [--trials N]
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def peaks(suite: str, case: str, trials: int) -> tuple[float, float]:
    """Return the peak resident megabytes of the main process, and of its largest worker."""
    seen: dict[int, float] = {}
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, ROOT / "run_audit.py", suite, "--case", case, "--trials", str(trials)]
        with subprocess.Popen(
            [*command, "--out", out, "--backend", "native"], stdout=subprocess.DEVNULL
        ) as run:
            while run.poll() is None:
                with suppress(OSError):
                    lists = Path(f"/proc/{run.pid}/task").glob("*/children")
                    for pid in [run.pid, *(int(pid) for file in lists for pid in file.read_text().split())]:
                        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                            seen[pid] = int(peak[1]) / 1000
                time.sleep(0.02)
    if run.returncode:
        raise SystemExit(f"the audit exited with code {run.returncode}")
    return seen.pop(run.pid), max(seen.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--suite", default=str(ROOT / "cases.yaml"))
    parser.add_argument("--case", default="sampled-ragged")
    parser.add_argument("--trials", type=float, default=2e6)
    arguments = parser.parse_args()
    trials = int(arguments.trials)
    peaks(arguments.suite, arguments.case, trials)  # compiles the kernels
    few, many = (peaks(arguments.suite, arguments.case, count) for count in (trials, 10 * trials))
    print(f"{'peak MB':10}{trials:>14,}{10 * trials:>14,}{'ratio':>8}")
    for label, small, large in zip(("main", "worker"), few, many, strict=True):
        print(f"{label:10}{small:14,.0f}{large:14,.0f}{large / small:8.2f}")


if __name__ == "__main__":
    main()
