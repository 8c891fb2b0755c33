"""`validate`, `schema` and `init`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import validate

from draftaudit.cases.load import load_suite
from draftaudit.cli import main
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import open_suite, standard_suite
from draftaudit.run.audit import audit

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my kernels").mkdir()
    shutil.copy(ROOT / "examples/my_kernel.py", tmp_path / "my kernels")


@pytest.mark.parametrize(
    ("words", "barred"),
    [
        (["--help"], {"torch", "triton", "scipy", "requests", "numpy", "pydantic"}),
        (
            ["validate", "builtin:cases", "builtin:drafters"],
            {"torch", "triton", "scipy", "requests", "jinja2"},
        ),
    ],
)
def test_a_quick_command_imports_nothing_slow(words, barred):
    command = [sys.executable, "-X", "importtime", ROOT / "run_audit.py", *words]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in imported and not imported & barred


def test_validate_lists_the_cases_and_what_was_mended(capsys):
    Path("a.yaml").write_text("""
        defaults: {verifier: {adapter: vllm, package: vllm==0.32.0}, proposal: {kind: fixed, next: 0}}
        cases:
        - {name: "::a\\nb", target: {rows: [[0.33, 0.66]]}, window: 2, trials: 1e6, expect: {fail: law}}
    """)
    assert main(["validate", "a.yaml"]) == 0
    _, row, note, total = capsys.readouterr().out.splitlines()
    assert not row.startswith("::") and "vllm==0.32.0" in row and row.endswith("1,000,000  fail law")
    assert note.startswith("note: a.yaml:4") and total.startswith("a.yaml is valid: 1 case,")


def test_validate_refuses_in_one_line(capsys):
    Path("a.yaml").write_text("\ncses: []")
    assert main(["validate", "a.yaml"]) == 2
    assert capsys.readouterr() == ("", "error: a.yaml:2: cses: unknown key 'cses'. Did you mean 'cases'?\n")


@pytest.mark.slow
def test_the_starter_suite_fits_the_schema_and_runs_as_written(workers, capsys):
    assert main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    assert main(["init"]) == 0
    validate(yaml.safe_load(Path("draftaudit.yaml").read_text()), schema)
    suite = load_suite("draftaudit.yaml")
    own = tuple(case.name for case in suite.cases if not case.name.startswith("battery/"))
    assert len(suite.cases) == len(own) + len(load_suite("builtin:battery").cases)
    report = audit(
        suite,
        RunOptions(cases=own, backend="native", diagnose=False, baseline=Path("draftaudit-baseline.json")),
        workers,
    )
    assert report.ok and [case.verdict for case in report.cases] == ["pass", "pass", "fail"]


def test_init_aims_the_suite_and_the_workflow_at_a_kernel():
    assert (
        main(["init", "audit/a: b.yaml", "--verifier", "my kernels/my_kernel.py:verify", "--workflow"]) == 0
    )
    (verifier,) = {case.verifier for case in load_suite("audit/a: b.yaml").cases}
    assert (verifier.adapter, verifier.path) == ("function", Path("my kernels/my_kernel.py").resolve())
    assert os.getcwd() not in Path("audit/a: b.yaml").read_text()  # noqa: PTH109

    workflow = yaml.load(Path(".github/workflows/draftaudit.yml").read_text(), yaml.BaseLoader)
    assert not any(workflow["on"].values()) and {"push", "pull_request"} <= workflow["on"].keys()
    assert workflow["env"]["BASELINE"] == "audit/a: b-baseline.json"
    assert workflow["env"]["SUITE"] == "audit/a: b.yaml"


def test_a_name_stays_text_in_the_workflow():
    assert main(["init", "<baseline> ${{ x }}.yaml", "--workflow"]) == 0
    workflow = yaml.safe_load(Path(".github/workflows/draftaudit.yml").read_text())
    assert workflow["env"]["SUITE"] == "<baseline> ${{ '${{' }} x }}.yaml"


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize(
    ("release", "further"), [("vllm==0.32.0", "vllm-v1"), ("sglang==1.0.1", "sglang-dspark")]
)
def test_init_and_an_include_run_the_cases_of_check(release, further):
    assert main(["init", "--verifier", release]) == 0
    checked = standard_suite(release).cases
    included = [
        case.model_copy(update={"name": case.name.removeprefix("battery/")})
        for case in open_suite("draftaudit.yaml").cases
        if case.name.startswith("battery/")
    ]
    assert included == list(checked)
    names = {case.name for case in checked}
    assert {"standard-fixed", f"{further}/standard-fixed", f"{further.split('-')[0]}-engine/grammar"} <= names


@pytest.mark.parametrize("flags", [[], ["--probes"]])
def test_init_keeps_the_probes_or_says_that_it_did_not(flags, capsys):
    assert main(["init", *flags]) == 0
    probed = any(case.probes for case in load_suite("draftaudit.yaml").cases)
    assert probed == bool(flags) != ("has no probes" in capsys.readouterr().out)


def test_init_writes_no_workflow_where_github_would_not_read_it(monkeypatch, capsys):
    Path(".git").mkdir()
    monkeypatch.chdir("my kernels")
    assert main(["init", "--verifier", "my_kernel.py", "--workflow"]) == 2
    assert "root of the repository" in capsys.readouterr().err and not Path(".github").exists()


@pytest.mark.skipif(
    not (shutil.which("actionlint") or os.environ.get("CI")), reason="actionlint isn't installed"
)
def test_actionlint_takes_the_workflow():
    assert main(["init", "--verifier", "my kernels/my_kernel.py", "--workflow"]) == 0
    lint = subprocess.run(["actionlint", ".github/workflows/draftaudit.yml"], capture_output=True, text=True)
    assert lint.returncode == 0, lint.stdout


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["taken.yaml"], "is there already"),
        (["my kernels/new.py"], "A kernel goes after --verifier"),
        (["--verifier", "none.py"], "There is no file"),
        (["--verifier", str(ROOT / "examples/my_kernel.py"), "--workflow"], "root of the repository"),
        (["taken.yaml/a.yaml"], "Can't write"),
    ],
)
def test_init_refuses_and_writes_nothing(words, advice, capsys):
    Path("taken.yaml").write_text("mine")
    before = set(Path().rglob("*"))
    assert main(["init", *words]) == 2
    assert advice in capsys.readouterr().err
    assert set(Path().rglob("*")) == before and Path("taken.yaml").read_text() == "mine"
