"""`check --serve`, and an engine's own settings in a suite."""

import argparse
import json
import shlex

import pytest
from huggingface_hub.errors import GatedRepoError

from draftaudit.cases.parts import VerifierSpec
from draftaudit.engines.sglang import launch as sglang
from draftaudit.engines.vllm import launch as vllm
from draftaudit.errors import InputError
from draftaudit.loop.launching import parse_words
from draftaudit.plan.deployment import deployment_suite
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import open_suite
from draftaudit.report.files import write_reports
from draftaudit.run.audit import audit
from draftaudit.verifiers import accelerators, loading
from draftaudit.verifiers.deployment import ParsedSettings, served_architecture
from draftaudit.verifiers.engine_text import EngineText
from draftaudit.verifiers.requests import parse_request, read_request, shaping_fields
from draftaudit.verifiers.shell import unknown

needs_an_engine = pytest.mark.network


@pytest.fixture
def model(tmp_path):
    """A model's folder, which asks for float16 and a top-k."""
    folder = tmp_path / "model"
    folder.mkdir()
    config = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "torch_dtype": "float16"}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "generation_config.json").write_text('{"do_sample": true, "top_k": 2}')
    return folder


def as_written(module, monkeypatch, package, command):
    """Read one server without the engine's parser, as for a release that can't be imported."""
    monkeypatch.setattr(
        module, "parse_by_engine", lambda *args: ParsedSettings.as_written(args[3].words, "no")
    )
    spec = VerifierSpec(adapter=package.partition("=")[0], package=package)
    source = loading.Source(loading.locate(spec, loading.adapter_class(spec.adapter)))
    (deployment,) = module.read_launch(source, command).deployments
    return deployment


@needs_an_engine
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("", "no-speculation"),
        ("--speculative-config {method:eagle}", "not-json"),
        ("--speculative-config ngram --speculative-config.num_speculative_tokens 3", "not-json"),
        ("--speculative-config.num_speculative_tokens many", "size"),
        ("--speculative-config.rejection_sample_method blok", "refused"),
    ],
)
def test_a_bad_line_is_bad_input(monkeypatch, model, flags, code):
    with pytest.raises(InputError) as raised:
        as_written(vllm, monkeypatch, "vllm==0.32.0", f"vllm serve {model} {flags}")
    assert raised.value.code == f"input.serve.{code}"


def test_only_a_flags_own_value_may_be_unknown_and_no_refusal_quotes_one():
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int)
    parser.add_argument("--eager", action="store_true")
    parsed, marks = parse_words(parser, ["--port", unknown("$PORT"), "--eager"])
    assert (parsed.eager, marks) == (True, {"port": unknown("$PORT")})
    for words in (["--eager", unknown("$EXTRA")], ["--port", "1", unknown("$EXTRA")]):
        with pytest.raises(InputError) as raised:
            parse_words(parser, words)
        assert raised.value.facts == {"name": "$EXTRA"}
    for words, flag in ((["--port", "secret"], "--port"), (["--api-key", "secret"], "--api-key")):
        with pytest.raises(InputError, match=flag) as raised:
            parse_words(parser, words)
        assert "secret" not in str(raised.value)


