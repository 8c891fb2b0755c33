"""SGLang's own loop, and our drafters served in it. An import is costly, so cases share a source."""

import json
import textwrap

import pytest

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.load import load_suite
from draftaudit.cli import main
from draftaudit.errors import Unsupported
from draftaudit.verifiers import loading
from tests.suites import suite

pytestmark = pytest.mark.network

# Each patch is a fault of one kind of Markov head, and changes nothing for the others.
SUITE = """
    version: 1
    include: ["builtin:toys/engine-loop"]
    defaults:
      verifier:
        adapter: sglang-engine
        package: sglang==0.5.20
        patches:
          - file: sglang/srt/speculative/dspark_components/dspark_draft.py
            find: "    draft_tokens, corrected_logits = markov_head.sample_block("
            replace: |2-
                  kind = type(markov_head).__name__, markov_head.markov_w1.weight.shape[1]
                  base_logits = base_logits.flip(1) if kind == ("GatedMarkovHead", 4) else base_logits
                  draft_tokens, corrected_logits = markov_head.sample_block(
          - file: sglang/srt/speculative/dspark_components/dspark_draft.py
            find: "    return DraftBlockResult("
            replace: |2-
                  corrected_logits += 4 * base_logits if kind == ("VanillaMarkov", 4) else 0
                  return DraftBlockResult(
      target: second-order
      dtype: bfloat16
      prompt: {position: 3}
      window: 2
      length: 4
      trials: 256
      tolerance: 0.9
    cases:
      - {name: dspark, proposal: {kind: dspark, head: rnn, width: 32}}
      - {name: other-q-reported, proposal: {kind: dspark, head: vanilla, width: 32}, trials: 512}
      - {name: other-q-drafted, proposal: {kind: dspark, head: gated, width: 32}, trials: 128}
      - name: flashmap
        proposal: {kind: flashmap, width: 64, block: 16, jumps: 2, bank: {size: 128, top_k: 2}}
      - name: disturbed
        proposal: sampled
        prompt: {position: 26}
        length: 6
        engine: {events: [reused-slot, preemption, chunked-prefill, cached-prefix, overlap, abort]}
        grammar: [[{0: 1, 1: 0, 2: 0}, {1: 0, 2: 2}, {0: 1, 2: 0}], []]
        logprobs: processed
        top_logprobs: [2, null, 0]
      - name: min-tokens  # the release's own fault. These events share the engine above
        proposal: sampled
        prompt: {position: 26}
        stop_tokens: [0]
        min_tokens: 3
        trials: 128
        engine: {events: [preemption, chunked-prefill]}
"""

WITH_CUDA = """
    version: 1
    include: ["builtin:toys/engine-loop"]
    defaults:
      verifier: {adapter: sglang-engine, package: sglang==1.0.1}
      target: second-order
      proposal: fixed
      prompt: {position: 5}
      window: 3
      length: 4
      trials: 192
      tolerance: 0.9
    cases:
      - {name: tree, proposal: {kind: beam, rows: [[0.5, 0.2, 0.3]], width: 2, depth: 2}}
      - {name: dflash, engine: {speculator: dflash, events: overlap}}
      - {name: stops, engine: {speculator: dflash, stop_strings: [[2], [1]]}, prompt: {token: 1, position: 5}}
      - name: ngram
        engine: {speculator: ngram}
        target: {rows: [[0.1, 0, 0, 0, 0, 0, 0, 0.9]]}
        proposal: {kind: fixed, next: [0]}
        window: 11
        length: 2
      - {name: samples, proposal: sampled, engine: {n: 4, events: [graph-replay, abort]}}
      - name: state
        engine: {model: dense, speculator: eagle, events: [cached-prefix, graph-replay]}
        proposal: {kind: fixed, next: [0]}
      - name: keyed
        proposal: sampled
        engine: {speculator: eagle, settings: {enable_deterministic_inference: true}}
"""


