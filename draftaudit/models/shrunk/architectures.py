"""Shrinks a model's config to a few narrow layers, and keeps one layer of each kind that it has."""

import json
import re
from typing import Any

from draftaudit.errors import Unsupported
from draftaudit.models.shrunk import HEAD, VOCABULARY, WIDTH

Config = dict[str, Any]

STANDARD: dict[str, Config] = {
    "dense": {"model_type": "qwen3"},
    "sliding": {"model_type": "gemma3_text"},
    "mamba2": {"model_type": "nemotron_h", "hybrid_override_pattern": "M*"},
    "hybrid": {"model_type": "qwen3_5_text", "mtp_num_hidden_layers": 1, "full_attention_interval": 4},
}
POSITIONS, _MOST_LAYERS = 1024, 1024
_EXPERTS = 2  # each token goes to all of them, because rounding could change a choice among experts
_WIDTHS = (
    *("hidden_size", "intermediate_size", "ffn_dim", "word_embed_proj_dim", "moe_intermediate_size"),
    *("shared_intermediate_size", "shared_expert_intermediate_size", "moe_shared_expert_intermediate_size"),
)
_ATTENTION = dict(num_attention_heads=2, num_key_value_heads=1, head_dim=HEAD, query_pre_attn_scalar=HEAD)
_REACH = dict(max_position_embeddings=POSITIONS, sliding_window=20, attention_chunk_size=32)
_DELTA = dict(
    linear_num_key_heads=1,
    linear_num_value_heads=2,
    linear_key_head_dim=16,
    linear_value_head_dim=16,
)
_MAMBA = dict(mamba_num_heads=4, mamba_head_dim=16, ssm_state_size=16, n_groups=1, chunk_size=16)
_BAMBA = dict(mamba_n_heads=8, mamba_d_head=16, mamba_d_state=16, mamba_n_groups=1, mamba_chunk_size=16)
_SIZES = {
    "vocab_size": VOCABULARY,
    "mamba_d_ssm": 2 * WIDTH,
    **_ATTENTION | _REACH | _DELTA | _MAMBA | _BAMBA,
    **dict.fromkeys(_WIDTHS, WIDTH),
    **dict.fromkeys(
        ("num_experts", "num_local_experts", "n_routed_experts", "num_experts_per_tok"),
        _EXPERTS,
    ),
    **dict.fromkeys(("n_group", "topk_group", "first_k_dense_replace"), 1),
    **dict.fromkeys(("mtp_num_hidden_layers", "num_nextn_predict_layers"), 1),
}
"""The small value of each key. A key that a config lacks, or that it turns off, stays as it is."""
_PERIODS = ("full_attention_interval", "sliding_window_pattern", "_sliding_window_pattern")
_DROPPED = (
    *("architectures", "auto_map", "quantization_config", "dtype", "torch_dtype", "rope_scaling"),
    *("_name_or_path", "transformers_version", "id2label", "label2id", "problem_type", "time_step_limit"),
)
_ROTARY = ("rope_theta", "partial_rotary_factor")


def written(model: str) -> Config:
    """Return the config that a model's string stands for, which may not be shrunk yet."""
    return STANDARD.get(model) or json.loads(model)


def config_of(model: str) -> Config:
    """Return the shrunk config of a model, which is a standard name or the JSON of a config."""
    return shrink(written(model))


def kind_of(model: str) -> str:
    """Return the standard model that is nearest in the state that it keeps. It goes by words alone."""
    if model in STANDARD:
        return model
    config = written(model)
    config = config["text_config"] if isinstance(config.get("text_config"), dict) else config
    words = json.dumps({key: value for key, value in config.items() if value})
    if re.search(r"mamba|ssm_", words) and "linear_key_head_dim" not in config:
        return "mamba2"
    if re.search(r"linear_(att|key|conv)|delta|lightning|recurrent|conv_|rwkv", words):
        return "hybrid"
    has_window = config.get("sliding_window") and config.get("use_sliding_window", True)
    return "sliding" if has_window or config.get("attention_chunk_size") else "dense"


def is_recurrent(model: str) -> bool:
    return kind_of(model) in ("mamba2", "hybrid")


def has_mtp_head(config: Config) -> bool:
    """Return whether the shrunk checkpoint comes with a head for multi-token prediction."""
    return bool(config.get("mtp_num_hidden_layers")) or config["model_type"] == "qwen3_next"


