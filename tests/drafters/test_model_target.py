"""A transformers model as the target: its enumerated law is the model's own."""

import numpy as np
import pytest
import torch

from draftaudit.cases.parts import ModelTarget
from draftaudit.cases.schema import Prompt
from draftaudit.errors import InputError
from draftaudit.models.enumeration import load_model, run_model

PROMPT = Prompt(token=1, position=5)


@pytest.mark.parametrize("architecture", ["qwen3", "llama"])
def test_every_context_holds_what_a_plain_forward_pass_gives(architecture):
    spec = ModelTarget(kind="model", tokens=3, architecture=architecture, seed=2)
    chain = run_model(spec, PROMPT, 5)
    hidden = chain.hidden
    paths = torch.cartesian_prod(*[torch.arange(3)] * 4)
    plain = load_model(spec)(torch.cat([torch.ones(81, 6).long(), paths], dim=1), output_hidden_states=True)
    contexts = np.full(81, 0)
    for step in range(5):
        np.testing.assert_allclose(chain.logits[contexts], plain.logits[:, 5 + step], atol=1e-4)
        np.testing.assert_allclose(hidden[contexts, 1], plain.hidden_states[2][:, 5 + step], atol=1e-4)
        if step < 4:
            contexts = chain.successor[contexts, paths[:, step]]
    assert chain.names[contexts[5]] == "the prompt 0 0 1 2"
    assert np.ptp(chain.logits[contexts[::3]], axis=0).min() > 0.1  # it reads more than the last token


def test_a_saved_model_has_the_same_law(tmp_path):
    seeded = ModelTarget(kind="model", tokens=3)
    load_model(seeded).save_pretrained(tmp_path)
    saved = ModelTarget(kind="model", tokens=3, checkpoint=tmp_path)
    np.testing.assert_array_equal(run_model(saved, PROMPT, 3).logits, run_model(seeded, PROMPT, 3).logits)
    with pytest.raises(InputError, match="it has 3 tokens, and the target says 4"):
        load_model(ModelTarget(kind="model", tokens=4, checkpoint=tmp_path))
    (tmp_path / "model.safetensors").write_text("cut short")
    with pytest.raises(InputError, match="can't use the model in"):
        load_model(saved)


def test_what_cant_be_enumerated_is_refused(tmp_path):
    with pytest.raises(InputError, match="too many to enumerate"):
        run_model(ModelTarget(kind="model", tokens=50), PROMPT, 7)
    with pytest.raises(InputError, match="Give a prompt position of 2048 or less"):
        run_model(ModelTarget(kind="model", tokens=2), Prompt(position=10**9), 3)
    with pytest.raises(InputError, match=r"has no config\.json"):
        run_model(ModelTarget(kind="model", tokens=2, checkpoint=tmp_path), PROMPT, 3)
