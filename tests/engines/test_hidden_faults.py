"""Faults that show only if the adapter gives the engine what it meets in service."""

import json

import pytest

from draftaudit.cases.parts import VerifierSpec
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import battery
from draftaudit.run.audit import audit
from tests.suites import patched

pytestmark = [pytest.mark.slow, pytest.mark.network]

SGLANG = {"adapter": "sglang", "package": "sglang==1.0.1"}
V1 = {"adapter": "vllm-v1", "package": "vllm==0.33.0"}
LMDEPLOY = {"adapter": "lmdeploy", "package": "lmdeploy==0.18.0"}
TRANSFORMERS = {"adapter": "transformers", "package": "transformers==5.27.1"}
CHAIN = "sglang/kernels/ops/speculative/reject_sampling.py"
SAMPLER = "vllm/v1/sample/rejection_sampler.py"
GENERATION = "transformers/generation/utils.py"
SPLIT = {"vocabulary": {"size": 4100}, "batch": 50, "trials": 300}


@pytest.mark.parametrize(
    ("verifier", "keys"),
    [
        (
            patched(SGLANG, CHAIN, "tl.atomic_xchg(Arrived + pid, 0,", "tl.atomic_add(Arrived + pid, 0,"),
            SPLIT,
        ),
        (patched(V1, SAMPLER, "q.exponential_()", "q.uniform_() if q.is_cuda else q.exponential_()"), {}),
        (
            patched(
                TRANSFORMERS, GENERATION, "q = candidate_logits.softmax(dim=-1)", "q = candidate_logits.exp()"
            ),
            {},
        ),
        (
            patched(
                TRANSFORMERS,
                GENERATION,
                "[:, -candidate_length:]\n    # Gets",
                "[:, 1 : candidate_length + 1]\n    # Gets",
            ),
            {},
        ),
        (
            patched(
                LMDEPLOY,
                "lmdeploy/pytorch/spec_decode/spec_agent.py",
                "last_token_indices = last_token_indices - num_rejected_tokens",
                "next_token_ids = output_token_ids[:, 0]",
            ),
            {},
        ),
    ],
    ids=["scratch-kept", "is-cuda", "unnormalised-q", "text-before-drafts", "next-token"],
)
def test_it_is_caught(audited, verifier, keys):
    toy = {"target": {"rows": [[0.1, 0.6, 0.3]]}, "proposal": {"kind": "sampled", "rows": [[0.8, 0.1, 0.1]]}}
    case = {"name": "a", "verifier": verifier, "window": 2, "trials": 2000} | toy | keys
    (result,) = audited(json.dumps({"version": 1, "cases": [case]})).cases
    assert result.verdict == "fail", result.error


@pytest.mark.parametrize(
    ("verifier", "variant"),
    [
        (
            patched(
                SGLANG,
                "sglang/srt/speculative/eagle_utils.py",
                "/ torch.iinfo(torch.uint32).max",
                "/ 2**33",
            ),
            "sglang-deterministic",
        ),
        (patched(V1, SAMPLER, "q[i].exponential_(", "q[i].uniform_("), "vllm-v1-seeded"),
        (
            patched(
                {"adapter": "vllm", "package": "vllm==0.35.0"},
                "vllm/v1/worker/gpu/spec_decode/rejection_sampler.py",
                "                draft_sampled[lo:hi],",
                "                draft_sampled[: hi - lo],",
            ),
            "vllm-split",
        ),
    ],
)
def test_check_reaches_an_engines_other_paths(workers, verifier, variant):
    suite = battery([VerifierSpec(**verifier)], probes=False)
    cases = ("standard-fixed", f"{variant}/standard-fixed")
    report = audit(suite, RunOptions(cases=cases, trials=20_000, backend="native", diagnose=False), workers)
    assert [case.verdict for case in report.cases] == ["pass", "fail"]