@pytest.mark.slow
def test_served_drafters_and_toys_pass_and_faults_of_the_worker_dont(tmp_path):
    file = tmp_path / "suite.yaml"
    file.write_text(textwrap.dedent(SUITE))
    main([str(file), "--workers", "1", "--time-limit", "600", "--no-diagnosis", "--out", str(tmp_path)])
    cases = {case["name"]: case for case in json.loads((tmp_path / "report.json").read_text())["cases"]}
    assert [cases[name]["verdict"] for name in ("dspark", "flashmap", "disturbed")] == ["pass"] * 3
    assert cases["other-q-reported"]["checks"]["law"]["status"] == "fail"
    assert cases["other-q-drafted"]["error_code"] == "served.another-q"
    assert cases["min-tokens"]["checks"]["law"]["code"] == "law.forbidden-token"


@pytest.mark.slow
def test_the_speculators_that_verify_in_cuda_run_and_show_the_releases_faults(audited):
    report = audited(WITH_CUDA)
    cases = {case.name: case for case in report.cases}
    assert "contract" in cases.pop("stops").failures
    assert "law" in cases.pop("ngram").failures
    assert {case.verdict for case in cases.values()} == {"pass"}
    assert cases["keyed"].checks["keys"].status == "pass"
    assert cases["keyed"].checks["scenario"].traffic.twinned > 0
    assert cases["state"].checks["state"].traffic.compared > 0
    assert {fault.recognised.name for fault in report.faults} == {
        "later stop string wins",
        "NGRAM inflates token 0",
    }


@pytest.mark.slow
def test_the_oldest_loop_runs_past_a_stop_in_its_last_round(audited):
    verifier = {"adapter": "sglang-engine", "package": "sglang==0.5.17"}
    report = audited(suite(verifier=verifier, stop_tokens=[0], length=3, trials=128, tolerance=0.9))
    assert report.cases[0].checks["contract"].code == "contract.past-stop"
    assert [fault.recognised.name for fault in report.faults] == ["length outranks a stop"]


@pytest.mark.parametrize(
    ("adapter", "options", "has_q", "engine"),
    [
        ("sglang", {}, True, {"speculator": "eagle"}),
        ("sglang", {"sampler": "dflash"}, False, {"speculator": "dflash"}),
        (
            "sglang",
            {"sampler": "tree", "threshold_acc": 0.5},
            False,
            {"speculator": "eagle", "settings": {"speculative_accept_threshold_acc": 0.5}},
        ),
        ("sglang", {"sampler": "chain"}, False, None),
        ("sglang", {"sampler": "target-only"}, False, None),
        ("sglang-dspark", {}, True, {"speculator": "dspark"}),
        ("sglang-dspark", {"blockwise": True}, True, None),
    ],
)
def test_the_loop_stands_in_only_where_it_runs_the_same_verifier(make_case, adapter, options, has_q, engine):
    proposal = {} if has_q else {"proposal": {"kind": "fixed", "next": [0]}}
    case = make_case(
        verifier={"adapter": adapter, "package": "sglang==1.0.1", "options": options}, **proposal
    )
    fallback = loading.adapter_class(adapter).fallback(case)
    assert fallback == (engine and ("sglang-engine", EngineSpec(**engine)))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"dtype": "float32"}, "Give bfloat16"),
        ({"proposal": {"kind": "dspark", "fault": "untempered-q"}}, "Patch the engine"),
        ({"proposal": {"kind": "flashmap", "jumps": 2}}, "noise bank"),
        ({"engine": {"graphs": True}}, "without CUDA graphs"),
        ({"engine": {"speculator": "eagle"}}, "needs the speculator dspark"),
        ({"repetition_penalty": 2}, "doesn't count the prompt"),
        ({"engine": {"speculator": "dflash"}}, "gives no q"),
        ({"engine": {"speculator": "ngram"}, "proposal": {"kind": "fixed", "next": [0]}}, "machine code"),
    ],
)
def test_what_cant_be_played_is_said_before_booting(make_case, changes, reason):
    verifier = {"adapter": "sglang-engine", "package": "sglang==0.5.20"}
    case = make_case(**{"verifier": verifier, "proposal": {"kind": "dspark"}, "dtype": "bfloat16"} | changes)
    with pytest.raises(Unsupported, match=reason):
        loading.load(case.verifier).adapter.describe(case)


def test_the_served_suite_names_each_cases_drafter():
    cases = load_suite("builtin:served").cases
    assert all(case.name.startswith(case.proposal.kind) for case in cases)
    assert {case.proposal.kind for case in cases if case.expect != "pass"} == {"dspark", "flashmap"}
