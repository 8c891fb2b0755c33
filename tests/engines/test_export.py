"""The exported checkpoints are the case's chains, as transformers loads and runs them."""

import math

import pytest
import torch
import transformers

from draftaudit.backends import open_backend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cli import main
from draftaudit.cli.export import serving_commands
from draftaudit.drivers.base import open_driver
from draftaudit.errors import Unsupported
from draftaudit.verifiers import loading

pytestmark = pytest.mark.slow

TARGET = [[0.5, 0.5, 0], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]
SUITE = f"""
version: 1
defaults: {{verifier: {{adapter: transformers-generate}}, target: {{rows: {TARGET}}}, window: 2}}
cases:
  - {{name: plain, proposal: {{kind: fixed, next: [1, 2, 0]}}}}
  - {{name: half, proposal: {{kind: power, power: 2}}, dtype: bfloat16}}
  - {{name: wide, proposal: {{kind: power, power: 2}}, vocabulary: {{size: 100}}}}
"""


@pytest.fixture
def export(tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE)
    return lambda *flags: main(["export", str(tmp_path / "suite.yaml"), "--out", str(tmp_path), *flags])


def logits_of(folder):
    """After each of the three letters, with other letters before it."""
    tokens = transformers.AutoTokenizer.from_pretrained(folder)("cbabc", return_tensors="pt").input_ids
    assert tokens.tolist() == [[2, 1, 0, 1, 2]]
    return transformers.AutoModelForCausalLM.from_pretrained(folder)(tokens).logits[0, 2:].detach()


def test_the_models_follow_the_chains(export, tmp_path):
    assert export("--case", "plain") == 0
    target, draft = (logits_of(tmp_path / role).softmax(-1) for role in ("target", "draft"))
    torch.testing.assert_close(target[:, :3], torch.tensor(TARGET), atol=1e-7, rtol=0)
    assert target[0, 2] == target[:, 3:].sum() == 0
    assert draft[:, :3].tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_half_precision_loses_nothing_but_the_rounding_of_the_logits(export, tmp_path):
    assert export("--case", "half", "--format", "hf") == 0
    rounded = torch.tensor([math.log(p) for p in TARGET[1]]).bfloat16()
    assert torch.equal(logits_of(tmp_path / "target")[1, :3], rounded)
    assert not list(tmp_path.glob("*.gguf"))


def test_another_model_is_replaced_only_by_force(export, tmp_path, capsys):
    (tmp_path / "target.gguf").write_text("someone's model")
    assert export("--case", "plain") == 2
    assert "--force" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["suite.yaml", "target.gguf"]
    assert export("--case", "plain", "--force") == export("--case", "plain") == 0


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ((), "has several cases"),
        (("--case", "nope"), "plain, half, wide"),
        (("--case", "wide"), "vocabulary"),
    ],
)
def test_a_case_that_cannot_be_exported_is_explained(export, capsys, flags, complaint):
    assert export(*flags) == 2
    assert complaint in capsys.readouterr().err


@pytest.fixture(scope="module")
def assisted():
    return loading.load(VerifierSpec(adapter="transformers-generate")).adapter


def test_assisted_generation_counts_its_rounds(assisted, make_case):
    """Drafts 1, 2, 1 meet a target that counts 1, 2, 0: a round keeps two of three, and adds one."""
    cycle = {"rows": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}
    case = make_case(
        target=cycle, proposal={"kind": "fixed", "next": [1, 2, 1]}, length=6, temperature=[1, 0]
    )
    tokens, *counts = assisted.generate(case, [-(2**63), 2**63 - 1])[:4]
    assert tokens.tolist() == [[1, 2, 0, 1, 2, 0]] * 2
    assert counts == [2 * 6, 2 * 4, 2 * 3]  # the seventh token has a round of its own, with no drafts


def test_the_command_for_vllm_sets_the_method_and_the_kind_of_draft(make_case, tmp_path):
    (command,) = serving_commands(make_case(method="block"), "toy", tmp_path, ("hf",))
    assert ".rejection_sample_method block" in " ".join(command)
    assert ".draft_sample_method probabilistic" in " ".join(command)


def test_assisted_generation_follows_seeds_and_cuts(assisted, make_case):
    case = make_case(length=8, top_k=[0, 1])
    tokens = assisted.generate(case, [5, 5, 5, 6, 7, 8]).tokens.tolist()
    assert tokens[0] == tokens[2] != tokens[4]
    assert tokens[1::2] == [[0] * 8] * 3


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"method": "block"}, "no block verification"),
        ({"window": {"kind": "varying", "max": 3}}, "windows that vary"),
        ({"presence_penalty": 1}, "no presence_penalty"),
        ({"temperature": 1000}, "at most 100"),
        ({"prompt": {"position": 5000}}, "4096 positions"),
    ],
)
def test_assisted_generation_refuses_what_it_cannot_be_asked(make_case, keys, reason):
    engine = loading.load(VerifierSpec(adapter="transformers-generate"))
    with pytest.raises(Unsupported, match=reason):
        open_driver(make_case(**keys), engine, open_backend("native"))


def test_llama_server_is_told_to_sample_drafts_only_if_the_case_does(make_case, tmp_path):
    fixed = make_case(proposal={"kind": "fixed", "next": [0, 2, 2]})
    sampled, greedy = (serving_commands(case, "toy", tmp_path, ("gguf",))[0] for case in (make_case(), fixed))
    assert sampled[sampled.index("--spec-draft-sampling") + 1] == "probabilistic"
    assert "--spec-draft-sampling" not in greedy
