"""`rollouts` and `audit_rollouts`, on text that transformers samples from a tiny model."""

import copy
import enum
import json
import os

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import draftaudit
from draftaudit import InputError
from draftaudit.cli import main
from draftaudit.models.rollouts import Rollout, Sampling
from draftaudit.real import sampled
from draftaudit.real.rollout_files import read_rollouts
from draftaudit.real.weights import LocalModel

pytestmark = pytest.mark.slow

LINE = {"prompt": [1, 2], "tokens": [3, 4], "params": {"temperature": 0.5, "top_k": -1}}
READ = Rollout([1, 2], [3, 4], Sampling(0.5))


@pytest.fixture(scope="module")
def model():
    """A model that caps its logits after the head, and whose dropout is on."""
    from transformers import Gemma2Config, Gemma2ForCausalLM

    torch.manual_seed(0)
    sizes = dict(
        hidden_size=16, intermediate_size=16, num_attention_heads=1, num_key_value_heads=1, head_dim=16
    )
    settings = dict(
        final_logit_softcapping=4.0, attention_dropout=0.5, initializer_range=0.5, tie_word_embeddings=False
    )
    return Gemma2ForCausalLM(
        Gemma2Config(vocab_size=40, num_hidden_layers=1, eos_token_id=None, **sizes, **settings)
    )


def sample(model, seed, count=32, claimed=None, **params):
    torch.manual_seed(seed)
    prompts, params = torch.randint(3, 40, (count, 3)), {"temperature": 1.0, "top_k": 0} | params
    texts = copy.deepcopy(model).eval().generate(prompts, do_sample=True, max_new_tokens=60, **params)
    return [{"prompt": text[:3], "tokens": text[3:], "params": claimed or params} for text in texts.tolist()]


def written(path, lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def finding(report):
    return report.cases[0].checks["sampled"]


def test_sliced_and_batched_rows_are_the_models_own_and_it_stays_in_training(model):
    batch = [Rollout([5, 6, 7], [8, 9, 10, 11, 12], Sampling()), Rollout([13], [14, 15], Sampling())]
    for rollout, parts in zip(batch, LocalModel(model).rows(batch, 2), strict=True):
        logits = copy.deepcopy(model).eval()(torch.tensor([rollout.prompt + rollout.tokens])).logits[0]
        rows = torch.cat([part.logprobs for part in parts])
        assert torch.allclose(rows, logits[len(rollout.prompt) - 1 : -1].log_softmax(1), atol=1e-5)
    assert all(module.training for module in model.modules())


def test_transformers_passes_with_enough_tokens_and_not_with_fewer(model):
    rollouts = sample(model, 1, 64, temperature=0.8, top_k=8, top_p=0.9)
    report = draftaudit.audit_rollouts(iter(rollouts), model)
    assert report.exit_code == 0 and finding(report).sampled.bound <= 0.05
    report = draftaudit.audit_rollouts(rollouts[:4], model)
    assert (report.exit_code, finding(report).code) == (3, "sampled.too-few-tokens")


def test_a_gross_fault_needs_no_control_and_ends_the_test(model):
    report = draftaudit.audit_rollouts(sample(model, 1, claimed={"temperature": 1}, top_k=1), model)
    assert (report.exit_code, finding(report).facts["bet"]) == (1, "top")
    assert report.cases[0].trials < 32


def test_a_small_drift_asks_for_a_control_which_tells_rounding_from_a_fault(model):
    def drifting(seed, count=48):
        return sample(model, seed, count, claimed={"top_k": 10}, top_k=11)

    report = draftaudit.audit_rollouts(drifting(1), model)
    assert (report.exit_code, finding(report).code) == (3, "sampled.needs-control")
    assert draftaudit.audit_rollouts(drifting(1), model, control=drifting(2), tolerance=0.15).exit_code == 0
    assert (
        draftaudit.audit_rollouts(drifting(1), model, control=sample(model, 2, 48, top_k=10)).exit_code == 1
    )


def test_a_control_of_another_model_is_no_pass(model):
    rollouts, control = (sample(model, seed, 16, claimed={"temperature": 1}, top_k=2) for seed in (1, 2))
    report = draftaudit.audit_rollouts(rollouts, model, control=control, tolerance=0.9)
    assert (report.exit_code, finding(report).code) == (3, "sampled.wrong-reference")


def test_rollouts_of_one_seed_count_once_and_masked_tokens_never(model):
    rollouts = [one | {"loss_mask": [1] * 50 + [0] * 10} for one in sample(model, 1, 2)]
    assert finding(draftaudit.audit_rollouts(rollouts * 20, model)).sampled.tokens == 100


def test_an_interrupted_run_resumes_to_the_same_figures_and_only_for_the_same_file(
    model, tmp_path, monkeypatch
):
    model.save_pretrained(tmp_path / "model")
    file, control = (written(tmp_path / f"{seed}.jsonl", sample(model, seed, 40)) for seed in (1, 2))
    words = [
        "rollouts",
        str(file),
        "--model",
        str(tmp_path / "model"),
        "--control",
        str(control),
        "--tolerance",
        "0.2",
    ]
    assert main([*words, "--out", str(tmp_path / "whole")]) == 0

    add, scored = sampled.SampledTest.add, []

    def interrupted(self, batch, reference):
        scored.append(len(batch))
        if len(scored) == 2:
            raise KeyboardInterrupt
        add(self, batch, reference)

    monkeypatch.setattr(sampled.SampledTest, "add", interrupted)
    words += ["--out", str(tmp_path / "parts")]
    assert [main(words), main([*words, "--resume"])] == [130, 0]
    assert sum(scored) == 40 + scored[1]
    whole, parts = (finding(draftaudit.read_report(tmp_path / name)) for name in ("whole", "parts"))
    assert whole == parts and (tmp_path / "parts" / "report.html").read_text().count("<svg") == 11
    written(file, sample(model, 3, 2))
    assert main([*words, "--resume"]) == 2


def test_a_token_that_the_model_lacks_is_named_by_its_line(model, tmp_path):
    with pytest.raises(InputError) as raised:
        draftaudit.audit_rollouts(written(tmp_path / "a.jsonl", [LINE, LINE | {"tokens": [40]}]), model)
    assert (raised.value.code, raised.value.facts["place"]) == (
        "input.unknown-token",
        f"{tmp_path}/a.jsonl:2",
    )


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('{"prompt": "a secret", "response": "text"}', "input.no-ids"),
        (json.dumps(LINE | {"tokens": ["a", "secret"]}), "input.no-ids"),
        (json.dumps(LINE | {"tokens": [3, -100]}), "input.format"),
        (json.dumps(LINE | {"prompt": []}), "input.format"),
        (json.dumps(LINE | {"logprobs": [-1]}), "input.format"),
        (json.dumps(LINE | {"top_logprobs": [{"secret": -1}, {}]}), "input.format"),
        (json.dumps(LINE | {"params": None}), "input.no-params"),
        (json.dumps(LINE | {"params": {"temperature": "secret"}}), "input.request.field"),
        (json.dumps(LINE | {"params": {"repetition_penalty": 1.1}}), "input.unknown-sampling"),
        (json.dumps(LINE | {"params": {"temprature": 0.5}}), "input.unknown-sampling"),
        ('{"prompt": [1], "secret', "input.format"),
        ("[" * 100_000, "input.format"),
    ],
    ids=range(12),
)
def test_a_bad_line_is_named_by_its_number_and_not_quoted(tmp_path, line, code):
    (file := tmp_path / "run.jsonl").write_text(f"{json.dumps(LINE)}\n\n{line}\n")
    with pytest.raises(InputError) as raised:
        list(read_rollouts(file))
    assert (raised.value.code, raised.value.facts["place"]) == (code, f"{file}:3")
    assert "secret" not in str(raised.value)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["1", "²", "top_k", "logit_bias", "stop"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sampled_from(["prompt", "tokens", "params", "logprobs", "top_logprobs", "loss_mask"]), VALUES)
