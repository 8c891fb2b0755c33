"""Verdicts, exit codes, selection, and counts that don't depend on how a run is made."""

import json

import pytest

import draftaudit
from draftaudit.cases.load import load_suite
from draftaudit.checks.finding import Finding
from draftaudit.drivers.tally import Breach, Tally
from draftaudit.errors import InputError
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import plan_case
from draftaudit.registry import CHECKS
from draftaudit.run.audit import audit
from draftaudit.run.evidence import Evidence
from draftaudit.run.verdict import conclude
from tests.suites import counts, subject, suite

STATEFUL = subject("stateful")


@pytest.mark.parametrize(
    ("cases", "code"),
    [
        ([{}, {"proposal": "lying", "expect": {"fail": ["law", "drafts"]}}], 0),
        ([{"proposal": "lying"}], 1),
        ([{"expect": {"fail": ["law"]}}], 1),
        ([{"proposal": "lying", "expect": {"fail": ["law", "contract"]}}], 1),
        ([{"proposal": "lying"}, {"trials": 10}], 1),
        ([{}, {"trials": 10}], 3),
        ([{"verifier": subject("raises"), "expect": {"fail": ["law"]}}], 3),
        ([{"verifier": subject("stateful", ("no such text", ""))}], 3),
        ([{"method": "block"}], 3),
        ([{"method": "block", "optional": True}], 3),
        ([{}, {"method": "block", "optional": True}], 0),
    ],
)
def test_exit_codes(audited, cases, code):
    report = audited(suite(*cases, verifier=STATEFUL))
    assert (report.exit_code, report.ok) == (code, code == 0)


@pytest.mark.parametrize(
    ("edit", "unreached"),
    [
        (("time.sleep(3600)", "time.sleep(1)"), True),
        (("torch.arange(len(p))", "torch.arange(0, len(p))"), False),
        (("import time", "import time, sys"), False),
    ],
)
def test_a_patch_that_no_case_reaches_is_an_omission(audited, edit, unreached):
    report = audited(suite(verifier=subject("stateful", edit)))
    assert report.ok and any(one.kind == "verifier" for one in report.omissions) == unreached


@pytest.mark.parametrize(
    ("breach", "compared", "verdict"),
    [(None, True, "pass"), (None, False, "inconclusive"), (Breach(0, "it strayed"), True, "fail")],
)
def test_a_case_without_an_exact_law_is_judged_by_its_other_checks(breach, compared, verdict):
    cases = load_suite("builtin:battery")
    evidence = Evidence.none_yet(plan_case(cases.cases[0], cases, RunOptions(), "native"))
    evidence.tally = Tally(trials=10, breach=breach)
    evidence.findings = dict.fromkeys(set(CHECKS) - {"law", "contract"}, Finding(status="skipped"))
    if compared:
        evidence.findings["logprobs"] = Finding(status="pass")
    result = conclude(evidence)
    assert (result.verdict, result.bias_bound) == (verdict, None)


def test_a_bound_of_one_is_no_pass_whatever_the_tolerance(audited):
    (case,) = audited(suite(verifier=STATEFUL, trials=12, tolerance=1)).cases
    assert (case.bias_bound, case.verdict) == (1, "inconclusive")
    assert case.checks["law"].code == "law.too-few-trials"


def test_a_selected_case_repeats_exactly_and_another_seed_does_not(audited):
    text = suite({}, {}, verifier=STATEFUL)
    first, second = audited(text).cases
    assert counts(audited(text, cases=("case-1",)).cases) == counts([second])
    assert counts(audited(text, matching=("-1",)).cases) == counts([second])
    assert first.marginals != second.marginals != audited(text, seed=1).cases[1].marginals
    assert second.alpha == 1e-4 / 2


@pytest.mark.parametrize(
    ("options", "code"),
    [({"cases": ("case-O",)}, "input.unknown-case"), ({"matching": ("zebra",)}, "input.nothing-selected")],
)
def test_a_selection_of_nothing_is_refused(audited, options, code):
    with pytest.raises(InputError) as refusal:
        audited(suite(), **options)
    assert refusal.value.code == code


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing(audited, tmp_path):
    one = audited(suite({}, {"verifier": STATEFUL, "trials": "auto", "tolerance": 0.015}, trials=300_001))
    with Workers(3) as workers:
        three = audit(load_suite(tmp_path / "suite.yaml"), RunOptions(backend="native"), workers)
    assert counts(one.cases) == counts(three.cases)
    assert one.cases[0].trials == 300_001


@pytest.mark.slow
def test_a_kernel_that_raises_crashes_or_hangs_costs_only_its_case(tmp_path):
    path = tmp_path / "suite.yaml"
    path.write_text(
        suite(*({"verifier": subject(name)} for name in ("raises", "crashes", "hangs", "stateful")))
    )
    report = draftaudit.run_suite(path, workers=1, time_limit=8, backend="native", out=tmp_path / "out")
    raised, crashed, hung, sound = report.cases
    assert [case.verdict for case in report.cases] == ["error", "error", "error", "pass"]
    assert (raised.error_code, raised.error_facts["exception"]) == ("error.raised", "ValueError")
    assert raised.error.startswith("subjects.py:")
    assert 'in raises\n    raise ValueError("no such luck")' in raised.traceback
    assert "SIGSEGV" in crashed.error
    assert "--time-limit" in hung.error
    assert json.loads((tmp_path / "out/report.json").read_text())["cases"][3]["trials"] == sound.trials


@pytest.mark.slow
def test_without_a_compiler_nothing_runs_and_the_error_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    (path := tmp_path / "suite.yaml").write_text(suite())
    result = draftaudit.run_case(path, "case-0", backend="native", workers=1)
    assert (result.verdict, result.trials) == ("error", 0)
    assert "--backend interpreter" in result.error


@pytest.mark.parametrize(
    "arguments",
    [{"trials": 0}, {"trials": 1.5}, {"workers": 0}, {"backend": "tpu"}, {"resume": True}, {"seed": "x"}],
)
def test_the_api_refuses_a_bad_argument_by_name(arguments):
    with pytest.raises(draftaudit.InputError, match=next(iter(arguments))):
        draftaudit.run_suite("cases.yaml", **arguments)