def shrink(config: Config) -> Config:
    """Return the config of a small text model of the same architecture, or raise `Unsupported`."""
    full = text_config(config)
    # A config.json may have keys that only engines read, or that transformers turns into others.
    small = (config.get("text_config") or config) | full.to_dict()
    for key, size in _SIZES.items():
        if small.get(key := full.attribute_map.get(key, key)):
            small[key] = size
    small |= _one_layer_of_each_kind(small, full)
    small |= {key: None for key in small if key.endswith(("_token_id", "_token_index"))}
    small["tie_word_embeddings"] = getattr(type(full), "tie_word_embeddings", False)
    if rotary := small.get("rope_parameters"):
        small["rope_parameters"] = _unscaled(rotary)
    if "linear_key_head_dim" in small:
        small["rms_norm_eps"] = (
            1e-3  # a delta network's output can be near 0, where a norm magnifies rounding
        )
    return {key: value for key, value in _without_dropped_keys(small).items() if _is_plain(key, value)}


def text_config(config: Config) -> Any:
    """Return transformers' object for the config's text model. No code of the model's own is run."""
    from transformers import CONFIG_MAPPING  # slow to import

    kind = config.get("model_type")
    if not isinstance(kind, str) or kind not in CONFIG_MAPPING:
        message = f"transformers doesn't know the model type {kind!r}"
        raise Unsupported(message, code="unsupported.model-type")
    try:
        copied = json.loads(json.dumps(config), object_hook=_without_dropped_keys)
        return CONFIG_MAPPING[kind].from_dict(copied).get_text_config()
    except Exception as error:  # each config class validates in its own way
        message = f"transformers refuses this config of {kind}: {' '.join(str(error).split())}"
        raise Unsupported(message, code="unsupported.model-config") from None


def _without_dropped_keys(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in _DROPPED}


def _is_plain(key: str, value: Any) -> bool:
    """Return whether a value can describe layers. Reports hold the shrunk config, so free text stays out."""
    if isinstance(value, dict):
        return key == "rope_parameters"
    if isinstance(value, list):
        return all(_is_plain("", item) for item in value)
    return not isinstance(value, str) or bool(re.fullmatch(r"[\w*-]{0,32}", value))


def _one_layer_of_each_kind(config: Config, full: Any) -> Config:
    """Return the keys that describe the layers, for a model with the first layer of each kind."""
    count = getattr(full, "num_hidden_layers", None)
    if not isinstance(count, int) or not 0 < count <= _MOST_LAYERS:
        raise Unsupported("its config gives no usable number of layers", code="unsupported.model-config")
    lists = {key: value for key, value in config.items() if isinstance(value, list)}
    numbered = {key: value for key, value in lists.items() if _numbers_layers(key, value)}
    columns = {key: value for key, value in lists.items() if len(value) == count and key not in numbered}
    kinds = [
        [*(column[layer] for column in columns.values()), *(layer in some for some in numbered.values())]
        for layer in range(count)
    ]
    kept = [layer for layer, kind in enumerate(kinds) if kinds.index(kind) == layer]
    kept = kept if kept[1:] else kept * 2  # a second layer makes a cached key depend on its context
    layers: Config = {key: [column[layer] for layer in kept] for key, column in columns.items()}
    for key, some in numbered.items():
        layers[key] = [place for place, layer in enumerate(kept) if layer in some]
    layers |= {key: len(kept) for key in _PERIODS if isinstance(config.get(key), int)}
    if pattern := getattr(full, "hybrid_override_pattern", None):
        layers["hybrid_override_pattern"] = "".join(pattern[layer] for layer in kept)
    return layers | {full.attribute_map.get("num_hidden_layers", "num_hidden_layers"): len(kept)}


def _numbers_layers(key: str, values: list[Any]) -> bool:
    """Return whether a list names some layers by their numbers, and doesn't give a value for each."""
    are_numbers = all(type(value) is int for value in values)
    return bool(re.search("layer|idxs", key)) and are_numbers and values == sorted(set(values))


def _unscaled(rotary: Config) -> Config:
    """Return the rotary embedding without its scaling for long contexts, for each kind of layer."""
    if "rope_theta" not in rotary:
        return {kind: parameters and _unscaled(parameters) for kind, parameters in rotary.items()}
    if rotary.get("rope_type") == "yarn":  # some architectures can't do without it
        return rotary
    return {"rope_type": "default"} | {key: rotary[key] for key in _ROTARY if key in rotary}
