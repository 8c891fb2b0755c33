"""`check --serve`, and an engine's own settings in a suite."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftaudit.cases.parts import VerifierSpec
from draftaudit.engines.sglang import launch as sglang
from draftaudit.engines.vllm import launch as vllm
from draftaudit.errors import InputError
from draftaudit.plan.deployment import deployment_suite
from draftaudit.plan.options import RunOptions
from draftaudit.plan.requests import read_request
from draftaudit.plan.suites import open_suite
from draftaudit.run.audit import audit
from draftaudit.verifiers import loading
from draftaudit.verifiers.deployment import ParsedSettings
from draftaudit.verifiers.launch_line import LaunchLine


def as_written(module, monkeypatch, package, command):
    """Without the engine's parser, as for a release that can't be imported."""
    monkeypatch.setattr(
        module, "parse_by_engine", lambda *args: ParsedSettings.as_written(args[3], "it isn't tried")
    )
    spec = VerifierSpec(adapter=package.partition("=")[0], package=package)
    source = loading.Source(loading.locate(spec, loading.adapter_class(spec.adapter)))
    return module.read_launch(source, LaunchLine.parse(command))


@pytest.mark.parametrize(
    "pasted",
    [
        "\ufeff# prod\r\nHF_TOKEN=abc VLLM_X=0 vllm serve '<m>' \\\r\n"
        " --api-key k l --max-tokens 5 > log 2>&1 &",
        "export VLLM_X=0 HF_TOKEN=abc; uv run vllm serve '<m>' --api-key k l\n  --max-tokens 5 | tee log",
        "docker run --gpus all -e VLLM_X=0 --env=HF_TOKEN=abc vllm/vllm-openai:v1 '<m>'"
        " --api-key k l --max-tokens 5",
    ],
)
def test_a_line_is_read_as_pasted_from_a_script_and_keeps_no_secret(pasted):
    line = LaunchLine.parse(pasted)
    assert line.environment == {"HF_TOKEN": "hidden", "VLLM_X": "0"} and LaunchLine.parse(str(line)) == line
    words = line.after("vllm serve", r"\S*vllm-openai\S*", r"\w+ run")
    assert words == ["<m>", "--api-key", "hidden", "hidden", "--max-tokens", "5"]


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("'m", "no closing quotation"),
        ("<model> --speculative-config.method eagle", "Put a value in its place"),
        ("m", "doesn't speculate"),
        ("m --speculative-config {method:eagle}", "isn't a JSON object"),
        ("m --speculative-config.num_speculative_tokens $K", "Give a number"),
        ("m --speculative-config.rejection_sample_method blok", "It has: block"),
    ],
)
def test_a_bad_line_gets_its_fix(monkeypatch, flags, advice):
    with pytest.raises(InputError, match=advice):
        as_written(vllm, monkeypatch, "vllm==0.32.0", f"vllm serve {flags}")


@given(st.text(alphabet="ab A=_-\\'\"#;&|<>2\n"))
@settings(derandomize=True, deadline=None)
def test_any_text_is_a_line_that_survives_being_written_or_is_refused(text):
    with suppress(InputError):
        line = LaunchLine.parse(text)
        assert LaunchLine.parse(str(line)) == line


def test_a_request_keeps_its_numbers_and_names_what_is_unknown():
    written = {"messages": [], "top_k": -1, "seed": 0, "extra_body": {"min_p": 0.1, "typical_p": 0.9}}
    request = read_request(json.dumps(written | {"logit_bias": {"50256": -3}}), {"temperature": 0.6})
    assert request.keys == {"temperature": 0.6, "min_p": 0.1, "logit_bias": {1: -3}}
    assert request.seeded and request.unknown == ["typical_p"]


@pytest.mark.parametrize(
    ("start", "config", "paths"),
    [
        ("", {"method": "ngram"}, [("vllm", "standard", "fixed"), ("vllm-v1", "standard", "fixed")]),
        ("VLLM_USE_V2_MODEL_RUNNER=1", {"rejection_sample_method": "block"}, [("vllm", "block", "fixed")]),
        (
            "VLLM_USE_V2_MODEL_RUNNER=0",
            {"draft_sample_method": "probabilistic"},
            [("vllm-v1", "standard", "sampled")],
        ),
    ],
)
def test_a_runner_that_is_not_settled_is_audited_both_ways(monkeypatch, start, config, paths):
    command = f"{start} vllm serve m --speculative-config '{json.dumps(config)}'"
    deployment = as_written(vllm, monkeypatch, "vllm==0.32.0", command)
    assert [(path.adapter, path.method, path.drafts) for path in deployment.paths] == paths
    assert not deployment.doubts


@pytest.mark.parametrize(
    ("flags", "sampler", "drafts", "window"),
    [
        ("NGRAM", "tree", "ngram", 11),
        ("EAGLE3 --speculative-eagle-topk 4 --speculative-num-draft-tokens 8", "tree", "beam", 7),
        ("NEXTN --speculative-num-steps=2 --speculative-use-rejection-sampling", "chain", "sampled", 2),
    ],
)
def test_sglang_takes_the_verifier_that_its_flags_choose(monkeypatch, flags, sampler, drafts, window):
    command = f"python -m sglang.launch_server --speculative-algorithm {flags} --enable-watermark"
    command += " --speculative-accept-threshold-single 0" * (sampler == "tree")
    (path,), _, (doubt,), *_ = as_written(sglang, monkeypatch, "sglang==1.0.1", command)
    assert (path.options["sampler"], path.drafts, path.window) == (sampler, drafts, window)
    assert "enable_watermark" in doubt and not path.options.get("threshold_single")


def test_the_release_reads_its_own_line_and_a_setting_in_doubt_keeps_the_run_from_being_green(workers):
    flags = "-tp 2 --speculative-config.method eagle --speculative-config.model d --logits-processors a:B"
    line = LaunchLine.parse(f"vllm serve m {flags} --speculative-config.num_speculative_tokens 2")
    source = VerifierSpec(adapter="vllm", package="vllm==0.35.0")
    suite = deployment_suite(
        source, line, ['{"temperature": 0.7, "logprobs": true, "top_logprobs": 3}', '{"min_p": 0.1}'], workers
    )
    assert [(kind.temperature, kind.min_p) for kind in suite.cases[-1].mix] == [(0.7, 0), (1, 0.1)]
    assert {case.name: case.top_logprobs for case in suite.cases if case.logprobs} == {
        "request-1/logprobs": (3,)
    }
    assert "V2 model runner" in suite.notes[0] and "draft_sample_method greedy" in suite.notes[0]
    assert {(case.window.max, case.mode) for case in suite.cases} == {
        (2, "standard verification, fixed drafts")
    }
    report = audit(suite, RunOptions(cases=("request-1/plain",)), workers)
    assert report.cases[0].verdict == "pass" and report.exit_code == 3
    assert "logits_processors" in report.doubts[0]


def test_a_production_config_shapes_a_case_or_refuses_it(workers, tmp_path):
    (tmp_path / "suite.yaml").write_text("""
version: 1
defaults:
  verifier:
    adapter: vllm
    package: vllm==0.28.0
    options:
      speculative_config: {method: eagle, num_speculative_tokens: 1, draft_sample_method: probabilistic}
  target: {rows: [[0.1, 0.5, 0.4]]}
  window: 3
  trials: 50000
cases:
  - {name: sampled, proposal: {kind: sampled, rows: [[0.6, 0.38, 0.02]]}}
  - {name: fixed, proposal: {kind: fixed, next: [0]}}
""")
    report = audit(open_suite(tmp_path / "suite.yaml"), RunOptions(backend="native"), workers)
    sampled, fixed = report.cases
    assert sampled.verdict == "fail" and report.faults[0].recognised.name == "shared noise"
    assert "takes a proposal with a q" in fixed.error
    assert any("`window`" in note for note in report.notes)
    assert any("doesn't read method" in note for note in sampled.verifier.notes)
