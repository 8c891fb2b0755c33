"""vLLM's own loop. Booting is costly, so one engine shows all that it can."""

import pytest

from draftaudit.report.text import explained

pytestmark = [pytest.mark.slow, pytest.mark.network]
SUITE = """
    version: 1
    include: ["builtin:toys/engine-loop"]
    defaults: {target: second-order, proposal: fixed, window: 2, method: block, trials: 320, tolerance: 0.5}
    cases:
"""


def test_faults_are_found_and_blamed_and_an_event_that_never_happens_is_no_pass(audited):
    """The patch bites only a trial that outgrows its block of 16. The coin meets the release's own fault."""
    report = audited(
        SUITE
        + """
      - name: outgrows-its-block
        verifier: &patched
          adapter: vllm-engine
          package: vllm==0.32.0
          patches:
            - file: vllm/v1/worker/gpu/model_runner.py
              find: req_new_block_ids, overwrite=False
              replace: req_new_block_ids, overwrite=True
        prompt: {position: 26}
        length: 7
      - name: coin
        verifier: *patched
        target: coin
        proposal: {kind: fixed, next: [0, 0]}
        prompt: {position: 17}
        trials: 1024
        engine: {events: reused-slot}
      - name: short
        verifier: *patched
        prompt: {position: 17}
        length: 2
        logprobs: raw
        top_logprobs: [2, null, 0]
        engine: {events: [abort, stop-in-round]}
        """,
        diagnose=True,
    )
    grown, coin, short = report.cases
    assert [case.error for case in report.cases] == [None] * 3
    assert "context that isn't its own" in grown.checks["contract"].reason
    assert "the plain sampler or its loop is at fault" in explained(grown)

    assert coin.failures == ["law", "keys", "scenario"]  # some generated requests outgrow their blocks
    assert coin.checks["keys"].facts["caller"] == "rejection_sampler_utils.py"
    assert abs(coin.marginals[2][0] - 5 / 12) < 0.05  # prefill gives the first token
    assert coin.checks["events"].events == {"reused-slot": 1024 - 256}
    assert "speculation is at fault" in explained(coin)

    assert [short.checks[name].status for name in ("law", "contract", "logprobs")] == ["pass"] * 3
    assert short.checks["events"].status == "inconclusive"
    assert short.checks["events"].reason == "the engine's loop had no stop-in-round"


def test_stale_padding_shows_only_in_the_graphs_of_the_runner_that_has_it(audited):
    report = audited(
        """
    version: 1
    include: ["builtin:toys/engine-loop"]
    defaults:
      verifier:
        adapter: vllm-engine
        package: vllm==0.32.0
        patches:
          - file: vllm/v1/worker/gpu/spec_decode/speculator.py
            find: "self.idx_mapping[num_reqs:].fill_(-1)"
            replace: pass
      target: second-order
      proposal: sampled
      window: 3
      length: 3
      prompt: {position: 26}
      seeds: none
      logprobs: processed
      trials: 128
      tolerance: 1
    cases:
      - {name: graphs, engine: {speculator: eagle, slots: 16}}
      - name: eager
        engine: {speculator: eagle, slots: 16, graphs: false, settings: {enforce_eager: false}}
      - name: v1
        engine: {speculator: eagle, slots: 16, events: graph-replay, settings: {VLLM_USE_V2_MODEL_RUNNER: 0}}
        grammar: [[{0: 1, 1: 0, 2: 0}, {1: 0, 2: 2}, {0: 1, 2: 0}], []]
        """
    )
    graphs, eager, v1 = report.cases
    assert graphs.checks["scenario"].code == "scenario.graphs-differ"
    assert (eager.verdict, v1.verdict) == ("pass", "pass")
    assert eager.checks["scenario"].traffic.twinned == 0 < v1.checks["scenario"].traffic.twinned


def test_an_engine_that_does_not_boot_is_never_a_pass(audited, tmp_path):
    (tmp_path / "fork/vllm/v1/engine").mkdir(parents=True)
    (tmp_path / "fork/vllm/v1/engine/llm_engine.py").touch()
    (tmp_path / "fork/vllm/__init__.py").write_text("import vllm.a_missing_piece")
    report = audited(
        SUITE
        + """
      - {name: required, optional: true, verifier: {adapter: vllm-engine, path: fork}}
      - name: if-it-can
        optional: true
        verifier: {adapter: vllm-engine, path: fork, options: {if_it_boots: true}}
        """
    )
    assert [case.error_code for case in report.cases] == ["source.wont-boot"] * 2
    assert "vllm/__init__.py:1 raised ModuleNotFoundError" in report.cases[0].error
    assert report.exit_code == 3


def test_the_samplers_take_their_gpu_path_throughout(audited):
    """One kernel leaves a lone top-p to another, which the engine launches only for a tensor on a GPU."""
    (case,) = audited(
        SUITE
        + """
      - name: top-p-beside-top-k
        verifier: {adapter: vllm-engine, package: vllm==0.35.0}
        target: {rows: [[0.4, 0.3, 0.2, 0.1]]}
        proposal: {kind: fixed, next: [0]}
        method: standard
        prompt: {position: 5}
        length: 2
        logprobs: processed
        engine:
          graphs: false
          requests:
            - {prompt: [0, 0, 0, 0, 0], max_tokens: 8, seed: 1, top_k: 2, logprobs: 4}
            - {prompt: [0, 0, 0, 0, 0], max_tokens: 8, seed: 2, top_p: 0.6, logprobs: 4}
        """
    ).cases
    assert case.verdict == "pass" and case.checks["scenario"].traffic.compared == 4 * 16
