"""vLLM's own loop. Booting is costly, so these tests share one release, and few ways of booting it."""

import json

from draftaudit.cli import main

SUITE = """
    version: 1
    include: ["builtin:toys/engine-loop"]
    defaults: {target: second-order, proposal: fixed, window: 2, method: block, trials: 512, tolerance: 0.5}
    cases:
"""


def test_check_finds_the_block_fault_and_blames_speculation(tmp_path, capsys):
    command = ["check", "vllm==0.32.0", "--case", "vllm-engine/block-fixed", "--workers", "1"]
    assert main([*command, "--out", str(tmp_path)]) == 1
    (case,) = json.loads((tmp_path / "report.json").read_text())["cases"]
    assert case["checks"]["law"]["status"] == "fail"
    assert abs(case["marginals"][2][0] - 5 / 12) < 0.03  # prefill gives the first token
    assert case["checks"]["events"]["events"]["reused-slot"] > 0
    assert [(cause["change"], cause["law"]) for cause in case["causes"]] == [("speculation off", "pass")]
    assert "speculation is at fault" in capsys.readouterr().out


def test_a_fault_in_the_runner_is_caught_and_an_event_that_never_happens_is_no_pass(audited):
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
      - name: stays-in-its-block
        verifier: *patched
        prompt: {position: 17}
        length: 2
        logprobs: raw
        engine: {events: [abort, stop-in-round]}
        """,
        diagnose=True,
    )
    grown, short = report.cases
    assert "context that isn't its own" in grown.checks["contract"].reason
    assert [cause.law for cause in grown.causes] == ["fail"]
    assert [short.checks[name].status for name in ("law", "contract", "logprobs")] == ["pass"] * 3
    assert short.verdict == "inconclusive"
    assert short.checks["events"].reason == "the engine's loop had no stop-in-round"


def test_an_engine_that_does_not_boot_is_never_a_pass(audited, tmp_path):
    (tmp_path / "fork/vllm/v1/engine").mkdir(parents=True)
    (tmp_path / "fork/vllm/v1/engine/llm_engine.py").touch()
    (tmp_path / "fork/vllm/__init__.py").write_text("import a_missing_piece")
    report = audited(
        SUITE
        + """
      - {name: required, optional: true, verifier: {adapter: vllm-engine, path: fork}}
      - name: if-it-can
        optional: true
        verifier: {adapter: vllm-engine, path: fork, options: {if_it_boots: true}}
        """
    )
    (required,), (left_out,) = report.cases, report.left_out
    for reason in (required.error, left_out.reason):
        assert "vllm/__init__.py:1 raised ModuleNotFoundError: No module named 'a_missing_piece'" in reason
    assert not report.ok
