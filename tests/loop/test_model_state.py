"""Shrunk architectures, and the `state` check that serves them."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from draftaudit.cases.load import load_suite
from draftaudit.checks.state.study import study
from draftaudit.drivers.shrunk_models import servable
from draftaudit.errors import InputError, Unsupported
from draftaudit.loop.adapter import EngineLoopAdapter
from draftaudit.loop.messages import TokenLogprobs
from draftaudit.loop.traffic import Output, Traffic
from draftaudit.models.shrunk.architectures import STANDARD, config_of, kind_of, shrink
from draftaudit.models.shrunk.teacher import teacher_for
from draftaudit.models.shrunk.weights import seeded_network
from draftaudit.plan.options import RunOptions
from draftaudit.run.audit import audit
from draftaudit.sources import older_triton
from draftaudit.storage import DATA

LINEAR, FULL = "linear_attention", "full_attention"
QWEN = {
    "model_type": "qwen3_5",
    "auto_map": {"AutoConfig": "modeling.Config"},
    "text_config": {
        "model_type": "qwen3_5_text",
        "num_hidden_layers": 8,
        "layer_types": [LINEAR, LINEAR, LINEAR, FULL] * 2,
        "linear_key_head_dim": 128,
        "note": "/home/SECRET/run 7",
    },
}
MISTRAL = {"model_type": "mistral", "sliding_window": 4096}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "kind", "layers"),
    [
        (QWEN, "hybrid", {"layer_types": [LINEAR, FULL], "model_type": "qwen3_5_text"}),
        (MISTRAL, "sliding", {"num_hidden_layers": 2, "sliding_window": 20}),
        ({"model_type": "qwen2", "sliding_window": 4096, "use_sliding_window": False}, "dense", {}),
        ({"model_type": "qwen3_moe", "mlp_only_layers": [5, 6]}, "dense", {"mlp_only_layers": [1]}),
        (
            {"model_type": "nemotron_h", "hybrid_override_pattern": "M-M-M*-", "mamba_num_heads": 128},
            "mamba2",
            {"hybrid_override_pattern": "M-*"},
        ),
    ],
)
def test_shrinking_keeps_one_layer_of_each_kind_and_no_code_or_free_text(config, kind, layers):
    small = shrink(config)
    assert layers.items() <= small.items() and shrink(small) == small
    assert kind_of(json.dumps(config)) == kind_of(json.dumps(small)) == kind
    assert "auto_map" not in small and "SECRET" not in json.dumps(small)


@pytest.mark.parametrize(
    ("config", "code"),
    [({"model_type": "mine"}, "type"), ({}, "type"), ({"model_type": "llama", "hidden_size": "x"}, "config")],
)
def test_a_config_that_transformers_refuses_is_unsupported(config, code):
    with pytest.raises(Unsupported) as raised:
        shrink(config)
    assert raised.value.code == f"unsupported.model-{code}"


@pytest.mark.slow
@pytest.mark.parametrize("model", STANDARD)
def test_the_teacher_agrees_with_stepwise_decoding_and_notices_an_earlier_token(model):
    teacher, network = teacher_for(model, "float32"), seeded_network(config_of(model))
    prompt = np.random.default_rng(0).integers(32, size=30).tolist()
    made = network.generate(
        torch.tensor([prompt]), max_new_tokens=6, output_logits=True, return_dict_in_generate=True
    )
    tokens = made.sequences[0, len(prompt) :].tolist()
    exact = teacher.logits(prompt, tokens)
    assert np.abs(torch.cat(made.logits).numpy() - exact).max() < teacher.tolerance
    prompt[-4] = (prompt[-4] + 1) % 32
    assert np.abs(teacher.logits(prompt, tokens) - exact).max() > 100 * teacher.tolerance


class TextEngine(EngineLoopAdapter):
    """Serves each request alone from the text that it remembers. `spoils` says when it misremembers."""

    shrunk_speculators = ("eagle",)

    def __init__(self, spoils=lambda case, rounds, drafts: False, most_accepted=3):
        self.spoils, self.most_accepted = spoils, most_accepted

    def describe(self, case): ...

    def serve(self, case, workload):
        traffic = Traffic(workload.requests)
        while traffic.has_more:
            for number, request in traffic.arrivals(is_idle=True):
                traffic.ended(number, [self._reply(case, traffic, number, request)])
        return SimpleNamespace(replies=traffic.replies())

    def _reply(self, case, traffic, number, request):
        rng, rounds = np.random.default_rng(request.seed), []
        tokens = rng.integers(32, size=request.length).tolist()
        remembered, first_spoilt = [(token + 1) % 32 for token in request.prompt], request.length
        while (left := request.length - sum(rounds)) > 0:
            drafts = min(3, left - 1) if rounds and case.engine.speculator != "none" else 0
            if self.spoils(case, rounds, drafts):
                first_spoilt = min(first_spoilt, sum(rounds))
            rounds.append(1 + int(rng.integers(min(drafts, self.most_accepted) + 1)))
            traffic.stepped({(number, 0): (drafts, rounds[-1])}, overlaps=False)
        teacher = teacher_for(case.engine.architecture, case.dtype)
        logits = teacher.logits(request.prompt, tokens)
        if first_spoilt < request.length:
            logits[first_spoilt:] = teacher.logits(remembered, tokens)[first_spoilt:]
        rows = torch.tensor(logits).log_softmax(1).tolist()
        told = [
            TokenLogprobs(row[at], None, list(enumerate(row))) for at, row in zip(tokens, rows, strict=True)
        ]
        return Output(tokens, None, told if request.logprobs else None)


@pytest.fixture
def studied(make_case):
    def run(engine):
        case = make_case(engine={"model": "dense", "context": 48}, proposal={"kind": "fixed", "next": [0]})
        return study(SimpleNamespace(case=case, engine=SimpleNamespace(adapter=engine)), 0, True)

    return run


@pytest.mark.slow
def test_a_sound_engine_passes_only_if_every_acceptance_length_occurs(studied):
    finding = studied(TextEngine())
    assert finding.status == "pass" and finding.traffic.compared > 200 and all(finding.traffic.accepted)
    finding = studied(TextEngine(most_accepted=2))
    assert (finding.status, finding.code) == ("inconclusive", "events.missing")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoils", "status", "code", "needs"),
    [
        (
            lambda case, rounds, drafts: drafts and rounds[-1] == 4 and case.engine.prefix_cache is None,
            *("fail", "state.wrong-logprobs", ("speculation", "the prefix cache")),
        ),
        (
            lambda case, rounds, drafts: rounds and rounds[-1] > 1 and not drafts,
            *("fail", "state.step-without-drafts", ("speculation",)),
        ),
        (
            lambda case, rounds, drafts: case.engine.graphs is None,
            *("fail", "state.without-speculation", ("CUDA graphs",)),
        ),
        (lambda case, rounds, drafts: len(rounds) == 2, "inconclusive", "state.model-disagrees", None),
    ],
)
def test_a_wrong_state_is_told_from_a_wrong_model(studied, spoils, status, code, needs):
    finding = studied(TextEngine(spoils))
    assert (finding.status, finding.code) == (status, code)
    assert (finding.counterexamples and finding.counterexamples[0].needs) == needs


@pytest.mark.slow
def test_an_architecture_that_disagrees_gives_way_to_the_nearest(make_case):
    case = make_case(engine={"model": MISTRAL})
    assert servable(TextEngine(), case) == (case, ())
    nearest, [omission] = servable(TextEngine(lambda *unused: True), case)
    assert nearest.engine.model == "sliding" and omission.cause == "substituted" and omission.qualifies_a_pass


@pytest.mark.parametrize("keys", ["engine: {model: hybird}", "engine: {model: {}}", "top_k: 2"])
def test_a_bad_case_is_refused(tmp_path, keys):
    start = (
        "version: 1\ndefaults: {verifier: {adapter: vllm-engine}, engine: {model: dense}}\ncases: [{name: a"
    )
    (path := tmp_path / "suite.yaml").write_text(f"{start}}}]")
    assert load_suite(path).cases[0].is_shrunk
    path.write_text(f"{start}, {keys}}}]")
    with pytest.raises(InputError, match=r"suite\.yaml:3"):
        load_suite(path)


@pytest.mark.parametrize(
    ("installed", "code", "needed"),
    [
        ("3.9.0", "p = tl.make_block_ptr(x)", True),
        ("3.8.0", "p = tl.make_block_ptr(x)", False),
        ("3.9.0", "", False),
    ],
)
def test_an_older_triton_is_needed_only_for_what_was_removed(tmp_path, monkeypatch, installed, code, needed):
    monkeypatch.setattr("importlib.metadata.version", lambda name: installed)
    (tmp_path / "engine").mkdir()
    (tmp_path / "engine/__init__.py").write_text(code)
    assert older_triton.is_needed_by(tmp_path) == needed


@pytest.mark.slow
@pytest.mark.network
def test_vllms_real_layers_agree_but_for_a_late_prompt_of_one_token(workers):
    suite = load_suite(DATA / "audits/findings/vllm-one-token-prompt.yaml")
    options = RunOptions(backend="native", cases=("affected", "two-tokens", "alone"))
    cases = audit(suite, options, workers).cases
    assert [case.verdict for case in cases] == ["fail", "pass", "pass"]
    assert cases[0].checks["state"].code == "state.wrong-logprobs"
    assert "padded one-token prompt" in cases[0].verifier.known_code
