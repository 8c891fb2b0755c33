"""Each adapter passes its engine as released, and catches a patch on that engine's own kernel."""

from dataclasses import replace

import pytest

from draftaudit import storage
from draftaudit.cases.load import load_suite
from draftaudit.drivers.variants import changed
from draftaudit.plan.options import RunOptions
from draftaudit.run.audit import audit

pytestmark = [pytest.mark.slow, pytest.mark.network]


@pytest.mark.parametrize(
    ("released", "faulty"),
    [
        ("sglang-standard", "sglang-coins-stand-still"),
        ("sglang-block", "sglang-block-keeps-any-prefix"),
        ("sglang-tree", "sglang-tree-accepts-too-often"),
        ("sglang-stages", "sglang-penalties-skip-the-drafts"),
        ("dspark-stages", "dspark-grammar-ignores-the-drafts"),
        ("dspark-capped", "dspark-bonus-from-the-first-row"),
        ("lmdeploy-logprobs", "lmdeploy-recovers-the-rejected-draft"),
        ("transformers", "transformers-resamples-from-p"),
    ],
)
def test_the_suite_of_engines(workers, released, faulty):
    suite = load_suite(storage.DATA / "audits/engines.yaml")
    suite = replace(suite, cases=tuple(changed(case, calls=16) for case in suite.cases))
    report = audit(suite, RunOptions(backend="native", diagnose=False, cases=(released, faulty)), workers)
    assert [(case.verdict, case.as_expected) for case in report.cases] == [("pass", True), ("fail", True)]
