"""vLLM's adapters survive harmless edits, still see harmful ones, and fall back on the engine's own loop."""

import json
import shutil

import pytest

from tests.engines.test_sglang_refactors import SMALL, new_settings, outcomes, refactored_copy, suite

pytestmark = [pytest.mark.slow, pytest.mark.network]
RUNNER = "vllm/v1/worker/gpu"
ACCEPTS_TOO_OFTEN = {
    "file": f"{RUNNER}/spec_decode/rejection_sampler_utils.py",
    "find": "tl.log(u) + draft_logprob",
    "replace": "tl.log(u) + draft_logprob - 3",
}
TREE = {"kind": "tree", "rows": [[0.5, 0.3, 0.2]], "branching": [2, 1]}
NEEDS_THE_LIVE_RUNNER = [
    {
        "file": f"{RUNNER}/spec_decode/rejection_sampler.py",
        "find": "on_last_stage: bool,",
        "replace": "on_last_stage: bool,\n        buffers: object,",
    },
    {
        "file": f"{RUNNER}/model_runner.py",
        "find": "on_last_stage=",
        "replace": "buffers=self.input_buffers, on_last_stage=",
    },
]


@pytest.fixture(scope="module")
def vllm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refactored") / "checkout"
    refactored_copy("vllm==0.35.0", folder)
    yield str(folder)
    shutil.rmtree(folder)


def test_the_fast_rounds(audited, vllm):
    report = audited(suite({"adapter": "vllm", "path": vllm}, ACCEPTS_TOO_OFTEN, **SMALL))
    assert outcomes(report) == [("pass", "vllm", None), ("fail", "vllm", None)]
    assert "label_rounds" in new_settings(report)
    assert [omission.what for omission in report.omissions if omission.cause == "substituted"] == []


def test_a_crash_on_a_path_that_the_loop_would_not_take_stays_an_error(audited):
    crash = {
        "file": f"{RUNNER}/spec_decode/rejection_sampler.py",
        "find": "        draft_sampled, pos = gather_draft_sampled(",
        "replace": "        logits.is_contiguous() or self.nope; draft_sampled, pos = gather_draft_sampled(",
    }
    report = audited(suite({"adapter": "vllm", "package": "vllm==0.35.0"}, crash, **SMALL, logit_padding=3))
    assert [(case.verdict, case.verifier.adapter) for case in report.cases] == [
        ("pass", "vllm"),
        ("error", "vllm"),
    ]


def test_cases_that_the_fast_rounds_cannot_play_run_in_the_loop_and_can_be_resumed(audited, vllm, tmp_path):
    """That the loop sees a harmful edit is shown in tests/loop."""
    verifier = {"adapter": "vllm", "path": vllm, "patches": NEEDS_THE_LIVE_RUNNER}
    cases = [
        {"name": "harmless", "verifier": verifier, "q_padding": 2, "window": "ragged"},
        {"name": "trees", "verifier": verifier, "optional": True, "proposal": TREE},
    ]
    defaults = SMALL | {"trials": 1024}
    text = json.dumps(
        {"version": 1, "include": ["builtin:toys/markov"], "defaults": defaults, "cases": cases}
    )
    report = audited(text, out=tmp_path / "out")
    assert outcomes(report) == [("pass", "vllm-engine", None)]
    assert [left.name for left in report.left_out] == ["trees"]
    assert report.cases[0].checks["keys"].status == "pass"
    gravest = report.omissions[0]
    assert (gravest.kind, gravest.cause, gravest.cases) == (
        "verifier",
        "substituted",
        ("harmless",),
    )

    again = audited(text, out=tmp_path / "out", resume=True, cases=("harmless",))
    assert (again.cases[0].marginals, again.omissions[0].what) == (report.cases[0].marginals, gravest.what)
