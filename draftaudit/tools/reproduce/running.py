"""Runs a script as its reader will, in a process where draftaudit can't be imported."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from draftaudit import storage
from draftaudit.tools.reproduce import NoReproducer

# The script takes each stand-in out of its table as it is used, so those that are left can go.
_RUNNER = """
import contextlib, json, sys
script, engine, left, backend = sys.argv[1:]
if backend:
    from draftaudit.backends import open_backend
else:
    sys.modules["draftaudit"] = None
sys.path.insert(0, engine)
names = {"__name__": "__main__"}
try:
    with open_backend(backend).running() if backend else contextlib.nullcontext():
        exec(compile(open(script, encoding="utf-8").read(), script, "exec"), names)
finally:
    given = getattr(names.get("OnDemand"), "given", None) or {}
    with open(left, "w") as file:
        json.dump([(module, name) for module in given for name in given[module]], file)
"""


class ScriptRun(NamedTuple):
    """Holds the exit code and output of one run of a reproducer script."""

    code: int
    output: str
    problem: str
    """The last line that it wrote to stderr."""
    unused: set[tuple[str, str]]
    """The stand-ins that it didn't need, by module and name."""

    @property
    def finished(self) -> bool:
        return self.code in (0, 1) and "observed:" in self.output

    @property
    def shows(self) -> bool:
        return self.finished and self.code == 1

    @property
    def missing(self) -> str | None:
        """The module that it couldn't import."""
        if found := re.match(r"ImportError: cannot import name '(\w+)' from '([\w.]+)'", self.problem):
            return f"{found[2]}.{found[1]}"
        found = re.match(r"ModuleNotFoundError: No module named '([\w.]+)'", self.problem)
        return found[1] if found else None


def run_script(
    text: str, files: Mapping[str, bytes], folder: Path, seconds: float, compiled: bool
) -> ScriptRun:
    """Run the script `text` in `folder`, beside the engine's `files`.

    If it is `compiled`, draftaudit is there after all, for its native backend to run the kernels.
    """
    script, engine, left = folder / "script.py", folder / "engine", folder / "left.json"
    for path, content in files.items():
        storage.write_atomically(engine / path, content)
    script.write_text(text, encoding="utf-8")
    left.write_text("[]")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    environment |= {"TRITON_INTERPRET": "0", "CUDA_VISIBLE_DEVICES": ""} if compiled else {}
    try:
        done = subprocess.run(
            [sys.executable, "-B", "-P", "-c", _RUNNER, script, engine, left, "native" if compiled else ""],
            env={"OMP_NUM_THREADS": "1"} | environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise NoReproducer(f"the script took over {seconds:g} seconds. Give a longer --time-limit") from None
    problem = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
    return ScriptRun(
        done.returncode, done.stdout.strip(), problem, set(map(tuple, json.loads(left.read_text())))
    )
