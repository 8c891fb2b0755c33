"""Writes the drafters of a shrunk model: a draft model, an EAGLE head and an EAGLE-3 head.

Each is one Llama layer between the target's own embedding and head, so it guesses from the latest token.
"""

import json
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from draftaudit.models.shrunk import HEAD, VOCABULARY, WIDTH
from draftaudit.models.shrunk.architectures import POSITIONS
from draftaudit.models.shrunk.weights import CONFIG, ENDS, WEIGHTS, checkpoint, joining_matrix, random_matrix

Drafter = Literal["draft-model", "eagle", "eagle3"]

_LLAMA = dict(
    model_type="llama",
    architectures=["LlamaForCausalLM"],
    vocab_size=VOCABULARY,
    hidden_size=WIDTH,
    intermediate_size=WIDTH,
    head_dim=HEAD,
    num_attention_heads=2,
    num_key_value_heads=1,
    num_hidden_layers=1,
    max_position_embeddings=POSITIONS,
    tie_word_embeddings=False,
    bos_token_id=None,
    eos_token_id=None,
)
_EAGLE3 = dict(
    architectures=["LlamaForCausalLMEagle3"],
    draft_vocab_size=VOCABULARY,
    norm_before_residual=True,
    eagle_config={"eagle_aux_hidden_state_layer_ids": [0, 1], "use_aux_hidden_state": True},
)
_PROJECTIONS = {
    "self_attn.q_proj": (WIDTH, 1),
    "self_attn.k_proj": (HEAD, 1),
    "self_attn.v_proj": (HEAD, 1),
    "self_attn.o_proj": (WIDTH, 0.3),
    "mlp.gate_proj": (WIDTH, 1),
    "mlp.up_proj": (WIDTH, 1),
    "mlp.down_proj": (WIDTH, 0.2),
}
"""The number of rows and the gain of each matrix in a layer."""


def write_drafter(folder: Path, model: str, kind: Drafter, **changes: Any) -> None:
    """Write a drafter for `model` into a folder. `changes` replace keys of its config."""
    config: dict[str, Any] = _LLAMA | (_EAGLE3 if kind == "eagle3" else {}) | changes
    ends, generator = load_file(checkpoint(model) / ENDS), torch.Generator().manual_seed(2)
    embedding = ends["embedding"] / ends["embedding"].std()
    layer = {
        name: random_matrix((rows, WIDTH), generator, gain) for name, (rows, gain) in _PROJECTIONS.items()
    }
    layer |= {name: torch.ones(WIDTH) for name in ("input_layernorm", "post_attention_layernorm")}
    last = {"norm": torch.ones(WIDTH), "lm_head": ends["head"]}
    if kind == "draft-model":
        body = _under("layers.0", layer) | {"embed_tokens": embedding, "norm": last.pop("norm")}
        weights = _under("model", body) | last
    elif kind == "eagle":
        del layer["input_layernorm"]
        weights = _under("layers.0", layer) | {"embed_tokens": embedding, "fc": joining_matrix(generator)}
    else:
        states = len(config["eagle_config"]["eagle_aux_hidden_state_layer_ids"])
        layer |= _attending_to_the_token(embedding, generator) | {"hidden_norm": torch.full((WIDTH,), 0.3)}
        joining = random_matrix((WIDTH, states * WIDTH), generator, 0.2)
        weights = _under("midlayer", layer) | last | {"fc": joining}
    (folder / CONFIG).write_text(json.dumps(config))
    save_file({f"{name}.weight": one.contiguous() for name, one in weights.items()}, folder / WEIGHTS)


def _under(prefix: str, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": weight for name, weight in weights.items()}


def _attending_to_the_token(embedding: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
    """Return attention that passes on the latest token, which reaches an EAGLE-3 head in no other way.

    Queries equal keys, so a token attends to itself. A head is wide enough to span all the embeddings.
    """
    key = random_matrix((HEAD, WIDTH), generator, 1.5)
    span = torch.linalg.qr(embedding.T).Q  # [WIDTH, HEAD]
    from_embedding = {"q_proj": torch.cat([key, key]), "k_proj": key, "v_proj": span.T}
    padded = {name: torch.nn.functional.pad(one, (0, WIDTH)) for name, one in from_embedding.items()}
    return _under("self_attn", padded | {"o_proj": torch.cat([span, span], 1)})
