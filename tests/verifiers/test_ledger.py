import json

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.checks.finding import Finding
from draftaudit.report.model import CaseResult, Fault, Provenance, RecognisedFault, Report
from draftaudit.sources.trees import Release
from draftaudit.storage import DATA
from draftaudit.tools.ledger import table
from draftaudit.tools.ledger.entries import Entry, entry_of, loose_ends
from draftaudit.tools.ledger.plan import LedgerPlan, LedgerRow, RowAudit

ROW = LedgerRow("vllm-v1", Release("vllm", "0.33.0"))
UNCONFIRMED = "**Standard: unconfirmed failure**"
FAULT = {
    "name": "A fault",
    "what": "It happens.",
    "line": "vllm 0.33.0, a.py:1",
    "confirmed": "by a call",
    "suite": "a.yaml",
}


def plan(**sighting):
    seen = {"adapter": "vllm-v1", "cases": ["standard-fixed"], "checks": ["law"]} | sighting
    modes = {"Standard": ["standard-fixed"], "Block": ["block-fixed"]}
    return LedgerPlan(engines={"vllm-v1": "V1"}, modes=modes, probed=(), faults=[FAULT | {"seen": [seen]}])


def report(verdict, bias_bound=0.0123, error=None, **statuses):
    case = CaseResult(
        **dict.fromkeys(("mode", "backend", "suite_file", "rerun"), ""),
        name="standard-fixed",
        verdict=verdict,
        as_expected=verdict == "pass",
        error=error,
        bias_bound=bias_bound,
        tolerance=0.05,
        alpha=1e-4,
        checks={name: Finding(status=status) for name, status in statuses.items()},
        verifier=Provenance(label="", adapter=""),
        suite_line=1,
    )
    return Report(ok=case.as_expected, alpha=1e-4, seed=0, suite="", cases=(case,))


def cells(plan, report, release="0.33.0"):
    lines = table.render(plan, {ROW.name: entry_of(plan, ROW, report)}).splitlines()
    return next(line for line in lines if line.startswith(f"| {release} "))[2:-2].split(" | ")[1:]


@pytest.mark.parametrize(
    ("result", "shown", "complete"),
    [
        (report("pass", law="pass", keys="skipped"), ["", "Standard ≤ 0.013"], True),
        (report("fail", law="fail"), ["[A fault](#a-fault)", ""], True),
        (report("fail", law="fail", keys="fail"), [f"[A fault](#a-fault), {UNCONFIRMED}", ""], False),
        (report("inconclusive", law="pass", keys="inconclusive"), ["Standard: inconclusive", ""], False),
        (report("inconclusive", bias_bound=0.2, law="pass"), ["Standard: inconclusive", ""], False),
        (report("error", error="no network"), ["Standard: could not run", ""], False),
    ],
)
def test_a_group_passes_only_when_its_cases_passed(result, shown, complete):
    assert cells(plan(), result) == shown
    assert (not list(loose_ends(plan(), ROW, result))) == complete


def test_a_check_that_a_known_fault_leaves_undecided_is_no_loose_end_and_no_pass():
    result, expecting = report("inconclusive", law="pass", keys="inconclusive"), plan(checks=["keys"])
    assert cells(expecting, result) == ["Standard: inconclusive", ""]
    assert not list(loose_ends(expecting, ROW, result))


def test_a_pass_shows_its_paired_bound_if_that_is_tighter():
    result = report("pass", law="pass")
    result.cases[0].checks["paired"] = Finding(status="pass", bound=0.000301)
    assert cells(plan(), result)[1] == "Standard ≤ 0.00031†"


def test_a_pass_says_when_some_of_its_cases_were_left_out():
    wider = plan().model_copy(update={"modes": {"Standard": ("standard-fixed", "standard-sampled")}})
    assert cells(wider, report("pass", law="pass"))[1] == "Standard ≤ 0.013 (1 of 2)"


def test_a_fault_explains_nothing_outside_its_releases():
    assert cells(plan(releases="<0.33"), report("fail", law="fail"))[0] == UNCONFIRMED


def test_a_failure_in_the_loop_is_explained_only_if_the_run_recognised_all_its_faults():
    name = "vllm-engine/crowd"
    looped = plan().model_copy(update={"own_loop": ("crowd",)})
    recognised = RecognisedFault(name="A fault", what="It happens.", cases=1)
    unknown = Fault(label="", conditions=(), cases=(name,))
    known = unknown.model_copy(update={"recognised": recognised})

    def shown(*faults):
        result = report("fail", scenario="fail")
        case = result.cases[0].model_copy(update={"name": name})
        return cells(looped, result.model_copy(update={"cases": (case,), "faults": faults}))[0]

    assert shown(known) == "[A fault](#a-fault)"
    assert shown(known, unknown) == shown() == "**Own loop: unconfirmed failure**"


def test_the_page_opens_with_the_open_faults_and_has_every_fault_in_a_table():
    shipped = LedgerPlan.read(DATA / "reports/ledger.yaml")
    page = table.render(shipped, {})
    opening, rows = page.partition("\n## ")[0], [line for line in page.splitlines() if line.startswith("|")]
    audited = {row.release.name for row in shipped.rows()}
    for fault in shipped.faults:
        assert any(f"[{fault.name}]" in row for row in rows)
        assert (f"[{fault.name}]" in opening) == (fault.package in audited and not fault.fixed_in)


@pytest.mark.slow
@pytest.mark.network
def test_a_row_is_audited_once_and_kept(workers, tmp_path):
    job = RowAudit(plan(), ROW, tmp_path, "native")
    assert job.saved() is None
    result = job.run(workers)
    assert job.saved() == result
    assert cells(plan(), result)[1].startswith("Standard ≤")
    assert cells(plan(), result, "0.32.0") == ["not run"] * 2
    assert (
        RowAudit(plan().model_copy(update={"probed": ("standard-fixed",)}), ROW, tmp_path, "native").saved()
        is None
    )


def test_the_shipped_page_is_that_of_its_entries_and_has_every_verified_release():
    shipped = LedgerPlan.read(DATA / "reports/ledger.yaml")
    entries = json.loads((DATA / "reports/ledger.json").read_text())
    page = table.render(shipped, {name: Entry(**entry) for name, entry in entries.items()})
    assert page == (DATA / "reports/ledger.md").read_text()
    assert "| not run |" not in page


def test_the_plan_names_cases_and_suites_that_exist():
    shipped = LedgerPlan.read(DATA / "reports/ledger.yaml")
    assert set(shipped.cases()) <= {case.name for case in load_suite("builtin:battery").cases}
    for fault in shipped.faults:
        assert fault.reachable.startswith(("Yes", "No")) and "reachable" in fault.model_fields_set
        if fault.suite:
            reproducer = load_suite(DATA / "audits/findings" / fault.suite)
            assert any(case.expect != "pass" for case in reproducer.cases)
        seen = {case for sighting in fault.seen for case in sighting.cases}
        assert all(case in shipped.cases() or shipped.is_of_loop(case) for case in seen)
