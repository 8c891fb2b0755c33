import re

import pytest

from draftaudit.cli import main
from draftaudit.report.files import to_json
from draftaudit.report.model import LeftOut


@pytest.fixture
def compared(report, tmp_path, capsys):
    """Runs the command on two lists of cases. Returns its exit code, and its output with single spaces."""

    def run(old, new, **changes):
        for file, update in (("old.json", {"cases": old}), ("new.json", {"cases": new, **changes})):
            (tmp_path / file).write_text(to_json(report.model_copy(update=update)))
        code = main(["compare", str(tmp_path / "old.json"), str(tmp_path / "new.json")])
        return code, re.sub(" +", " ", capsys.readouterr().out)

    return run


def test_the_same_report_twice(compared, report):
    code, out = compared(report.cases, report.cases)
    assert code == 0 and "->" not in out
    assert out.endswith("6 cases: none is better or worse.\n")


def test_a_change_that_breaks_a_kernel_and_the_one_that_mends_it(compared, cases):
    sound, broken = cases["coin-standard"], cases["coin-block"]
    edited = broken.verifier.model_copy(update={"patched": {"vllm/v1/worker/gpu/sample/gumbel.py": "0" * 64}})
    broken = broken.model_copy(update={"name": sound.name, "verifier": edited})
    code, out = compared((sound,), (broken,))
    assert code == 1
    assert re.search(r"worse coin-standard pass -> fail 0.0077 -> 0.11 0.7506 -> 0.6848 \(-8.8%\)", out)
    assert "coin-standard: law pass -> fail: token 2 is 0 in 41.8%" in out
    assert re.findall("changed: (.*)", out) == ["vllm/v1/worker/gpu/sample/gumbel.py"]
    code, out = compared((broken,), (sound,))
    assert code == 0 and "better coin-standard fail -> pass" in out


def test_another_draw_of_the_same_kernel_is_within_noise(compared, cases):
    first = cases["coin-standard"]
    second = first.model_copy(update={"mean_accepted": cases["sound-control"].mean_accepted})
    code, out = compared((first,), (second,), seed=1)
    assert code == 0 and "within noise" in out and "seed: 0 -> 1" in out


@pytest.mark.parametrize(
    ("now", "words"), [("stale-patch", "doesn't occur"), ("too-few-trials", "200,000 -> 200")]
)
def test_losing_a_verdict_is_worse(compared, cases, now, words):
    code, out = compared(
        (cases["coin-standard"],), (cases[now].model_copy(update={"name": "coin-standard"}),)
    )
    assert code == 1 and words in out


def test_a_case_that_fails_one_more_check_is_worse(compared, cases):
    was = cases["coin-block"]
    now = was.model_copy(update={"checks": was.checks | {"contract": was.checks["law"]}})
    assert (compared((was,), (now,))[0], compared((now,), (was,))[0]) == (1, 0)


def test_cases_that_come_and_go(compared, cases):
    old, new = (cases["coin-standard"],), (cases["lying-drafter"],)
    code, out = compared(old, new)
    assert code == 3 and "share no case" in out and out.endswith("2 cases: 1 added, 1 gone.\n")
    assert compared(old, old + new)[0] == 0
    code, out = compared(old, (*old, cases["coin-block"]))
    assert code == 1 and "worse coin-block fail" in out
    code, out = compared(old, new, left_out=(LeftOut(name="coin-standard", mode="", reason=""),))
    assert code == 1 and "worse coin-standard now left out" in out
