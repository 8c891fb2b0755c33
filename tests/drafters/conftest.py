"""The upstream packages that serve as oracles, fetched by pin, and small drafters to compare with them."""

import functools
from pathlib import Path

import pytest
import torch
import yaml

from draftaudit.drafters.dspark import DSpark, DSparkConfig
from draftaudit.drafters.flashmap import FlashMap, FlashMapConfig
from draftaudit.drafters.layers import TargetWeights
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Release

PINS = yaml.safe_load(Path(__file__).with_name("oracles.yaml").read_text())
TOKENS, WIDTH = 24, 16


@functools.cache
def oracle(package):
    release = Release.parse(package)
    return Source(
        Origin(CachedWheel(release, wanted=PINS[package]), package, release=release), [PINS[package]]
    )


def pinned(package):
    source = oracle(package)
    yield source
    assert source.files.keys() <= PINS[package].keys(), source.files


@pytest.fixture(scope="session")
def sglang():
    source = oracle("sglang==0.5.20")
    source.stand_in("sglang.srt.models.dflash", DFlashDraftModel=torch.nn.Module)
    source.stand_in(
        "sglang.srt.utils", **{f"is_{device}": lambda: False for device in ("cuda", "hip", "musa", "npu")}
    )
    yield from pinned("sglang==0.5.20")


@pytest.fixture(scope="session")
def dflash():
    yield from pinned("dflash==0.1.0")


@pytest.fixture(scope="session")
def flashmap():
    yield from pinned("flashmap==0.1.0")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def perturbed(model):
    """No norm is left at 1 and no bias at 0, so that a weight in the wrong place shows."""
    for weight in model.requires_grad_(False).parameters():
        weight.add_(0.1 * torch.randn_like(weight))
    return model


@pytest.fixture
def target():
    return TargetWeights(torch.randn(TOKENS, WIDTH), torch.randn(TOKENS, WIDTH) / 4)


@pytest.fixture
def dspark_json():
    return {
        "vocab_size": TOKENS,
        "hidden_size": WIDTH,
        "intermediate_size": 40,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 6,
        "rope_theta": 500.0,
        "num_target_layers": 8,
        "target_layer_ids": [1, 3, 4],
        "block_size": 5,
        "mask_token_id": 23,
        "markov_rank": 3,
        "markov_head_type": "rnn",
    }


@pytest.fixture
def make_dspark(dspark_json):
    return lambda **changes: perturbed(DSpark(DSparkConfig.parse(dspark_json | changes)))


@pytest.fixture
def make_flashmap():
    shape = {
        "target_hidden_size": WIDTH,
        "vocab_size": TOKENS,
        "target_layer_ids": [0, 1, 2],
        "block_size": 5,
        "hidden_size": 24,
        "num_hidden_layers": 2,
        "num_attention_heads": 3,
        "intermediate_size": 40,
        "cond_dim": 10,
        "time_embed_dim": 12,
    }
    return lambda **changes: perturbed(FlashMap(FlashMapConfig(**shape | changes)))
