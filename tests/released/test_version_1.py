"""What commit a7f75a7 wrote, and what was written against it. Nothing in version-1/ may be edited."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import draftaudit
from draftaudit.checks.base import Check
from draftaudit.cli import main
from draftaudit.run import saved, verdict
from draftaudit.run.resume import merge


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "project")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)


def run(**options):
    return draftaudit.run_suite("suite.yaml", backend="native", workers=1, **options)


def results(cases):
    """The figures and statuses that version 1 had."""
    checks = ("law", "keys", "contract", "acceptance", "drafts", "window", "probes")
    return [
        (
            *(case.name, case.verdict, case.as_expected, case.trials, case.request_rounds, case.marginals),
            pytest.approx(case.bias_bound),
            [case.checks[name].status for name in checks],
        )
        for case in cases
    ]


def finished():
    return draftaudit.read_report(Path("finished"))


def test_the_report_opens_whole():
    report = finished()
    assert (report.exit_code, [case.name for case in report.left_out]) == (0, ["plug-in-block"])
    assert [case.verdict for case in report.cases] == ["pass", "pass", "pass", "fail"]
    assert report.cases[-1].causes[0].change == "a window of 1"


@pytest.mark.slow
@pytest.mark.network
def test_the_suite_runs_with_its_pin_and_its_plug_in():
    report = run(trials=30_000)
    assert [(case.name, case.verdict) for case in report.cases] == [
        (case.name, case.verdict) for case in finished().cases
    ]
    assert report.ok and [case.name for case in report.left_out] == ["plug-in-block"]


def test_the_shards_merge_into_the_finished_run():
    assert main(["merge", "shard-1", "shard-2", "--out", "merged"]) == 0
    assert results(draftaudit.read_report(Path("merged")).cases) == results(finished().cases)


def test_the_shards_of_a_negative_control_keep_their_witness():
    assert main(["merge", "vllm-shards/shard-1", "vllm-shards/shard-2", "--out", "merged"]) == 0
    (case,) = draftaudit.read_report(Path("merged")).cases
    assert (case.name, case.trials, case.as_expected) == ("coin-block-rereads", 100_000, True)
    assert case.checks["keys"].witness.key == "tl.rand(seed, 38)"
    assert case.marginals[1][0] == pytest.approx(5 / 12, abs=0.005)


@pytest.mark.slow
@pytest.mark.network
def test_the_finished_run_is_not_counted_again():
    before, after = finished().cases, run(out="finished", resume=True).cases
    assert results(after) == results(before)
    assert [case.seconds for case in after] == [case.seconds for case in before]


@pytest.mark.slow
def test_the_half_finished_run_goes_on_from_its_counts():
    earlier = saved.load(saved.file_of(Path("half-finished"), "function"))[1]
    assert 0 < earlier.tally.trials < 2_000_000
    (case,), whole = run(cases=["function"], out="half-finished", resume=True).cases, finished().cases[0]
    assert (case.verdict, case.trials, case.seconds > earlier.seconds) == ("pass", 2_000_000, True)
    # Another processor may round a few of the four million rounds the other way.
    assert case.request_rounds == pytest.approx(whole.request_rounds, rel=1e-4)


@pytest.mark.slow
def test_the_program_runs():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "program.py"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_plug_in_leaves_out_a_parameter_that_came_after_it():
    Path("later.yaml").write_text(
        "include: [{file: suite.yaml, set: {frequency_penalty: 1, optional: true}}]"
    )
    report = draftaudit.run_suite("later.yaml", cases=["plug-in"], backend="native", workers=1)
    assert not report.cases and report.left_out[0].reason.endswith("has no frequency_penalty")


def test_counts_keep_their_verdict_when_a_check_is_added(monkeypatch):
    monkeypatch.setattr(verdict, "CHECKS", (*verdict.CHECKS, "later"))
    monkeypatch.setitem(sys.modules, "draftaudit.checks.later", SimpleNamespace(CHECK=Check()))
    merged = merge([Path("shard-1"), Path("shard-2")])
    assert results(merged.cases) == results(finished().cases)
    assert {case.checks["later"].status for case in merged.cases} == {"skipped"}