def test_any_value_is_read_or_refused(key, value):
    try:
        assert len(list(read_rollouts([LINE | {key: value}]))) <= 1
    except InputError as error:
        assert error.facts["place"] == "rollout 1"


def test_a_file_from_windows_and_tensors_read_the_same(tmp_path):
    neutral = LINE | {
        "params": LINE["params"] | {"repetition_penalty": 1.0, "max_tokens": 9, "seed": 1, "logit_bias": None}
    }
    (file := tmp_path / "run.jsonl").write_bytes(f"\ufeff{json.dumps(neutral)} \r\n\r\n".encode())
    arrays = LINE | {"prompt": torch.tensor([1, 2]), "tokens": np.array([3, 4])}
    assert [one for source in (file, [arrays]) for _, one in read_rollouts(source)] == [READ, READ]


def test_the_token_that_an_engine_added_to_a_list_is_taken_out():
    ((_, rollout),) = read_rollouts([LINE | {"top_logprobs": [{"3": -9, "5": -1}, {"4": -0.5}]}])
    assert rollout.top_logprobs == [{5: -1}, {4: -0.5}]


class Status(enum.Enum):
    COMPLETED = "completed"


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.makedirs, (str(self.path),)


def test_slimes_dump_is_read_and_nothing_in_it_is_run(tmp_path, monkeypatch):
    monkeypatch.setattr(Status, "__reduce_ex__", lambda *_: (enum.Enum, ("completed",)))
    sample = {
        "prompt": "text",
        "tokens": [1, 2, 3, 4],
        "response_length": 2,
        "loss_mask": [1, 0],
        "rollout_log_probs": [-1.0, 0.0],
    }
    sample |= {
        "status": Status.COMPLETED,
        "rollout_routed_experts": np.ones(3),
        "multimodal_inputs": {"images": None},
    }
    torch.save(
        {"rollout_id": 0, "samples": [sample, sample | {"response_length": 0}]}, file := tmp_path / "0.pt"
    )
    read = [rollout for _, rollout in read_rollouts(file, Sampling(0.5))]
    assert read == [READ._replace(logprobs=[-1, 0], sampled=[True, False])]
    with pytest.raises(InputError) as raised:
        list(read_rollouts(file))
    assert raised.value.code == "input.no-params"

    torch.save({"samples": [sample | {"metadata": Touching(tmp_path / "made")}]}, file)
    with pytest.raises(InputError):
        list(read_rollouts(file, Sampling()))
    assert not (tmp_path / "made").exists()
