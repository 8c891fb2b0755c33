"""On a real Ray cluster, on loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from draftaudit.report.files import read_report
from tests.suites import SUBJECTS, counts, subject, suite

pytestmark = [pytest.mark.slow]

HEAD = """
import sys, ray
small = {"num_cpus": 2, "include_dashboard": False, "object_store_memory": 2**27}
head = ray.init("local", _temp_dir=sys.argv[1], **small)
print(head.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
# In a Ray worker: delete the source, which the others must then do without, and die in the third call.
SABOTAGE = """
    if "ray" in __import__("sys").modules and os.path.exists({source!r}):
        stateful.calls = getattr(stateful, "calls", 0) + 1
        if stateful.calls == 3:
            __import__("pathlib").Path({source!r}).rename({source!r} + ".gone")
            os.kill(os.getpid(), signal.SIGKILL)
"""
LOOPBACK = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@pytest.fixture
def address():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", HEAD, folder], env=LOOPBACK, text=True, **pipes) as head:
            yield head.stdout.readline().strip()
            head.stdin.close()


def test_ray_counts_equal_a_local_run_though_a_worker_is_killed(audited, address, tmp_path):
    assert address.startswith("127.0.0.1:")
    source = Path(shutil.copy(SUBJECTS, tmp_path))
    line = "def stateful(target_probs, draft_tokens, draft_probs, depths):"
    sabotaged = subject("stateful", (line, line + SABOTAGE.format(source=str(source))), path=source)
    local = audited(suite({"verifier": sabotaged}, {}, trials=300_000))

    command = [
        sys.executable,
        "-m",
        "draftaudit",
        "suite.yaml",
        "--ray",
        address,
        "--workers",
        "1",
        "--out",
        ".",
    ]
    run = subprocess.run(command, cwd=tmp_path, env=LOOPBACK, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert not source.exists()
    remote = read_report(tmp_path)
    assert [case | {"suite_file": ""} for case in counts(remote.cases)] == [
        case | {"suite_file": ""} for case in counts(local.cases)
    ]