def test_a_setting_is_judged_by_whether_sampling_code_reads_it(tmp_path):
    files = {
        "sampler.py": "def sample(config):\n    return config.direct, is_turbo()\n",
        "helpers.py": "def is_turbo():\n    return envs.TURBO\n\n\ndef port():\n    return config.listen\n",
        "runner.py": "class Runner:\n    def __init__(self, config):\n        banned = config.banned\n"
        "        self.mask = list(banned)\n        self.memory = config.memory\n"
        "    def sample(self):\n        return self.mask\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    text = EngineText(tmp_path, "sampler", "runner")
    read = filter(text.sampling_reads, ("direct", "TURBO", "listen", "banned", "memory"))
    assert list(read) == ["direct", "TURBO", "banned"]


def test_a_request_is_repeated_without_its_text():
    written = {"messages": ["secret"], "top_k": -1, "seed": 7, "extra_body": {"min_p": 0.1, "typical_p": 0.9}}
    written |= {"logit_bias": {"50256": -3}, "bad_words": ["secret"], "regex": "secret", "logprobs": 2}
    fields, endpoint = parse_request(json.dumps(written))
    request, repeated = read_request(fields), json.dumps(shaping_fields(fields, endpoint))
    assert (request.keys["min_p"], request.keys["logit_bias"], endpoint) == (0.1, {1: -3}, "chat")
    assert request.seeded and request.unknown == ["typical_p"] and "secret" not in repeated
    fields, endpoint = parse_request(repeated)
    assert (read_request(fields), endpoint) == (request._replace(unknown=[]), "chat")


@needs_an_engine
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
def test_a_line_that_is_not_resolved_is_in_doubt_and_audited_every_way(
    monkeypatch, model, start, config, paths
):
    config = json.dumps(config | {"num_speculative_tokens": 2})
    command = f"{start} vllm serve {model} --speculative-config '{config}'"
    deployment = as_written(vllm, monkeypatch, "vllm==0.32.0", command)
    assert [(path.adapter, path.method, path.drafts) for path in deployment.paths] == paths
    assert len(deployment.doubts) == 1
    assert as_written(vllm, monkeypatch, "vllm==0.32.0", deployment.line).paths == deployment.paths


@needs_an_engine
@pytest.mark.parametrize(
    ("flags", "sampler", "drafts", "window"),
    [
        ("NGRAM", "tree", "ngram", 11),
        ("EAGLE3 --speculative-eagle-topk 4 --speculative-num-draft-tokens 8", "tree", "beam", 7),
        ("NEXTN --speculative-num-steps=2 --speculative-use-rejection-sampling", "chain", "sampled", 2),
    ],
)
def test_sglang_takes_the_verifier_that_its_flags_choose(monkeypatch, model, flags, sampler, drafts, window):
    command = f"python -m sglang.launch_server --model-path {model} --speculative-algorithm {flags}"
    (path,) = as_written(sglang, monkeypatch, "sglang==1.0.1", command).paths
    assert (path.options["sampler"], path.drafts, path.window) == (sampler, drafts, window)


@needs_an_engine
@pytest.mark.slow
def test_sglangs_defaults_go_by_endpoint_and_its_unhonoured_settings_are_named(monkeypatch, model):
    command = (
        f"SGLANG_ENABLE_NV_MEGA_RUNTIME_OPTIMIZATION=1 sglang serve {model} --speculative-algorithm DSPARK"
    )
    command += " --speculative-num-draft-tokens 4 --rl-on-policy-target fsdp --mem-fraction-static 0.8"
    command += """ --preferred-sampling-params '{"temperature": 0}'"""
    deployment = as_written(sglang, monkeypatch, "sglang==1.0.1", command)
    assert deployment.defaults == {"chat": {"top_k": 2}, "completions": {}, "native": {"temperature": 0}}
    assert deployment.dtype == "float16" and not deployment.paths[0].own_drafts
    _, policy, variable = deployment.doubts
    assert "rl_on_policy_target" in policy and "NV_MEGA" in variable


@needs_an_engine
def test_a_model_that_cannot_be_read_is_in_doubt_and_gets_no_state_case(monkeypatch, tmp_path):
    command = f"vllm serve {tmp_path} --speculative-config.num_speculative_tokens 2"
    deployment = as_written(
        vllm, monkeypatch, "vllm==0.32.0", f"{command} --dtype half --generation-config vllm"
    )
    assert len(deployment.doubts) == 2 and "it has no config.json" in deployment.doubts[1]
    assert deployment.model is None


@needs_an_engine
@pytest.mark.slow
def test_the_release_reads_its_own_line_and_no_secret_is_written(workers, model, tmp_path):
    lossy = {"rejection_sample_method": "synthetic", "synthetic_acceptance_length": 3}
    config = json.dumps({"method": "eagle", "model": "d", "num_speculative_tokens": 2} | lossy)
    line = f"TOKEN=SECRET vllm serve {model} -tp 2 --api-key SECRET --port $PORT --logits-processors a:SECRET"
    line += f""" --additional-config '{{"key": "SECRET"}}' --speculative-config {shlex.quote(config)}"""
    requests = [
        '{"temperature": 0, "prompt": "SECRET"}',
        '{"min_p": 0.1, "logprobs": true, "top_logprobs": 3}',
    ]
    suite = deployment_suite(VerifierSpec(adapter="vllm", package="vllm==0.35.0"), line, requests, workers)
    *toys, usual, _ = suite.cases
    assert (usual.engine.model["model_type"], usual.engine.speculator) == ("llama", "eagle")
    assert [(kind.temperature, kind.min_p, kind.top_k) for kind in toys[-1].mix] == [
        (0, 0, 2),
        (1, 0.1, 2),
    ]
    assert {(case.window.max, case.dtype) for case in suite.cases} == {(2, "float16")}
    assert [case.top_logprobs for case in toys if case.logprobs] == [(3,)]
    out = tmp_path / "out"
    report = audit(suite, RunOptions(cases=("request-1/small-batch",), diagnose=False, out=out), workers)
    write_reports(report, out)
    assert report.cases[0].verdict == "fail"  # a greedy request met a wrong draft, which was accepted
    assert len(report.doubts) == 2 and "logits_processors" in " ".join(report.doubts)
    assert not [file for file in out.rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()]


@needs_an_engine
@pytest.mark.slow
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
  trials: 20000
  calls: 16
cases:
  - {name: sampled, proposal: {kind: sampled, rows: [[0.6, 0.38, 0.02]]}}
  - {name: fixed, proposal: {kind: fixed, next: [0]}}
""")
    report = audit(open_suite(tmp_path / "suite.yaml"), RunOptions(backend="native"), workers)
    sampled, fixed = report.cases
    assert sampled.verdict == "fail" and report.faults[0].recognised.name == "shared noise"
    assert "takes a proposal with a q" in fixed.error
    assert any("`window`" in note for note in report.notes)
    assert any(one.kind == "setting" and "read method" in one.what for one in sampled.verifier.omissions)


@needs_an_engine
def test_the_state_is_audited_with_the_lines_own_switches(monkeypatch, tmp_path):
    text = {"model_type": "qwen3_5_text", "mtp_num_hidden_layers": 1}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "qwen3_5", "text_config": text}))
    line = f"VLLM_USE_V2_MODEL_RUNNER=0 vllm serve {tmp_path} --enable-prefix-caching --no-async-scheduling"
    line += " --mamba-cache-mode align --kv-cache-dtype fp8 --spec-method mtp --spec-tokens 2"
    deployment = as_written(vllm, monkeypatch, "vllm==0.32.0", line)
    engine = deployment.paths[0].loop.engine
    assert deployment.model["layer_types"] == ["linear_attention", "full_attention"]
    assert (engine["speculator"], engine["prefix_cache"], engine["scheduling"]) == ("mtp", True, "sync")
    assert engine["settings"]["mamba_cache_mode"] == "align" and "kv_cache_dtype" not in engine["settings"]
    assert engine["settings"]["VLLM_USE_V2_MODEL_RUNNER"] is False
    assert as_written(vllm, monkeypatch, "vllm==0.32.0", deployment.line).paths == deployment.paths


@needs_an_engine
def test_a_speculators_checkpoint_as_the_model_speculates_for_its_target(monkeypatch, model, tmp_path):
    own = {"proposal_methods": [{"speculative_tokens": 5}], "verifier": {"name_or_path": str(model)}}
    config = {"speculators_model_type": "eagle3", "speculators_config": own}
    (tmp_path / "config.json").write_text(json.dumps(config))
    deployment = as_written(vllm, monkeypatch, "vllm==0.32.0", f"vllm serve {tmp_path}")
    assert {(path.window, path.loop.engine["speculator"]) for path in deployment.paths} == {(5, "eagle3")}
    assert (deployment.model["model_type"], deployment.dtype) == ("llama", "float16")


@pytest.mark.parametrize(
    ("content", "model", "cause"),
    [
        (b'\xef\xbb\xbf{"model_type": "gemma2"} \r\n', "gemma2", None),
        (b'{\n"model_type": }', None, "line 2"),
        (b"[]", None, "isn't a JSON object"),
        (b'{"model_type": "mine", "ssm_state_size": 16}', "mamba2", "'mine'"),
    ],
)
def test_a_config_that_is_no_use_is_in_doubt_with_its_cause(tmp_path, content, model, cause):
    (tmp_path / "config.json").write_bytes(content)
    found, doubts = served_architecture(str(tmp_path), None)
    assert (found["model_type"] if isinstance(found, dict) else found) == model
    assert [cause in doubt for doubt in doubts] == ([True] if cause else [])


def test_a_gated_model_is_said_to_be_gated_without_the_hubs_own_words(monkeypatch):
    class Gated(GatedRepoError):
        def __init__(self):
            Exception.__init__(self, "token SECRET")

    def refuse(*args, **kwargs):
        raise Gated

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    _, [doubt] = served_architecture("owner/gated-model", None)
    assert "hf auth login" in doubt and "SECRET" not in doubt


@pytest.mark.parametrize(
    ("text", "accelerator"),
    [
        ("docker run rocm/vllm:latest vllm serve m", "rocm"),
        ("docker run lmsysorg/sglang:v1.0.1-rocm720-mi30x sglang serve m", "rocm"),
        ("HIP_VISIBLE_DEVICES=0 sglang serve m", "rocm"),
        ("SGLANG_USE_AITER=1 sglang serve m", "rocm"),
        ("# not for ROCm\nCUDA_VISIBLE_DEVICES=0 vllm serve amd/chip_model", None),
    ],
)
def test_a_line_implies_its_accelerator(text, accelerator):
    assert accelerators.implied_by(text) == accelerator


def test_only_a_gpu_like_the_pretended_one_is_beyond_doubt():
    names = map(accelerators.named, ("H200", "NVIDIA H100 80GB HBM3", "mi300x", "a100"))
    assert [len(list(accelerators.doubts(name, is_implied=False))) for name in names] == [0, 0, 1, 1]
    with pytest.raises(InputError):
        accelerators.named("")
