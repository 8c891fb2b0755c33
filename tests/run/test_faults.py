"""Failures are grouped by cause, and a known fault is told by its evidence."""

import pytest

from draftaudit.cases.conditions import Condition
from draftaudit.checks.finding import Finding
from draftaudit.drivers.conditions import conditions_of
from draftaudit.faults.grouping import faults_in
from draftaudit.report.answers import answer
from draftaudit.report.model import CaseResult, Cause, Provenance, Report
from draftaudit.verifiers.known_faults import Sign

PLAIN = ("standard verification", "fixed drafts")
BAD_WORDS = "bad words miss a draft"


def failed(name, *conditions, code=(), cure=None, law="pass"):
    return CaseResult(
        name=name,
        verdict="fail",
        as_expected=False,
        conditions=(*PLAIN, *conditions),
        checks={"law": Finding(status="fail", reason="biased")},
        causes=(Cause(change=cure, law=law, meaning="why"),) if cure else (),
        verifier=Provenance(label="my-fork", adapter="vllm", known_code=code),
        **dict(mode="standard verification", backend="native", tolerance=0.1, alpha=0.01),
        **dict(suite_file="s.yaml", suite_line=1, rerun=f"draftaudit s.yaml --case {name}"),
    )


def test_a_case_goes_with_a_simpler_one_that_failed_and_other_causes_stay_apart():
    cases = [
        failed("both", "min_p", "temperature", cure="temperature 1"),
        failed("min-p", "min_p", cure="no min_p"),
        failed("bias", "logit_bias", cure="no logit_bias"),
    ]
    first, second = faults_in(cases)
    assert (first.cases, first.conditions, second.cases) == (("min-p", "both"), ("min_p",), ("bias",))
    sampled = {"verdict": "pass", "conditions": ("standard verification", "sampled drafts", "min_p")}
    first, _ = faults_in([*cases, cases[0].model_copy(update=sampled)])
    assert first.conditions == ("greedy drafts", "min_p")


@pytest.mark.parametrize(
    ("case", "name"),
    [
        (failed("a", "bad_words", code=(BAD_WORDS,), cure="no bad_words"), BAD_WORDS),
        (failed("its code is mended", "bad_words", cure="no bad_words"), None),
        (failed("other requests", "min_p", code=(BAD_WORDS,)), None),
        (failed("another cause", "bad_words", code=(BAD_WORDS,), cure="no bad_words", law="fail"), None),
    ],
)
def test_a_known_fault_needs_its_code_and_its_symptoms(case, name):
    (fault,) = faults_in([case])
    assert (fault.recognised and fault.recognised.name) == name


@pytest.mark.parametrize(
    ("code", "tensor", "recognised"),
    [
        ("contract.out-of-bounds", "draft_sampled_ptr", True),
        ("contract.out-of-bounds", "target_logits_ptr", False),
        ("contract.changed-input", "draft_sampled_ptr", False),
    ],
)
def test_a_sign_matches_the_code_and_the_facts_and_not_the_wording(code, tensor, recognised):
    case = failed("a", Condition.BLOCK, Condition.VARYING_WINDOWS, code=("read past the end",))
    finding = Finding(
        status="fail", reason="past the end of draft_sampled", code=code, facts={"tensor": tensor}
    )
    (fault,) = faults_in([case.model_copy(update={"checks": {"contract": finding}})])
    assert bool(fault.recognised) == recognised


def test_a_sign_cannot_name_a_condition_that_no_case_has():
    with pytest.raises(ValueError, match="blok"):
        Sign(code=(), conditions=["blok verification"])


@pytest.mark.parametrize("causes", [1, 3, 6, 40])
def test_the_answer_fits_however_many_causes_there_are(causes):
    cases = tuple(failed(str(n), f"thing {n}", cure=f"no thing {n}") for n in range(causes))
    report = Report(ok=False, alpha=0.01, seed=0, suite="s", cases=cases, faults=faults_in(cases))
    lines = answer(report).lines(24)
    assert len(report.faults) == causes and len(lines) <= 24
    shown = sum("1 case failed" in line for line in lines)
    assert shown == causes or f"  report.html has {causes - shown} more causes." in lines


@pytest.mark.parametrize(("top_p", "cuts_nothing"), [(0.85, True), (0.6, False)])
def test_a_top_p_that_keeps_every_token_is_a_condition_of_its_own(make_case, top_p, cuts_nothing):
    assert ("a top_p that cuts nothing" in conditions_of(make_case(top_p=top_p))) == cuts_nothing
