"""The answer leads with the verdict and what to do, and a large run's reports stay small."""

import pytest

from draftaudit.checks.finding import Counterexample, Finding
from draftaudit.faults.baseline import KnownFailures
from draftaudit.faults.grouping import faults_in
from draftaudit.report.answers import answer
from draftaudit.report.files import read_report, write_reports
from draftaudit.report.model import SPECULATION_OFF, Cause
from draftaudit.report.omissions import with_omissions
from draftaudit.report.slimming import slimmed
from draftaudit.verifiers.layers import OWN_LOOP

PLAIN = ("standard verification", "sampled drafts")


@pytest.fixture
def failing(cases):
    def make(check, code, *conditions, name="a", known_code=(), examples=None, **changes):
        case = cases["coin-block"]
        finding = Finding(status="fail", reason="it went wrong", code=code, counterexamples=examples)
        verifier = case.verifier.model_copy(update={"label": "fork", "known_code": known_code})
        update = {"name": name, "checks": {check: finding}, "conditions": (*PLAIN, *conditions), "causes": ()}
        return case.model_copy(update=update | {"verifier": verifier} | changes)

    return make


@pytest.fixture
def of(report):
    return lambda *cases: report.model_copy(
        update={"cases": cases, "faults": faults_in(cases), "omissions": (), "left_out": ()}
    )


def example(code, *conditions):
    suite = f"# {code} {conditions}"
    return Counterexample(
        code=code, reason="it went wrong", conditions=conditions, steps=("Go.",), suite=suite
    )


def test_a_fault_that_the_plain_sampler_shares_is_not_blamed_on_speculation(failing, of):
    def verdict(rerun):
        causes = (Cause(change=SPECULATION_OFF, law=rerun, meaning=""),)
        return answer(of(failing("law", "law.bias", "min_p", causes=causes))).verdict

    assert verdict("pass") == "fork is NOT lossless with min_p."
    assert verdict("fail") == "fork samples wrongly with min_p, with or without speculation."


def test_a_known_fault_comes_with_its_way_out(failing, of):
    case = failing("law", "law.bias", "a top_p that cuts nothing", known_code=("top-p drops a token",))
    said = answer(of(case))
    assert "lossless" not in said.verdict and "without speculation" in said.verdict
    assert said.advice == "To avoid it, upgrade to 0.36.0, or send requests without a top_p."


def test_the_advice_says_how_many_faults_a_release_fixes(failing, of):
    fixed = failing("law", "law.bias", "a top_p that cuts nothing", known_code=("top-p drops a token",))
    unfixed = failing("nan-row", "probes.nan-row", name="b", known_code=("NaN q gives token 0",))
    assert answer(of(fixed, unfixed)).advice == (
        "Release 0.36.0 fixes 1 of these 2 faults. For the rest, set draft_sample_method to greedy."
    )


def test_a_case_whose_own_drafts_lie_is_blamed_and_not_the_source(failing, of):
    assert answer(of(failing("drafts", "drafts.not-from-q"))).verdict.startswith('The case "a" failed')
    assert answer(of(failing("drafts", "drafts.not-from-q", "the engine's drafts"))).verdict.startswith(
        "fork"
    )


def test_counterexamples_make_one_point_for_each_kind_and_a_suite_each(failing, of, tmp_path):
    stop, rare = example("contract.past-stop", "stop_tokens"), example("scenario.wrong-token", "grammar")
    again = example("contract.past-stop", "stop_tokens", "top_k")
    first = failing("scenario", stop.code, examples=(stop,))
    second = failing("scenario", stop.code, name="b", examples=(again, rare))
    write_reports(of(second), tmp_path)
    known = KnownFailures(tmp_path)
    write_reports(report := of(first, second), tmp_path)
    assert [(fault.cases, fault.counterexample) for fault in report.faults] == [
        (("a", "b"), stop),
        (("b",), rare),
    ]
    for point, shown in zip(answer(report, tmp_path).points, (stop, rare), strict=True):
        assert (tmp_path / point.command.split()[1]).read_text() == shown.suite
    assert known.marked(failing("scenario", rare.code, name="c", examples=(rare,))).known
    assert not known.marked(failing("scenario", stop.code, name="b", examples=(rare, stop))).known
    write_reports(of(first), tmp_path)
    assert len(list((tmp_path / "replays").iterdir())) == 1


def test_a_sign_may_ask_for_a_setting_that_the_counterexample_needs(failing):
    def recognised(*needs):
        shown = example("scenario.wrong-token", "grammar").model_copy(update={"needs": needs})
        case = failing("scenario", shown.code, known_code=("drafts escape the grammar",), examples=(shown,))
        return faults_in([case])[0].recognised

    assert recognised("speculation", "async scheduling").fixed_in == "0.35.0"
    assert not recognised("speculation")


def test_only_what_no_case_ran_is_listed_as_not_run(cases, of):
    def ran(adapter, *not_run):
        case = cases["coin-standard"]
        verifier = case.verifier.model_copy(update={"adapter": adapter, "not_run": not_run})
        return case.model_copy(update={"verifier": verifier})

    def not_run(*results):
        return with_omissions(of(*results)).omissions[0].what

    rounds = ran("vllm", *OWN_LOOP)
    assert all(layer in not_run(rounds) for layer in OWN_LOOP)
    assert (
        not_run(rounds, ran("vllm-engine", "HTTP", "attention"), ran("vllm-engine", "HTTP"))
        == "Not run: HTTP."
    )


@pytest.mark.slow
@pytest.mark.parametrize("failures", [0, 350])
def test_the_reports_of_a_whole_check_are_small_and_open_whole(cases, of, failures, tmp_path):
    files = {f"vllm/v1/worker/gpu/sample/file_{number}.py": f"{number:064}" for number in range(90)}
    results = []
    for number in range(350):
        case = cases["coin-block" if number < failures else "coin-standard"]
        law = case.checks["law"].model_copy(update={"sequences": case.checks["law"].sequences * 16})
        verifier = case.verifier.model_copy(update={"files": files})
        changes = {"name": f"case-{number}", "verifier": verifier, "checks": case.checks | {"law": law}}
        results.append(case.model_copy(update=changes))
    write_reports(report := of(*slimmed(results)), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 1e6 and (tmp_path / "report.json").stat().st_size < 3e6
    assert len((tmp_path / "summary.md").read_text().splitlines()) < 40
    assert read_report(tmp_path) == report
