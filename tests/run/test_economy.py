"""A case stops when pairing has settled it, studies aren't repeated, and neither lets a fault through."""

import shutil
from pathlib import Path

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.errors import InputError
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import select_cases
from draftaudit.report.answers import answer
from draftaudit.report.files import write_reports
from tests.suites import SUBJECTS, subject, suite

LENIENT = "u[:, :-1] * q_draft < p_draft", "u[:, :-1] * q_draft < 1.2 * p_draft"
OVERWRITES = (
    "    return tokens, accepted + 1",
    "    drafts.add_(0 if len(p) > 61 else 1)\n    return tokens, accepted + 1",
)
BY_PAIRING = {"trials": "auto", "tolerance": 0.03, "paired_tolerance": 0.02}


@pytest.mark.slow
def test_pairing_stops_only_a_case_that_it_vouches_for(audited):
    sound, unpaired, biased = audited(
        suite({}, {"paired": False}, {"verifier": subject("keyed", LENIENT)}, **BY_PAIRING)
    ).cases
    assert (sound.verdict, unpaired.verdict, biased.verdict) == ("pass", "pass", "fail")
    assert sound.trials < 2000 and sound.paired_bound <= 0.02 < 0.03 < sound.bias_bound
    assert unpaired.bias_bound <= 0.03


def test_a_tolerance_from_the_command_line_is_counted_out():
    for flags in ({"tolerance": 0.1}, {"full": True}):
        cases = select_cases(load_suite("builtin:battery"), RunOptions(**flags))
        assert {case.paired_tolerance for case in cases} == {None}


@pytest.mark.slow
def test_a_case_is_studied_if_its_path_is_new_or_has_failed_a_study(audited):
    faulty = {"verifier": subject("keyed", OVERWRITES)}
    cases = {}, {}, {"window": {"kind": "varying", "max": 2}}, {"studies": "always"}, faulty, faulty
    results = audited(suite(*cases, studies="new-paths", trials=2000, tolerance=0.3, paired=False)).cases
    assert [case.checks["keys"].status for case in results[:4]] == ["pass", "skipped", "pass", "pass"]
    assert [case.checks["contract"].code for case in results[4:]] == ["contract.changed-input"] * 2


@pytest.mark.slow
def test_a_case_that_adapts_loses_only_what_the_verifier_lacks(audited):
    keys = {"method": "block", "logprobs": "raw", "bad_words": [[[1, 2]], []], "optional": True}
    report = audited(suite(keys | {"adapt": True}, keys, trials=2000, tolerance=0.4))
    (adapted,), (left_out,) = report.cases, report.left_out
    assert (adapted.verdict, left_out.name, len(adapted.omissions)) == ("pass", "case-1", 2)
    assert set(adapted.conditions) == {"standard verification", "sampled drafts", "bad_words"}


def test_quick_takes_cases_of_the_battery_as_they_are_and_needs_some():
    battery = load_suite("builtin:battery")
    quick = select_cases(battery, RunOptions(quick=True))
    assert len(quick) < len(battery.cases) / 3 and all(case in battery.cases for case in quick)
    with pytest.raises(InputError) as refusal:
        select_cases(load_suite("builtin:cases"), RunOptions(quick=True))
    assert refusal.value.code == "input.nothing-selected"


@pytest.mark.slow
def test_the_cases_that_reach_a_changed_line_run_first(audited, tmp_path):
    mine = Path(shutil.copy(SUBJECTS, tmp_path))
    cases = ({"name": name, "verifier": subject(name, path=mine)} for name in ("keyed", "stateful"))
    text = suite(*cases, trials=2000, tolerance=0.3, quick=True)
    write_reports(audited(text, out=tmp_path / "old"), tmp_path / "old")
    mine.write_text("# All lines move.\n" + mine.read_text().replace("torch.rand(", "1 - torch.rand("))
    report = audited(text, baseline=tmp_path / "old", quick=True)
    assert [case.name for case in report.cases] == ["stateful", "keyed"]
    assert "quick check" in answer(report).verdict
