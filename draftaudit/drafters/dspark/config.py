"""Reads a DSpark config.json of DeepSpec, SpecForge or speculators, or one bundled with its target's."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from draftaudit.drafters.checkpoint import validated
from draftaudit.drafters.yarn import Yarn
from draftaudit.errors import InputError

Json = Mapping[str, Any]

_BUNDLE_KEYS = ("dspark_block_size", "dspark_markov_rank", "dspark_noise_token_id", "dspark_target_layer_ids")
_FOREIGN_FAMILIES = ("deepseek", "laguna", "nemotron", "lfm2", "inkling", "dflash2")
# Each key turns on a variant that would need other code, unless it is null or has this value.
_PLAIN = {
    "hidden_act": "silu",
    "is_causal": False,
    "causal": False,
    "attention_bias": False,
    "rope_is_neox_style": True,
    "is_neox_style": True,
    "partial_rotary_factor": 1,
    "attention_sink_bias": False,
    "attention_value_scale": 1,
    "conv_kernel_size": 0,
    "conv_group_size": 0,
    "selector_rank": 0,
    "selector_top_k": 0,
    "output_multiplier": 1,
    "final_logit_softcapping": 0,
    "logits_mup_width_multiplier": 1,
    "projector_type": "dspark",
    "kv_lora_rank": 0,
    "num_experts": 0,
    "quantization_config": {},
}


class DSparkConfig(BaseModel):
    """Holds the settings, under their names in config.json. `block_size` is gamma, the number of drafts."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt
    head_dim: PositiveInt
    rms_norm_eps: PositiveFloat = 1e-6
    rope_theta: PositiveFloat = 10000.0
    rope_scaling: Yarn | None = None
    target_layer_ids: tuple[NonNegativeInt, ...]
    block_size: PositiveInt
    mask_token_id: NonNegativeInt
    sample_from_anchor: bool = True
    markov_rank: PositiveInt
    markov_head_type: Literal["vanilla", "gated", "rnn"]
    enable_confidence_head: bool = True
    confidence_head_with_markov: bool = True

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.mask_token_id >= self.vocab_size:
            raise InputError(f"mask_token_id {self.mask_token_id} is outside the {self.vocab_size} tokens.")
        if self.num_attention_heads % self.num_key_value_heads:
            raise InputError("num_attention_heads must be a multiple of num_key_value_heads.")
        if self.head_dim % 2:
            raise InputError(f"head_dim is {self.head_dim}. Rotary embedding needs an even size.")
        if self.rope_scaling and self.rope_theta <= 1:
            raise InputError(f"rope_theta is {self.rope_theta}. YaRN needs more than 1.")
        return self

    @classmethod
    def parse(cls, config: Json, num_draft_tokens: int | None = None) -> Self:
        """Read a config. A server's `num_draft_tokens`, which is gamma + 1, overrides it with a warning."""
        if "transformer_layer_config" in config or "speculators_model_type" in config:
            config = _from_speculators(config)
        text, nested = _section(config, "text_config") or config, _section(config, "dflash_config")
        dflash = {**config, **nested}
        dspark = {**nested, **config, **text, **_section(config, "dspark_config")}
        rope = _rope(text)
        _refuse_variants({**config, **text, **nested, **rope})
        _check_mask(dflash)

        def resolved(prefixed: str, key: str) -> Any:
            return dspark.get(key) if config.get(prefixed) is None else config[prefixed]

        head = resolved("dspark_markov_head_type", "markov_head_type")
        if head is None and is_bundled(config):
            head = "vanilla"
        values = {
            **config,
            **text,
            **{key: rope[key] for key in rope.keys() & {"rope_theta"}},
            **_confidence_head(config, nested),
            "rope_scaling": _scaling(rope, text),
            "sample_from_anchor": bool(config.get("sample_from_anchor", True)),
            "markov_rank": _integer(resolved("dspark_markov_rank", "markov_rank"), "markov_rank"),
            "markov_head_type": None if head is None else str(head).lower(),
            "mask_token_id": _integer(resolved("dspark_noise_token_id", "mask_token_id"), "mask_token_id"),
            "block_size": _gamma(config, dflash, num_draft_tokens),
            "target_layer_ids": _target_layers(config, dflash, text),
        }
        values = {key: value for key, value in values.items() if value is not None}
        if heads := _integer(values.get("num_attention_heads"), "num_attention_heads", 1):
            values.setdefault("num_key_value_heads", heads)
            values.setdefault("head_dim", (_integer(values.get("hidden_size"), "hidden_size") or 0) // heads)
        return validated(cls, values)


def is_bundled(config: Json) -> bool:
    """Return whether this is a target's config, with the drafter's settings under prefixed keys."""
    return any(config.get(key) is not None for key in _BUNDLE_KEYS)


def _from_speculators(config: Json) -> Json:
    """Translate a config of the speculators library.

    It nests the decoder's keys, numbers layers from the embedding, and sizes a block in rows.
    """
    if (kind := config.get("speculators_model_type", "dspark")) != "dspark":
        raise InputError(f"speculators_model_type is {kind!r}. Give a checkpoint of type 'dspark'.")
    decoder = _section(config, "transformer_layer_config")
    if (family := decoder.get("model_type")) != "qwen3":
        raise InputError(f"transformer_layer_config.model_type is {family!r}. Only 'qwen3' is supported.")
    for own, shared in (("draft_vocab_size", "vocab_size"), ("target_hidden_size", "hidden_size")):
        if config.get(own) not in (None, decoder.get(shared)):
            raise InputError(
                f"{own} is {config[own]!r}, and {shared} is {decoder.get(shared)!r}: "
                "a DSpark for which they differ isn't supported."
            )
    layers = _layer_list(config, "aux_hidden_state_layer_ids")
    if min(layers, default=0) < 1:
        raise InputError(f"aux_hidden_state_layer_ids is {layers or None}. Give a list of layers, from 1 up.")
    idle = 0 if config.get("sample_from_anchor", True) else 1  # the anchor's row predicts nothing
    rows = _integer(config.get("block_size"), "block_size", 1 + idle)
    own_terms = {"target_layer_ids": [layer - 1 for layer in layers], "block_size": rows and rows - idle}
    return {**config, **decoder, **own_terms}


def _rope(text: Json) -> Json:
    """Return the rotary embedding's settings, under their new name or their old one."""
    scaling, rope = _section(text, "rope_scaling"), _section(text, "rope_parameters")
    rope = _section(rope, "full_attention") or rope  # they may be given for each kind of layer
    kind = scaling.get("rope_type") or scaling.get("type") or rope.get("rope_type") or rope.get("type")
    return {**rope, **scaling, "rope_type": kind or "default"}


def _scaling(rope: Json, text: Json) -> Json | None:
    if rope["rope_type"] == "default":
        return None
    if rope["rope_type"] != "yarn":
        raise InputError(f"rope_type is {rope['rope_type']!r}. Only 'default' and 'yarn' are supported.")
    written = {"original_max_position_embeddings": text.get("max_position_embeddings")}
    written |= {key: value for key, value in rope.items() if value is not None}
    return {key: value for key, value in written.items() if value is not None}


def _confidence_head(config: Json, nested: Json) -> Json:
    """Return the confidence head's settings. SpecForge keeps them in `dflash_config`, with other defaults."""
    written = {**config, **nested, **_section(config, "dspark_config")}
    if "markov_rank" in nested and "markov_rank" not in config:
        trained = bool(nested.get("confidence_head_alpha"))
        written = {"enable_confidence_head": trained, "confidence_head_with_markov": False, **written}
    return {
        key: written[key]
        for key in written.keys() & {"enable_confidence_head", "confidence_head_with_markov"}
    }


def _section(config: Json, key: str) -> Json:
    section = config.get(key) or {}
    if not isinstance(section, Mapping):
        raise InputError(f"{key} is {section!r}. It should be a JSON object.")
    return section


def _integer(value: Any, key: str, least: int | None = None) -> int | None:
    if value is None:
        return None
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{key} is {value!r}. It should be an integer.") from None
    if least is not None and number < least:
        raise InputError(f"{key} is {value!r}. It should be {least} or more.")
    return number


def _refuse_variants(settings: Json) -> None:
    found = [(key, settings[key]) for key, plain in _PLAIN.items() if settings.get(key) not in (None, plain)]
    for key in ("model_type", "architectures"):
        if any(family in str(settings.get(key)).lower() for family in _FOREIGN_FAMILIES):
            found.append((key, settings[key]))
    if str(settings.get("attention_mode", "gqa")).lower() not in ("gqa", "mha"):
        found.append(("attention_mode", settings["attention_mode"]))
    kinds = settings.get("layer_types") or []
    if not isinstance(kinds, list) or any(kind != "full_attention" for kind in kinds):
        found.append(("layer_types", kinds))
    if found:
        key, value = found[0]
        raise InputError(f"{key} is {value!r}: this variant of DSpark isn't supported.")


def _check_mask(dflash: Json) -> None:
    """Refuse a malformed mask token, as the engine does even where another key takes precedence."""
    text, token = dflash.get("mask_token"), dflash.get("mask_token_id")
    if text is not None and not (text and isinstance(text, str)):
        raise InputError(f"mask_token is {text!r}. It should be the token's text.")
    if token is not None and (type(token) is not int or token < 0):
        raise InputError(f"mask_token_id is {token!r}. It should be an integer, 0 or more.")


def _gamma(config: Json, dflash: Json, num_draft_tokens: int | None) -> int | None:
    plain = _integer(dflash.get("block_size"), "block_size", 1)
    prefixed = _integer(config.get("dspark_block_size"), "dspark_block_size")
    written = plain if prefixed is None else prefixed
    if num_draft_tokens is None:
        return written
    if num_draft_tokens < 2:
        raise InputError(f"num_draft_tokens is {num_draft_tokens}. It counts the anchor, so give 2 or more.")
    if written not in (None, num_draft_tokens - 1):
        warnings.warn(f"drafting {num_draft_tokens - 1} tokens, though block_size is {written}", stacklevel=3)
    return num_draft_tokens - 1


def _target_layers(config: Json, dflash: Json, text: Json) -> list[int]:
    depth = _integer(text.get("num_hidden_layers"), "num_hidden_layers", 1)
    if depth is None:
        raise InputError("the key 'num_hidden_layers' is missing. Add it.")
    available = _integer(dflash.get("num_target_layers"), "num_target_layers", 1)
    plain, prefixed = _layer_list(dflash, "target_layer_ids"), _layer_list(config, "dspark_target_layer_ids")
    if layers := prefixed or plain:
        if min(layers) < 0 or (available and max(layers) >= available):
            limit = f" and below num_target_layers, {available}" if available else ""
            raise InputError(f"target_layer_ids is {layers}. Each should be 0 or more{limit}.")
        return layers
    available = available or depth
    if depth == 1:
        return [available // 2]
    if available < 4:
        raise InputError(f"{available} target layers are too few to choose from. Add target_layer_ids.")
    return [round(1 + layer * (available - 4) / (depth - 1)) for layer in range(depth)]


def _layer_list(config: Json, key: str) -> list[int]:
    written = config.get(key)
    if written is None:
        return []
    if not isinstance(written, list | tuple) or not written or None in written:
        raise InputError(f"{key} is {written!r}. It should be a list of one or more layers.")
    return [_integer(layer, key) or 0 for layer in written]
