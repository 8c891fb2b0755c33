"""`check`, and the advice for a command line that was meant for it."""

import re
import shutil
from pathlib import Path

import pytest

from draftaudit.cli import main
from draftaudit.report.files import read_report
from draftaudit.storage import DATA

QUICK = ["--workers", "1", "--backend", "native", "--no-diagnosis", "--trials", "30000"]
FETCHES = [pytest.mark.slow, pytest.mark.network]


@pytest.fixture(autouse=True)
def beside_a_kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "examples/plain_python.py", "mine.py")
    Path("suite.yaml").touch()


@pytest.mark.slow
@pytest.mark.network
def test_the_answer_comes_first_and_names_the_known_fault_with_its_fix(capsys):
    cases = ["--case", "standard-fixed", "--case", "block-fixed", "--case", "block-sampled"]
    assert main(["check", "vllm==0.32.0", *cases, *QUICK]) == 1
    said, lead = capsys.readouterr().out, "vllm 0.32.0 is NOT lossless with block verification."
    advice = "To avoid it, upgrade to 0.33.0, or set rejection_sample_method to standard."
    assert f"{lead} {advice} No fault shows in standard verification." in said
    assert said.count("V2 model runner, with block verification: 2 cases failed") == said.count("Repeat") == 1
    assert "Not run: the scheduler" in said and "Edge inputs weren't tried" in said and "PASS" not in said
    assert [case.verdict for case in read_report(Path("reports/latest")).cases] == ["fail", "pass", "fail"]
    assert all(lead in Path("reports/latest", name).read_text() for name in ("summary.md", "report.html"))


@pytest.mark.slow
@pytest.mark.network
def test_a_method_is_not_acquitted_of_a_fault_that_no_case_put_to_it(capsys):
    cases = ["--case", "standard-fixed-top-p-keeps-all", "--case", "block-fixed"]
    assert main(["check", "vllm==0.35.0", *cases, *QUICK[:4]]) == 1
    assert "No fault shows in 1 other case." in capsys.readouterr().out
    report = read_report(Path("reports/latest"))
    rerun = next(case for case in report.cases if case.failures).causes[-1]
    assert (rerun.change, rerun.law, report.faults[0].without_speculation) == (
        "speculation off",
        "fail",
        True,
    )


@pytest.mark.slow
def test_what_a_function_lacks_is_listed_and_so_are_probes_that_did_not_run(capsys):
    assert main(["check", "mine.py:verify", "--probes", "-k", "fixed-greedy", "--verbose", *QUICK]) == 0
    said = capsys.readouterr().out
    assert re.search("Left out, 2 cases: .*mine.py:verify takes no `method`", said) and "No probe ran" in said
    assert "PASS standard-fixed-greedy" in said


@pytest.mark.slow
def test_a_failed_probe_is_never_called_lossless(capsys):
    Path("mine.py").write_text(Path("mine.py").read_text().replace("* q < p", "* q <= p"))
    assert main(["check", "mine.py", "--probes", "--case", "standard-fixed", *QUICK]) == 1
    said = capsys.readouterr().out
    assert "has a fault" in said and "probe forced-draws" in said and "lossless" not in said


@pytest.mark.slow
def test_an_error_that_every_case_has_is_shown_once(capsys):
    Path("mine.py").write_text("def verify(target_probs, drafts): ...\n")
    assert main(["check", "mine.py", "-k", "penalties", *QUICK]) == 3
    said = capsys.readouterr().out
    assert re.search(r"and \d\d other cases: could not run", said) and said.count("Repeat it") == 1


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("check mine.py:verfy", "Did you mean 'verify'?"),
        ("check suite.yaml", "is a suite, not a verifier"),
        ("check mine.py:verify --adapter vllm", "Leave out --adapter"),
        ("check mine.py --trails 10", "Did you mean --trials?"),
        ("check mine.py --request {}", "Give its launch line with --serve"),
        ("check mine.py --serve vllm", "launch lines of vLLM and SGLang"),
        pytest.param(
            "check vllm==0.35.0 --serve vllm --request temperature", "isn't a JSON object", marks=FETCHES
        ),
        pytest.param("check vllm==0.35.0 --serve ls", "doesn't start the engine's server", marks=FETCHES),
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
