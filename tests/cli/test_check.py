"""`check`, and the advice for a command line that was meant for it."""

import shutil
from pathlib import Path

import pytest

from draftaudit.cli import main
from draftaudit.report.files import read_report
from draftaudit.storage import DATA

QUICK = ["--workers", "1", "--backend", "native", "--no-diagnosis", "--trials", "30000"]


@pytest.fixture(autouse=True)
def beside_a_kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "examples/plain_python.py", "mine.py")
    Path("suite.yaml").touch()


def test_a_release_gets_an_answer_for_each_mode(capsys):
    assert main(["check", "vllm==0.32.0", "--case", "standard-fixed", "--case", "block-fixed", *QUICK]) == 1
    said = capsys.readouterr().out
    assert "block verification, fixed drafts: BIASED by key reuse" in said
    assert "standard verification, fixed drafts: no fault found in 1 case; bias at most" in said
    assert "not run: the scheduler" in said and "Probes weren't run" in said
    assert [case.verdict for case in read_report(Path("reports/latest")).cases] == ["pass", "fail"]


def test_what_a_function_lacks_is_listed_and_so_are_probes_that_did_not_run(capsys):
    assert main(["check", "mine.py:verify", "--probes", "-k", "fixed-greedy", *QUICK]) == 0
    said = capsys.readouterr().out
    assert "left out, 1 case: mine.py:verify takes no `method`" in said and "No probe ran" in said


def test_a_failed_probe_is_never_called_lossless(capsys):
    Path("mine.py").write_text(Path("mine.py").read_text().replace("* q < p", "* q <= p"))
    assert main(["check", "mine.py", "--probes", "--case", "standard-fixed", *QUICK]) == 1
    said = capsys.readouterr().out
    assert "FAILS a probe" in said and "lossless" not in said


def test_an_error_that_every_case_has_is_shown_once(capsys):
    Path("mine.py").write_text("def verify(target_probs, drafts): ...\n")
    assert main(["check", "mine.py", "-k", "penalties", *QUICK]) == 3
    errors = [line for line in capsys.readouterr().out.splitlines() if line.startswith("ERROR")]
    assert len(errors) >= 5 and all("the same error as" in line for line in errors[1:])


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("check mine.py:verfy", "Did you mean 'verify'?"),
        ("check suite.yaml", "is a suite, not a verifier"),
        ("check mine.py:verify --adapter vllm", "Leave out --adapter"),
        ("check mine.py --trails 10", "Did you mean --trials?"),
        ("chek mine.py:verify", "Did you mean check?"),
        ("mine.py:verify", "Put the command `check` before it"),
        ("vllm==0.32.0", "Put the command `check` before it"),
    ],
)
def test_a_slip_gets_its_fix_and_runs_nothing(words, advice, capsys):
    try:
        code = main(words.split())
    except SystemExit as ending:
        code = ending.code
    assert code == 2 and advice in capsys.readouterr().err
    assert not Path("reports").exists()
