"""The battery, the controls and the GPU suite: what they cover, and that a sample of them works."""

from itertools import permutations, product

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.cases.sampling import ORDER, Parameters, in_use
from draftaudit.cases.schema import PROBES
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import validate_suite
from draftaudit.run.audit import audit
from draftaudit.toy.law import exact_law
from draftaudit.verifiers.loading import load

BATTERY, CONTROLS, GPU = (load_suite(f"builtin:{name}") for name in ("battery", "controls", "gpu"))
FAULTS = [case for case in (*CONTROLS.cases, *GPU.cases) if case.expect != "pass"]


def run(suite, workers, *names):
    return audit(suite, RunOptions(cases=names, backend="native", diagnose=False), workers).cases


@pytest.mark.parametrize("suite", [BATTERY, CONTROLS, GPU], ids=lambda suite: suite.path.stem)
def test_every_law_is_well_defined(suite):
    validate_suite(suite)


def test_no_cut_of_the_battery_lands_on_a_tie_in_any_engines_order():
    cuts = ORDER[-3:]
    cases = [case for case in BATTERY.cases if len(set(cuts) & set(in_use(case.mix))) > 1]
    for case, order in product(cases, permutations(cuts)):
        assert exact_law(case, (*ORDER[:-3], *order))[1].probabilities.sum(2) == pytest.approx(1)
    assert set(cuts) == {"min_p", "top_k", "top_p"} and cases


def test_the_battery_suits_any_verifier():
    assert all(case.optional and case.trials == "auto" and case.expect == "pass" for case in BATTERY.cases)
    assert {probe for case in BATTERY.cases for probe in case.probes} == set(PROBES)


@pytest.mark.parametrize(
    ("method", "has_q", "parameter"), list(product(("standard", "block"), (True, False), Parameters._fields))
)
def test_an_engine_with_one_mode_and_a_fixed_window_meets_every_parameter(method, has_q, parameter):
    default = Parameters._field_defaults[parameter]
    assert any(
        set(getattr(case, parameter)) != {default}
        for case in BATTERY.cases
        if (case.method, case.has_q, case.window.kind) == (method, has_q, "fixed")
        and not (case.engine_noise or case.q_padding)
    )


@pytest.mark.slow
def test_there_is_a_control_of_every_kind_and_its_patch_applies():
    assert {int(case.name[:2]) for case in FAULTS if case.name[:2].isdigit()} == set(range(1, 55))
    assert all(load(case.verifier).source.patched or case.proposal.fault for case in FAULTS)


def test_every_control_has_a_twin_that_differs_only_by_the_patch():
    def unpatched(case):
        return case.model_dump(
            exclude={"name": True, "expect": True, "verifier": {"patches"}, "proposal": {"fault"}}
        )

    twins = [unpatched(case) for case in (*CONTROLS.cases, *GPU.cases) if case.expect == "pass"]
    assert [case.name for case in FAULTS if unpatched(case) not in twins] == []


@pytest.mark.parametrize(
    "control",
    [
        "01-uniforms-read-again",
        "08-zero-accepts-forbidden-draft",
        "10-argmax-draft-softmax-q",
        "15-inputs-changed-in-place",
        "25-nan-q-empties-residual",
        "27-q-dropped",
        "39-logprobs-of-the-next-row",
        "41-no-running-sum",
        "48-q-not-renormalised",
        "54-target-cut-to-the-width-of-q",
    ],
)
@pytest.mark.slow
def test_a_control_of_each_check_is_caught_and_its_twin_passes(workers, control):
    twin, faulty = run(CONTROLS, workers, f"{control[:2]}-twin", control)
    assert (twin.verdict, faulty.verdict, faulty.as_expected) == ("pass", "fail", True)


@pytest.mark.slow
def test_a_slightly_lenient_verifier_is_caught(workers):
    twin, faulty = run(CONTROLS, workers, "slightly-lenient-twin", "slightly-lenient")
    assert (twin.verdict, faulty.as_expected) == ("pass", True)


@pytest.mark.slow
def test_the_reference_passes_the_battery_s_probes(workers):
    for case in run(BATTERY, workers, "block-sampled", "standard-engine"):
        assert (case.verdict, case.checks["probes"].status) == ("pass", "pass")
