"""The known answers on vLLM's real kernels."""

from dataclasses import replace

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.drivers.variants import changed
from draftaudit.plan.options import RunOptions
from draftaudit.run.audit import audit
from draftaudit.storage import DATA

pytestmark = [pytest.mark.slow, pytest.mark.network]


def results(workers, path, *names):
    """The faults are in the kernels, so the older releases are entered there, which needs no boot."""
    suite, cases = load_suite(DATA / path), []
    for case in suite.cases:
        options = {"entry": "kernel"} if case.verifier.package in ("vllm==0.26.0", "vllm==0.28.0") else {}
        verifier = case.verifier.model_copy(update={"options": options})
        cases.append(changed(case, verifier=verifier, calls=16, studies="new-paths"))
    options = RunOptions(cases=names, backend="native", trials=200_000, diagnose=False)
    return {case.name: case for case in audit(replace(suite, cases=tuple(cases)), options, workers).cases}


def test_block_verification_in_0_32_gives_the_second_token_five_twelfths(workers):
    (case,) = results(workers, "cases.yaml", "coin-block-rereads").values()
    assert case.as_expected
    assert case.marginals[1][0] == pytest.approx(5 / 12, abs=0.005)
    assert case.checks["keys"].witness.key == "tl.rand(seed, 38)"


def test_every_shipped_fault_is_caught_and_every_fix_passes(workers):
    cases = results(workers, "audits/history.yaml")
    assert [name for name, case in cases.items() if not case.as_expected] == []
    assert cases["paper-standard"].mean_accepted == pytest.approx(10 / 9, abs=0.006)
    assert cases["paper-block"].mean_accepted == pytest.approx(11 / 9, abs=0.006)
