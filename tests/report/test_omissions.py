"""What a run didn't do is ranked, and no format loses the gravest."""

from xml.etree import ElementTree

import pytest

from draftaudit.checks.finding import Finding
from draftaudit.omissions import Omission
from draftaudit.report import github
from draftaudit.report.answers import answer
from draftaudit.report.junit import to_junit
from draftaudit.report.markdown import to_markdown
from draftaudit.report.model import LeftOut
from draftaudit.report.omissions import PREPARATION_FAILED, with_omissions
from draftaudit.report.page import to_html
from draftaudit.report.terminal import Terminal

GRAVEST = Omission(
    kind="verifier", cause="substituted", what=f"Another verifier ran{', truly' * 200} instead."
)
LEFT_OUT = tuple(LeftOut(name=f"c{n}", mode="", reason=f"it lacks {n % 7}") for n in range(70))


@pytest.fixture
def finished(report, cases):
    """Returns a report of one case, whose verifier says these things of itself."""

    def finish(*known, case="coin-standard", left_out=(), checks=(), **said):
        result = cases[case]
        changes = {
            "verifier": result.verifier.model_copy(update=said),
            "checks": result.checks | dict(checks),
        }
        update = {
            "ok": result.as_expected,
            "cases": (result.model_copy(update=changes),),
            "left_out": left_out,
        }
        return with_omissions(report.model_copy(update=update), known)

    return finish


def test_what_an_adapter_says_becomes_omissions_and_the_gravest_is_first(finished):
    report = finished(
        Omission(kind="check", cause="requested", what="No probes."),
        left_out=LEFT_OUT[:1],
        not_run=("the scheduler", "attention"),
        applied_by={"top_k": "draftaudit", "top_p": "its own kernel"},
        notes=("It isn't pinned",),
        omissions=(GRAVEST,),
    )
    assert [(one.kind, one.cause, one.cases) for one in report.omissions] == [
        ("verifier", "substituted", ("coin-standard",)),
        ("case", "unsupported", ("c0",)),
        ("check", "requested", ()),
        ("layer", "substituted", ("coin-standard",)),
        *[("layer", "unsupported", ("coin-standard",))] * 2,
    ]
    assert "top_k" in report.omissions[3].what and "top_p" not in report.omissions[3].what
    assert report.exit_code == 0


@pytest.mark.parametrize("case", ["coin-standard", "coin-block"])
def test_an_omitted_verifier_is_in_the_first_sentence_of_every_format(finished, case, capsys, monkeypatch):
    notes = tuple(f"Note {n}." for n in range(50))
    report = finished(case=case, left_out=LEFT_OUT, notes=notes, omissions=(GRAVEST,))
    lead = answer(report).lead
    assert GRAVEST.what[:-1] in lead.split(". ")[0]
    Terminal(verbose=False).conclude(report)
    for output in (capsys.readouterr().out, to_markdown(report), to_html(report), to_junit(report)):
        assert output.index(GRAVEST.what[:-1]) < output.index("it lacks")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    github.publish(report)
    assert GRAVEST.what in capsys.readouterr().out.splitlines()[0]


def test_no_grave_omission_is_cut_however_many_there_are(finished):
    settings = [
        Omission(kind="setting", cause="unsupported", what=f"Setting {n} is unread.") for n in range(60)
    ]
    lines = "\n".join(answer(finished(*settings)).lines(16))
    assert all(one.what[:-1] in lines for one in settings)


def errors_in_junit(report):
    (suite,) = ElementTree.fromstring(to_junit(report))
    assert int(suite.get("errors")) == len(suite.findall("*/error"))
    return int(suite.get("errors"))


def test_what_failed_to_run_gives_exit_code_3_and_an_error_in_junit(finished):
    doubt = Omission(kind="setting", cause="failed", what="A setting can't be honoured.")
    unprepared = {"paired": Finding(status="skipped", reason="its worker died", code=PREPARATION_FAILED)}
    for report in (finished(doubt), finished(omissions=(doubt,)), finished(checks=unprepared)):
        assert (report.exit_code, errors_in_junit(report), len(report.doubts)) == (3, 1, 1)
    assert errors_in_junit(finished()) == 0


def test_a_run_with_every_case_left_out_has_an_error_in_junit(report):
    assert errors_in_junit(report.model_copy(update={"cases": ()})) == 1
