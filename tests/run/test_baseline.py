"""`--baseline` and `--fail-fast`."""

import json
from xml.etree import ElementTree

import pytest

from draftaudit.checks.finding import Finding
from draftaudit.cli import main
from draftaudit.errors import InputError
from draftaudit.faults.baseline import KnownFailures
from draftaudit.plan.options import Shard
from draftaudit.report import github
from draftaudit.report.files import read_report, write_reports
from draftaudit.run.folder import claimed
from tests.suites import subject, suite

SOUND = {"verifier": subject("stateful")}
BIASED = {"verifier": subject("stateful", ("* q_draft < p_draft", "* q_draft < 2 * p_draft"))}
BREACH = ("    return tokens, accepted + 1", "    tokens[0] = 9\n    return tokens, accepted + 1")
BREACHING = {"verifier": subject("stateful", BREACH)}
LEFT_OUT = SOUND | {"method": "block", "optional": True}


@pytest.fixture
def against(audited, tmp_path):
    def run(before, after):
        write_reports(audited(suite(*before)), tmp_path / "before")
        return audited(suite(*after), baseline=tmp_path / "before/report.json")

    return run


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ([BIASED, SOUND, LEFT_OUT], [BIASED, SOUND, LEFT_OUT], 0),
        ([BIASED], [SOUND], 0),
        ([BIASED, SOUND], [SOUND, BIASED], 1),
        ([BIASED], [BIASED | {"proposal": "lying"}], 1),
        ([SOUND, SOUND], [SOUND, LEFT_OUT], 3),
        ([SOUND | {"trials": 10}], [SOUND | {"trials": 10}], 3),
        ([BIASED], [{"verifier": subject("raises")}], 3),
        ([BREACHING], [BREACHING], 0),
    ],
)
def test_exit_codes(against, before, after, code):
    report = against(before, after)
    assert (report.exit_code, report.ok) == (code, code == 0)
    assert after != [BREACHING] or report.cases[0].checks["law"].status == "inconclusive"


@pytest.mark.parametrize(
    ("second", "known", "contradicted"),
    [("pass", True, False), ("fail", False, True), ("inconclusive", False, False)],
)
def test_each_probe_is_known_or_new_by_itself(audited, tmp_path, second, known, contradicted):
    (case,) = (report := audited(suite(SOUND))).cases

    def probed(status):
        probes = {"zero-q": Finding(status="fail"), "replay": Finding(status=status)}
        checks = case.checks | {"probes": Finding(status="fail", probes=probes)}
        return case.model_copy(update={"checks": checks, "verdict": "fail", "as_expected": False})

    write_reports(report.model_copy(update={"cases": (probed("pass"),)}), tmp_path)
    result = KnownFailures(tmp_path).marked(probed(second))
    assert (result.known_failures, result.known, result.contradicted) == (
        ("probes/zero-q",),
        known,
        contradicted,
    )


def test_every_format_shows_a_known_failure_as_known(against, tmp_path, monkeypatch, capsys):
    write_reports(report := against([BIASED], [BIASED]), tmp_path)
    (case,) = json.loads((tmp_path / "report.json").read_text())["cases"]
    assert (case["verdict"], case["known"]) == ("fail", True)
    assert (
        ElementTree.parse(tmp_path / "junit.xml")
        .find(".//skipped")
        .get("message")
        .startswith("known failure")
    )
    assert "| failed as in the baseline |" in (tmp_path / "summary.md").read_text()
    assert '<span class="badge">known</span>' in (tmp_path / "report.html").read_text()
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    github.publish(report)
    assert capsys.readouterr().out.startswith("::notice ")


def test_a_baseline_in_the_same_folder_outlives_an_interruption_and_never_learns_a_new_failure(
    audited, tmp_path
):
    out = tmp_path / "out"
    write_reports(audited(suite(BIASED, SOUND)), out)
    with claimed(out):
        pass
    for _ in range(2):
        with claimed(out):
            write_reports(
                report := audited(suite(BIASED, BIASED), out=out, baseline=out / "report.json"), out
            )
        assert [case.known for case in report.cases] == [True, False]


def test_a_run_of_one_case_leaves_a_baseline_in_its_folder_whole(audited, tmp_path):
    def run(*cases, **options):
        with claimed(tmp_path):
            write_reports(
                report := audited(suite(*cases), out=tmp_path, baseline=tmp_path, **options), tmp_path
            )
        return report

    write_reports(audited(suite(SOUND, BIASED, SOUND)), tmp_path)
    assert run(SOUND, BIASED, SOUND, cases=("case-0",)).ok
    _, biased, lost = run(SOUND, BIASED, LEFT_OUT).cases
    assert biased.known and lost.error_code == "error.lost-case"


def test_a_known_bias_that_grows_is_new_but_another_draw_of_it_is_not(audited, tmp_path):
    def lenient(factor):
        return suite(
            {"verifier": subject("stateful", ("* q_draft < p_draft", f"* q_draft < {factor} * p_draft"))}
        )

    write_reports(audited(lenient(1.3)), tmp_path)
    assert all(audited(lenient(1.3), baseline=tmp_path, seed=seed).ok for seed in (1, 2))
    assert audited(lenient(1.3), baseline=tmp_path, trials=200_000).ok
    report = audited(lenient(1.7), baseline=tmp_path)
    assert report.exit_code == 1 and "law" in report.cases[0].changed_failures


@pytest.mark.parametrize(
    ("code", "error", "known"),
    [
        ("contract.shape", "error.raised", True),
        (None, None, True),  # as in a baseline of 0.1.0
        ("contract.count", "error.raised", False),
        ("contract.shape", "backend", False),
    ],
)
def test_a_failure_or_an_error_with_another_code_is_new(audited, tmp_path, code, error, known):
    def failing(code, error):
        checks = case.checks | {"contract": Finding(status="fail", code=code)}
        update = {
            "checks": checks,
            "verdict": "fail",
            "as_expected": False,
            "error": "?",
            "error_code": error,
        }
        return case.model_copy(update=update)

    (case,) = (report := audited(suite(SOUND, trials=100))).cases
    write_reports(report.model_copy(update={"cases": (failing(code, error),)}), tmp_path)
    assert KnownFailures(tmp_path).marked(failing("contract.shape", "error.raised")).known == known


def test_merge_takes_a_baseline(audited, tmp_path, capsys):
    write_reports(audited(suite(BIASED)), tmp_path / "before")
    audited(suite(BIASED), out=tmp_path / "shard", shard=Shard(1, 1))
    words = ["merge", str(tmp_path / "shard"), "--out", str(tmp_path / "merged")]
    assert (main(words), main([*words, "--baseline", str(tmp_path / "before")])) == (1, 0)
    assert "KNOWN case-0" in capsys.readouterr().out and read_report(tmp_path / "merged").ok


def test_a_baseline_that_is_missing_is_refused(audited, tmp_path):
    with pytest.raises(InputError, match=r"none\.json: can't read"):
        audited(suite(), baseline=tmp_path / "none.json")


def test_fail_fast_stops_at_the_first_new_failure(audited, tmp_path):
    write_reports(audited(suite(BIASED)), tmp_path)
    endless = SOUND | {"trials": 10**12}
    report = audited(suite(BIASED, BIASED, endless, endless), baseline=tmp_path, fail_fast=True)
    assert (report.exit_code, len(report.cases), report.not_reached) == (1, 2, ("case-2", "case-3"))
