"""vLLM's rarer modes: `check`'s case for each passes, and fails once that mode's code is broken."""

from dataclasses import replace

import pytest

from draftaudit.cases.parts import VerifierSpec
from draftaudit.drivers.variants import changed
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import standard_suite
from draftaudit.run.audit import audit

pytestmark = [pytest.mark.slow, pytest.mark.network]

RUNNER = "vllm/v1/worker/gpu"
KERNELS = "spec_decode/rejection_sampler_utils.py"
MASKS, FLY = "vllm-masks/standard-sampled-late-drafts", "vllm-fly/standard-sampled-dead-ends"
LOGITS, WATERMARK = "vllm-logits/standard-sampled-raw-logprobs", "vllm-engine/watermark"
FAULTS = {
    "a trace keeps drafts that differ from it": (
        "standard-sampled-forced",
        ("sample/trace_replay.py", "matching = draft_token_id == token_id", "matching = draft_token_id >= 0"),
        "contract",
    ),
    "a step without drafts replays the trace's first token": (
        "standard-fixed-late-drafts-forced",
        (
            "sample/trace_replay.py",
            "trace_token_ids_stride + step\n    )\n    tl",
            "trace_token_ids_stride\n    )\n    tl",
        ),
        "law",
    ),
    "every mask is that of the first row": (
        MASKS,
        ("sample/output.py", "req_idx) + slot_idx", "req_idx)"),
        "contract",
    ),
    "logits are normalised": (
        LOGITS,
        (
            "spec_decode/rejection_sampler.py",
            'in ("raw_logits", "processed_logits")',
            '== "processed_logits"',
        ),
        "logprobs",
    ),
    "FLy pardons where the target is sure": (
        FLY,
        (KERNELS, "entropy >= fly_entropy_threshold", "entropy <= fly_entropy_threshold"),
        "law",
    ),
    "a watermark draws from the target, not the residual": (
        WATERMARK,
        (
            KERNELS,
            "philox_gumbel_block_argmax(\n                residual_logits",
            "philox_gumbel_block_argmax(\n                target_logits",
        ),
        "law",
    ),
}


def run(workers, release, names, patch=None):
    suite = standard_suite(release)
    cases = [case for case in suite.cases if case.name in names]
    if patch:
        file, find, replacement = patch
        patches = {"patches": [{"file": f"{RUNNER}/{file}", "find": find, "replace": replacement}]}
        cases = [
            changed(case, verifier=VerifierSpec.model_validate(case.verifier.model_dump() | patches))
            for case in cases
        ]
    return audit(replace(suite, cases=tuple(cases)), RunOptions(backend="native", diagnose=False), workers)


@pytest.mark.parametrize(("name", "patch", "check"), FAULTS.values(), ids=FAULTS)
def test_the_case_for_a_mode_catches_a_fault_in_it(workers, name, patch, check):
    (case,) = run(workers, "vllm==0.35.0", [name], patch).cases
    assert case.checks[check].status == "fail"


def test_the_release_passes_them_and_what_its_loop_reaches_counts(workers):
    report = run(workers, "vllm==0.35.0", [name for name, _, _ in FAULTS.values()])
    assert {case.verdict for case in report.cases} == {"pass"}
    assert report.exit_code == 0
    functions = {function.name: function for function in report.coverage[0].functions}
    # Only the loop's case has a watermark. The first of these is a kernel, and the second runs at the boot.
    assert not functions["_philox_context_state"].unreached_branches
    assert "if watermark_key is not None is true" not in str(
        functions["RejectionSampler.__init__"].unreached_branches
    )
    assert not any(
        "model_runner" in function.file or "watermarking/" in function.file for function in functions.values()
    )


def test_a_release_that_doesnt_speculate_in_these_modes_leaves_their_cases_out(workers):
    names = {name for name, _, _ in FAULTS.values()} - {LOGITS}
    report = run(workers, "vllm==0.30.0", names)
    assert {case.name for case in report.left_out} == names
