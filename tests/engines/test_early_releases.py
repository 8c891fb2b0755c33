"""Releases that are laid out otherwise than the latest, and a fork that has renamed its package."""

import json

import pytest

from draftaudit.verifiers.detect import detect

pytestmark = [pytest.mark.slow, pytest.mark.network]

V1 = "vllm/v1/sample/rejection_sampler.py"


@pytest.fixture
def play(audited):
    def run(adapter, package, patches=(), **keys):
        case = {"name": "case", "target": "sticky", "window": 3, "trials": 4096, "tolerance": 0.2}
        case |= {"proposal": {"kind": "fixed", "next": [1, 2, 2]}, "paired": False, "calls": 16}
        case |= {"verifier": {"adapter": adapter, "package": package, "patches": patches}} | keys
        return audited(json.dumps({"version": 1, "include": ["builtin:toys/markov"], "cases": [case]})).cases[
            0
        ]

    return run


def patch(file, find, replace):
    return [{"file": file, "find": find, "replace": replace}]


def test_lmdeploy_once_gave_a_request_the_greedy_flag_of_another(play):
    assert "contract" in play("lmdeploy", "lmdeploy==0.16.0", temperature=[0, 1]).failures
    file, flags = "lmdeploy/pytorch/spec_decode/reject_sampler.py", "(sampling_inputs.top_k == 1)"
    by_request = patch(file, flags, "(sampling_inputs.top_k[::num_spec_tokens] == 1)")
    result = play("lmdeploy", "lmdeploy==0.16.0", by_request, temperature=[0, 1])
    assert result.verdict == "pass" and not any("pin" in note for note in result.verifier.notes)


def test_sglang_says_that_its_verifier_is_borrowed_and_answers_for_the_code_around_it(play):
    result = play("sglang", "sglang==0.5.13", temperature=0.5)
    assert result.verdict == "pass"
    assert ("verifier", "substituted") in {(one.kind, one.cause) for one in result.verifier.omissions}
    untempered = patch("sglang/srt/speculative/eagle_info_v2.py", " / expanded_temperature", "")
    assert "law" in play("sglang", "sglang==0.5.13", untempered, temperature=0.5).failures


def test_vllm_once_wrote_another_greedy_temperature_than_its_verifier_looked_for(play):
    assert "law" in play("vllm-v1", "vllm==0.11.0", temperature=[0, 1]).failures
    agreed = patch(V1, "GREEDY_TEMPERATURE: tl.constexpr = -1", "GREEDY_TEMPERATURE: tl.constexpr = 0")
    assert play("vllm-v1", "vllm==0.11.0", agreed, temperature=[0, 1]).verdict == "pass"


@pytest.mark.parametrize(("temperature", "failures"), [(1, []), (0.5, ["logprobs"])])
def test_vllm_once_tempered_the_raw_logprobs_of_drafts(play, temperature, failures):
    """This release also packs its logprobs, with no rows for rejected drafts."""
    result = play("vllm-v1", "vllm==0.13.0", logprobs="raw", temperature=temperature)
    assert result.error is None and result.failures == failures


def test_the_last_v1_runner_bans_the_stop_token_of_a_bonus_row_too_long(play):
    assert "law" in play("vllm-v1", "vllm==0.33.0", window=1, stop_tokens=[2], min_tokens=1).failures


def test_a_renamed_fork_is_detected_and_its_own_files_run(play):
    fork, file = "aphrodite-engine==0.24.1", V1.replace("vllm", "aphrodite")
    assert [spec.adapter for spec in detect(fork)] == ["vllm", "vllm-v1"]
    result = play("vllm-v1", fork, temperature=0.5)
    assert result.verdict == "pass" and file in result.verifier.files
    untempered = patch(file, "logits.div_(temperature.unsqueeze(-1))", "pass")
    assert "law" in play("vllm-v1", fork, untempered, temperature=0.5).failures
