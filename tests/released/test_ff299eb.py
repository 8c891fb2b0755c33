"""What commit ff299eb wrote, and what was written against it. Nothing in ff299eb/ may be edited.

The folder that the files were written in is given in them as /project.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from draftaudit import read_report
from draftaudit.plan.options import RunOptions, Shard
from draftaudit.plan.suites import open_suite
from draftaudit.report.files import to_json
from draftaudit.run import saved
from draftaudit.run.audit import audit
from draftaudit.run.resume import merge
from draftaudit.verifiers.loading import validate


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("ff299eb"), tmp_path / "project"))


@pytest.fixture
def run(workers):
    def run(suite="suite.yaml", **options):
        return audit(open_suite(suite), RunOptions(backend="native", diagnose=False, **options), workers)

    return run


def results(cases):
    return [(case.name, case.verdict, case.failures, case.trials, case.marginals) for case in cases]


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_the_report_opens_whole_and_gains_its_omissions():
    report = read_report("finished")
    assert holds(json.loads(to_json(report)), json.loads(Path("finished/report.json").read_text()))
    assert (report.exit_code, report.cases[2].checks["rows"].rows.positions) == (1, 6)
    assert [one.cases for one in report.omissions if one.kind == "case"] == [("block",)]


def test_the_shards_merge_into_the_finished_run():
    merged = merge([Path("shard-1"), Path("shard-2")])
    assert results(merged.cases) == results(read_report("finished").cases[:2])


def test_the_pin_still_describes_a_verifier():
    Path("pinned.yaml").write_text("include: [{file: suite.yaml, verifier: flashinfer-0.7.7}]")
    (verifier,) = {case.verifier for case in open_suite("pinned.yaml").cases}
    validate(verifier)
    assert len(verifier.sha256) == 23


@pytest.mark.slow
def test_the_finished_run_with_its_recorded_rows_is_not_counted_again(run):
    before, after = read_report("finished").cases, run(out=Path("finished"), resume=True).cases
    assert results(after) == results(before)
    assert [case.seconds for case in after] == [case.seconds for case in before]


@pytest.mark.slow
def test_the_half_finished_run_goes_on_from_its_counts(run):
    earlier = saved.load(saved.file_of(Path("half-finished"), "sound"))[1]
    (case,) = run(cases=("sound",), out=Path("half-finished"), resume=True).cases
    assert 0 < earlier.tally.trials < case.trials == 200_000
    assert case.verdict == "pass" and case.seconds > earlier.seconds


@pytest.mark.slow
@pytest.mark.parametrize(("baseline", "out"), [("finished", "new"), ("known", "known")])
def test_a_baseline_without_codes_knows_its_failure_until_that_grows(run, baseline, out):
    options = {"cases": ("biased",), "baseline": Path(baseline), "out": Path(out)}
    assert run(**options).exit_code == 0
    Path("suite.yaml").write_text(Path("suite.yaml").read_text().replace("1.5 * p", "3 * p"))
    assert run(**options).exit_code == 1


@pytest.mark.slow
@pytest.mark.network
def test_the_counts_of_a_loop_that_had_if_it_boots_are_taken_up(run):
    (before,) = merge([Path("loop-shard")]).cases
    assert run("loop.yaml", out=Path("loop-shard"), shard=Shard(1, 1), resume=True).exit_code == 0
    (after,) = merge([Path("loop-shard")]).cases
    assert (after.verdict, after.trials, after.seconds) == ("pass", 256, before.seconds)


@pytest.mark.slow
def test_the_program_runs():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([".", *sys.path])}
    done = subprocess.run([sys.executable, "program.py"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
