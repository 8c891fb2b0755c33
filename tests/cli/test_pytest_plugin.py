"""The plugin, in a user's own pytest session."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from draftaudit.report.files import write_reports

pytestmark = [pytest.mark.slow]

ROOT = Path(__file__).parents[2]
PARTS = f"""
include: builtin:toys/markov
verifiers:
  mine: {{adapter: function, path: '{ROOT}/examples/my_kernel.py'}}
  absent: {{adapter: function, path: absent.py}}
defaults: {{verifier: mine, target: coin, proposal: always-zero, window: 2, length: 2}}
"""
LIAR = "proposal: {kind: sampled, rows: [[0.5, 0.5]], draw_from: [[0.9, 0.1]]}"


@pytest.fixture
def session(tmp_path):
    """Runs pytest on some files. Returns its output, and each test's outcome."""

    def run(files, *words):
        for name, content in ({"pytest.ini": ""} | files).items():
            (tmp_path / name).write_text(content)
        environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "draftaudit.pytest_plugin",
            "--junitxml=out.xml",
            *words,
        ]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        outcomes = {
            test.get("name"): next((tag.tag for tag in test if tag.tag != "properties"), "passed")
            for test in ElementTree.parse(tmp_path / "out.xml").iter("testcase")
        }
        return done.stdout, outcomes

    return run


def test_only_a_case_that_is_as_expected_passes(session):
    files = {
        "draftaudit.yaml": f"""{PARTS}
cases:
  - {{name: sound}}
  - {{name: caught, {LIAR}, expect: {{fail: law}}}}
  - {{name: biased, {LIAR}}}
  - {{name: missed, expect: {{fail: law}}}}
  - {{name: unsure, tolerance: 1e-4}}
  - {{name: broken, verifier: absent, expect: {{fail: law}}}}
  - {{name: unsupported, method: block}}
  - {{name: left out, method: block, optional: true}}
""",
        "draftaudit-2.yml": f"{PARTS}cases: [{{name: all left out, method: block, optional: true}}]",
        "other.yaml": "cases: not a suite",
        "test_last.py": """
import sys
from pathlib import Path

def test_one_worker_served_them_all_and_it_alone_has_torch():
    children = " ".join(path.read_text() for path in Path("/proc/self/task").glob("*/children")).split()
    assert len(children) == 1 and "torch" not in sys.modules
""",
    }
    out, outcomes = session(files, "--draftaudit-trials=2e4", "--draftaudit-workers=1", "--draftaudit-seed=7")
    assert outcomes == {
        **dict.fromkeys(
            ["sound", "caught", "test_one_worker_served_them_all_and_it_alone_has_torch"], "passed"
        ),
        **dict.fromkeys(["biased", "missed", "unsure", "broken", "unsupported", "all left out"], "failure"),
        "left out": "skipped",
    }, out
    assert "--case biased --seed 7 --trials 20000" in out


def test_a_known_failure_is_an_expected_one_and_a_new_one_stops_the_session(session, audited, tmp_path):
    cases = f"{PARTS}cases:\n  - {{name: known, {LIAR}}}\n"
    write_reports(audited(cases, trials=20_000), tmp_path / "before")
    files = {"draftaudit.yaml": f"{cases}  - {{name: new, {LIAR}}}\n  - {{name: never}}"}
    flags = ("trials=2e4", "workers=1", "baseline=before", "fail-fast")
    out, outcomes = session(files, *(f"--draftaudit-{flag}" for flag in flags))
    assert outcomes == {"known": "skipped", "new": "failure"} and "1 xfailed" in out


def test_a_number_of_trials_skips_the_engines_loop_as_it_does_for_check(session, tmp_path):
    for name in ("v1/worker/gpu/spec_decode/rejection_sampler.py", "v1/engine/llm_engine.py"):
        (tmp_path / "fork/vllm" / name).parent.mkdir(parents=True)
        (tmp_path / "fork/vllm" / name).touch()
    files = {"draftaudit.yaml": "include: [{file: builtin:battery, verifier: {adapter: vllm, path: fork}}]"}
    _, outcomes = session(files, "--draftaudit-trials=1e6", "-k", "vllm-engine/grammar")
    assert set(outcomes.values()) == {"skipped"}


def test_a_session_without_suites_imports_nothing_heavy(session):
    test = (
        "import sys\ndef test_light(): assert not {'torch', 'numpy', 'pydantic', 'yaml'} & set(sys.modules)"
    )
    assert session({"test_a.py": test})[1] == {"test_light": "passed"}


def test_a_bad_suite_is_an_error_with_its_place_and_no_traceback(session):
    out, outcomes = session({"mine.yml": f"{PARTS}cases: [{{name: a, trails: 3}}]"}, "mine.yml")
    assert list(outcomes.values()) == ["error"]
    assert "mine.yml:7: cases[0].trails: unknown key" in out and "load.py" not in out
