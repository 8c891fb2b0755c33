import re
from xml.etree import ElementTree

import pytest

from draftaudit.checks.finding import Cell, Finding
from draftaudit.report import charts, github, text
from draftaudit.report.junit import to_junit
from draftaudit.report.markdown import to_markdown
from draftaudit.report.page import to_html

WORST_FIRST = [
    "coin-block",
    "sound-control",
    "stale-patch",
    "too-few-trials",
    "lying-drafter",
    "coin-standard",
]


def test_junit_passes_only_what_came_out_as_expected(report):
    (suite,) = ElementTree.fromstring(to_junit(report))
    assert {test.get("name"): test[0].tag for test in suite.iter("testcase")} == {
        "coin-standard": "system-out",
        "coin-block": "failure",
        "lying-drafter": "system-out",
        "sound-control": "failure",
        "too-few-trials": "error",
        "stale-patch": "error",
        "penalties": "skipped",
    }
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["7", "2", "2", "1"]
    assert {key for test in suite.iter("testcase") for key in test.attrib} == {"name", "classname", "time"}
    assert "token 2 is 0 in 41.8%" in suite.find("*/failure").get("message")


def test_markdown_explains_what_was_not_as_expected_and_lists_the_rest(report):
    page = to_markdown(report)
    assert re.findall(r"^### .*, (\S+): ", page, re.MULTILINE) == WORST_FIRST[:2]
    assert re.findall(r"^- .*, (\S+): (?:could|incon)", page, re.MULTILINE) == WORST_FIRST[2:4]
    assert [line.split(" | ")[1] for line in page.splitlines() if line.startswith("| ")][1:] == WORST_FIRST
    assert "draftaudit suite.yaml --case coin-block --seed 0" in page
    assert "it has no penalties" in page


def test_a_huge_run_fits_a_step_summary(report, cases):
    wordy = cases["stale-patch"].model_copy(update={"error": "<" * 10**5})
    assert len(to_markdown(report.model_copy(update={"cases": (wordy,) * 10_000})).encode()) < 2**20


def test_html_has_failures_first_with_their_evidence_and_needs_no_other_file(report, cases):
    page = to_html(report)
    sections = page.split('<details class="case ')[1:]
    assert [re.search("<b>(.*?)</b>", section)[1] for section in sections] == WORST_FIRST
    assert sections[0].startswith('fail" open') and sections[0].count("<svg") == 4
    for words in ("reads it again", "tl.rand(seed, 38)", *cases["coin-block"].verifier.files.values()):
        assert words in sections[0]
    assert all(case.rerun in page for case in report.cases)
    assert 'class="stray"' in sections[0] and 'class="stray"' not in sections[-1]
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", page)


def test_every_bound_is_shown_with_what_it_covers(report, cases):
    whole = cases["coin-standard"]
    calls = Finding(status="pass", bound=0.123, calls=400)
    changes = {"bias_scope": "transitions", "bias_bound": 0.3, "checks": whole.checks | {"calls": calls}}
    report = report.model_copy(update={"cases": (whole, whole.model_copy(update=changes))})
    for page in (to_markdown(report), to_html(report)):
        assert "below 0.77%." in page and "30%, averaged over positions" in page
        assert "0.13 a token if a fault strikes whole calls" in page and "off by less than 13%" in page


def cell(observed, expected=0.5):
    return Cell(
        where="token 1", outcome="0", observed=observed, expected=expected, samples=9, low=0.4, high=0.6
    )


def test_a_chart_puts_each_share_at_its_height():
    chart = charts.chart([cell(0.2), cell(0.8)], residuals=True)
    heights = {label: y for y, label in chart.ticks}
    assert (heights["+40%"], heights["0%"], heights["-40%"]) == (0, 50, 100)
    assert [mark[1:] for mark in chart.marks] == [(25, 87.5, 50, 62.5, 37.5), (75, 12.5, 50, 62.5, 37.5)]


def test_a_crowded_chart_keeps_the_cell_that_strays():
    chart = charts.chart([cell(0.55) for _ in range(999)] + [cell(0.61)], residuals=False)
    assert chart.omitted == 1000 - len(chart.marks) > 0
    assert chart.marks[-1].cell.observed == 0.61


@pytest.mark.parametrize(
    ("value", "shown"), [(0.00501, "0.0051"), (0.05, "0.050"), (0.991, "1.00"), (0, "0")]
)
def test_a_bound_is_rounded_up(value, shown):
    assert text.bound(value) == shown


def test_columns_line_up_in_any_script():
    assert text.columns([("硬币", "1"), ("abc", "2")]) == ["硬币  1", "abc   2"]


def test_an_error_is_given_once_and_not_for_each_check(cases):
    assert [label for label, _ in text.explanation(cases["stale-patch"])] == ["error", "rerun"]


@pytest.fixture
def annotations(report, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step.md"))

    def places(case, **provenance):
        case = case.model_copy(update={"verifier": case.verifier.model_copy(update=provenance)})
        github.publish(report.model_copy(update={"cases": (case,)}))
        return re.findall(r"^::error file=(.*?),line=(\d+),", capsys.readouterr().out, re.MULTILINE)

    return places


def test_an_annotation_is_on_the_kernel_if_that_is_in_the_checkout(annotations, cases, tmp_path):
    failed, kernel = cases["coin-block"], "vllm/v1/worker/gpu/sample/gumbel.py"
    assert annotations(failed, root=str(tmp_path / "fork")) == [(f"fork/{kernel}", "67")]
    assert annotations(failed) == annotations(failed, root=str(tmp_path.parent)) == [("suite.yaml", "24")]
    assert annotations(cases["lying-drafter"]) == annotations(cases["coin-standard"]) == []


def test_a_bias_in_a_kernel_of_one_file_is_annotated_on_that_kernel(annotations, cases, tmp_path):
    (tmp_path / "mine.py").write_text("import triton\n\n@triton.jit\ndef _verify(out): ...\n")
    biased = cases["coin-block"].model_copy(update={"checks": {"law": Finding(status="fail")}})
    provenance = {"root": str(tmp_path), "files": {"mine.py": ""}, "kernels": ("_verify",)}
    assert annotations(biased, **provenance) == [("mine.py", "4")]


def test_the_step_summary_is_added_to(annotations, cases, tmp_path):
    (tmp_path / "step.md").write_text("An earlier step")
    annotations(cases["coin-block"])
    assert (tmp_path / "step.md").read_text().startswith("An earlier step\n## draftaudit\n")


def test_nothing_is_published_elsewhere(report, monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    github.publish(report)
    assert capsys.readouterr().out == ""
