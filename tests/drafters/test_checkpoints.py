"""Checkpoint folders: what is saved loads again, and what is wrong is named."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from draftaudit.drafters.dspark import Calibration, DSpark
from draftaudit.drafters.flashmap import DraftVocabulary, FlashMap
from draftaudit.drafters.flashmap.vocabulary import save_ranking
from draftaudit.errors import InputError


@pytest.fixture(params=["dspark", "flashmap"])
def saved(request, tmp_path):
    model = request.getfixturevalue(f"make_{request.param}")()
    model.save(tmp_path)
    return model


def test_a_saved_drafter_loads_again(saved, tmp_path):
    loaded = type(saved).load(tmp_path)
    assert loaded.config == saved.config
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict(), atol=0, rtol=0)


def test_a_saved_dspark_keeps_its_yarn(make_dspark, tmp_path):
    model = make_dspark(rope_scaling={"type": "yarn", "factor": 4}, max_position_embeddings=64)
    model.save(tmp_path)
    assert DSpark.load(tmp_path).config.rope_scaling == model.config.rope_scaling is not None


def test_dspark_loads_shards_under_the_engines_other_names(make_dspark, dspark_json, target, tmp_path):
    model = make_dspark()
    tensors = model.state_dict()
    first = {
        "encoder.fc.weight": tensors.pop("fc.weight"),
        "model.encoder.output_norm_enc.weight": tensors.pop("hidden_norm.weight"),
        "model.embed_tokens.weight": target.embedding,
        "lm_head.weight": target.head,
    }
    second = {name if "_head." in name else f"model.{name}": tensor for name, tensor in tensors.items()}
    for number, shard in enumerate([first, second], 1):
        save_file(shard, tmp_path / f"model-0000{number}-of-00002.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(dspark_json))
    torch.testing.assert_close(DSpark.load(tmp_path).state_dict(), model.state_dict(), atol=0, rtol=0)

    save_file({"fc.weight": first["encoder.fc.weight"]}, tmp_path / "stale.safetensors")
    with pytest.raises(InputError, match=r"'fc\.weight' is there twice"):
        DSpark.load(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers.9.mlp.weight": torch.ones(2)}, r"'layers\.9\.mlp\.weight' is unknown"),
        ({"hidden_norm.weight": None}, r"lacks the tensor 'hidden_norm\.weight'"),
        (
            {"fc.weight": torch.ones(3, 2)},
            r"'fc\.weight' has shape \(3, 2\), and config\.json calls for \(\d+, 48\)",
        ),
        ({"fc.weight": lambda tensor: tensor / 0}, r"'fc\.weight' holds a NaN or an infinity"),
        ({"fc.weight": lambda tensor: tensor.to(torch.int8)}, r"'fc\.weight' holds torch\.int8"),
    ],
)
def test_a_wrong_tensor_is_named(saved, tmp_path, changes, message):
    tensors = saved.state_dict()
    for name, change in changes.items():
        tensors[name] = change(tensors[name]) if callable(change) else change
    save_file({name: t for name, t in tensors.items() if t is not None}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        type(saved).load(tmp_path)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, r"config\.json: No such file"),
        ("config.json", b"{", r"config\.json: this isn't JSON"),
        ("config.json", b"\xff\x00\xfe", r"config\.json: this isn't JSON"),
        ("config.json", b"[]", r"config\.json: expected a JSON object"),
        ("model.safetensors", None, r"has no model\.safetensors"),
        (
            "model.safetensors",
            b"version https://git-lfs",
            r"model\.safetensors: this isn't a safetensors file",
        ),
    ],
)
def test_a_wrong_file_is_named(saved, tmp_path, file, content, message):
    (tmp_path / file).unlink()
    if content:
        (tmp_path / file).write_bytes(content)
    with pytest.raises(InputError, match=message):
        type(saved).load(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "qwen3"}, "model_type is 'qwen3'"),
        ({"noise_gate": "learned"}, "noise_gate is 'learned'"),
        ({"num_steps": 5}, "no grid for 5 jumps"),
        ({"jump_grids": {"1": [0, 0.5]}}, r"jump_grids\.1 should rise from 0 to 1"),
        ({"num_attention_heads": 7}, "num_attention_heads"),
    ],
)
def test_a_wrong_flashmap_key_is_named(tmp_path, changes, message):
    (tmp_path / "config.json").write_text(json.dumps(changes))
    with pytest.raises(InputError, match=rf"config\.json: .*{message}"):
        FlashMap.load(tmp_path)


def test_the_draft_vocabulary_is_the_most_frequent_tokens_in_order(tmp_path):
    with pytest.raises(InputError, match=r"draft_vocab\.safetensors"):
        DraftVocabulary.load(tmp_path, 3, 5)
    save_ranking(tmp_path, torch.tensor([5, 0, 7, 1, 9]))
    assert load_file(tmp_path / "draft_vocab.safetensors")["counts"].tolist() == [9, 7, 5, 1, 0]
    assert DraftVocabulary.load(tmp_path, 3, 5).ids.tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({}, "'temperatures' is missing"),
        ({"temperatures": []}, "at least 1 item"),
        ({"temperatures": [1, 0]}, r"temperatures\.1 is 0"),
        ({"temperatures": [1, 2, 3]}, "3 temperatures for 2 drafts"),
    ],
)
def test_a_wrong_calibration_is_refused(tmp_path, content, message):
    (tmp_path / "sts.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=rf"sts\.json: .*{message}"):
        Calibration.load(tmp_path / "sts.json", gamma=2)
