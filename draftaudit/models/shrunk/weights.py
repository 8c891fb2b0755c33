"""Gives a shrunk architecture its seeded weights, and keeps the checkpoint in the cache.

The latest token decides about two thirds of the last hidden state, and the context decides the rest. So a
drafter that sees only that token is often right and often wrong, and a wrong state moves every logprob.
"""

import functools
import hashlib
import importlib.metadata
import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from draftaudit import storage
from draftaudit.errors import Unsupported
from draftaudit.models.shrunk import WIDTH
from draftaudit.models.shrunk.architectures import Config, config_of, has_mtp_head, text_config

CONFIG, WEIGHTS, ENDS = "config.json", "model.safetensors", "ends.tensors"
_MOST_WEIGHTS = 2**22
_GAINS = {"lm_head": 3.0, "down_proj": 0.25, "out_proj": 0.6}


@functools.cache
def checkpoint(model: str) -> Path:
    """Return the folder with the model's config and weights, which are written at their first use."""
    recipe = [path.read_bytes() for path in (Path(__file__), Path(__file__).with_name("architectures.py"))]
    recipe += [model.encode(), importlib.metadata.version("transformers").encode()]
    key = hashlib.sha256(b"\0".join(recipe)).hexdigest()[:20]
    return storage.cached_folder("models", key, functools.partial(_write, model))


def seeded_network(config: Config) -> Any:
    """Return transformers' model for a shrunk config, in float32, with weights that are exact in 16 bits."""
    import transformers  # slow to import

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    build = functools.partial(transformers.AutoModelForCausalLM.from_config, attn_implementation="eager")
    parsed = text_config(config)
    try:
        with torch.device("meta"):
            size = build(parsed).num_parameters()
        if size > _MOST_WEIGHTS:
            raise _cant_shrink(config, f"it would still have {size:,} weights")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network = build(parsed).float().eval().requires_grad_(False)
        network(torch.zeros((1, 2), dtype=torch.int64), use_cache=False)
    except Unsupported:
        raise
    except Exception as error:  # a model's own code says what it can't do with these sizes
        raise _cant_shrink(config, f"transformers raises {type(error).__name__}") from error
    generator = torch.Generator().manual_seed(0)
    for name, weight in network.named_parameters():
        if name.endswith("A_log"):  # the usual values forget so fast that a stale state hardly shows
            weight.copy_(torch.linspace(-5, -3, len(weight)).reshape(-1, *[1] * (weight.ndim - 1)))
        elif name.endswith("dt_bias"):  # with the usual values, a token hardly changes a Mamba's state
            weight.zero_()
        elif weight is network.get_input_embeddings().weight and not config["tie_word_embeddings"]:
            weight.normal_(generator=generator)
        elif weight.ndim > 1:
            gain = next((gain for part, gain in _GAINS.items() if part in name), 1)
            weight.copy_(random_matrix(weight.shape, generator, gain))
        weight.copy_(weight.bfloat16().half())
    return network


def random_matrix(shape: tuple[int, ...], generator: torch.Generator, gain: float = 1) -> Tensor:
    """Return a matrix that multiplies the length of a vector's entries by about `gain`."""
    return torch.randn(shape, generator=generator) * gain / shape[-1] ** 0.5


def joining_matrix(generator: torch.Generator) -> Tensor:
    """Return the matrix with which a drafter joins an embedding and a hidden state. The first weighs most."""
    return torch.cat([torch.eye(WIDTH), random_matrix((WIDTH, WIDTH), generator, 0.2)], 1)


def _cant_shrink(config: Config, why: str) -> Unsupported:
    return Unsupported(f"{config['model_type']} can't be shrunk: {why}", code="unsupported.model-size")


def _write(model: str, folder: Path) -> None:
    config = config_of(model)
    network = seeded_network(config)
    network.save_pretrained(folder)  # it names the weights as the model's published checkpoints do
    (folder / "generation_config.json").unlink(missing_ok=True)
    (folder / CONFIG).write_text(json.dumps(config | {"architectures": [type(network).__name__]}))
    weights = load_file(folder / WEIGHTS)
    if has_mtp_head(config):
        weights |= _mtp_head(weights, config["layer_types"].index("full_attention"))
    save_file(weights, folder / WEIGHTS, {"format": "pt"})
    ends = {"embedding": network.get_input_embeddings(), "head": network.get_output_embeddings()}
    save_file({name: module.weight.clone() for name, module in ends.items()}, folder / ENDS)


def _mtp_head(weights: dict[str, Tensor], layer: int) -> dict[str, Tensor]:
    """Return Qwen's head for multi-token prediction, which transformers lacks, around a copy of a layer."""
    parts = ((name.partition(f"layers.{layer}.")[2], weight) for name, weight in weights.items())
    head = {f"mtp.layers.0.{name}": weight.clone() for name, weight in parts if name}
    for norm in ("norm", "pre_fc_norm_hidden", "pre_fc_norm_embedding"):
        head[f"mtp.{norm}.weight"] = torch.zeros(WIDTH)  # these norms multiply by 1 plus their weight
    return head | {"mtp.fc.weight": joining_matrix(torch.Generator().manual_seed(1))}
