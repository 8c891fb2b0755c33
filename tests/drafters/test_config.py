"""DSpark's config parser against SGLang 0.5.20's on generated configs, and on the trainers' layouts."""

import warnings

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from draftaudit.drafters.dspark import DSparkConfig
from draftaudit.drafters.dspark.config import is_bundled
from draftaudit.errors import InputError

SHAPE = {"vocab_size": 24, "hidden_size": 16, "intermediate_size": 8, "num_attention_heads": 2}
COMPLETE = {
    "markov_rank": 2,
    "markov_head_type": "gated",
    "mask_token_id": 1,
    "block_size": 3,
    "num_target_layers": 9,
}


def mostly(good, bad):
    """A config has some thirty values, so faults must be rare for many configs to have none."""
    return st.sampled_from([*good * 12, None, *bad])


VALUES = {
    "markov_rank": mostly([1, 4, 256, "8"], [0, -1, "many"]),
    "markov_head_type": mostly(["vanilla", "Gated", "RNN"], ["rnn_hidden", 3]),
    "mask_token_id": mostly([0, 3, 9, 23], [24, -1, "5", 2.0, True]),
    "mask_token": mostly(["<mask>", "[M]"], ["", 7]),
    "block_size": mostly([1, 4, 7, "5"], [0, -2, [4]]),
    "target_layer_ids": mostly([[0], [1, 2], [3, 1, 5]], [[], [-1], [40], 3, "1", [None]]),
    "num_target_layers": mostly([6, 12, 36], [0, 3]),
}
PREFIXED = {
    "dspark_markov_rank": VALUES["markov_rank"],
    "dspark_markov_head_type": VALUES["markov_head_type"],
    "dspark_noise_token_id": VALUES["mask_token_id"],
    "dspark_block_size": VALUES["block_size"],
    "dspark_target_layer_ids": VALUES["target_layer_ids"],
}
DEPTH = {"num_hidden_layers": mostly([1, 2, 3, 5], [0])}
SECTION = st.fixed_dictionaries({}, optional=VALUES)
SECTIONS = {
    "dspark_config": SECTION,
    "dflash_config": SECTION,
    "text_config": st.fixed_dictionaries(DEPTH, optional=VALUES),
}
CONFIGS = st.builds(
    lambda base, rest: SHAPE | base | rest,
    st.sampled_from([COMPLETE, {}]),
    st.fixed_dictionaries(DEPTH, optional=VALUES | PREFIXED | SECTIONS),
)


def resolved_by_sglang(engine, config, num_draft_tokens):
    # This release doesn't look for the Markov head's keys where SpecForge writes them.
    nested = config.get("dflash_config", {})
    config = {key: nested[key] for key in nested.keys() & {"markov_rank", "markov_head_type"}} | config
    parsed = engine.parse_dspark_draft_config(draft_hf_config=config)
    runtime = engine.resolve_runtime_config(
        draft_hf_config=config, speculative_num_draft_tokens=num_draft_tokens, target_vocab_size=24
    )
    base = engine.parse_dflash_draft_config(draft_hf_config=config)
    base = type(base)(**vars(base) | {"target_layer_ids": parsed.target_layer_ids})
    depth = base.require_num_layers()
    available = parsed.num_target_layers or (
        max(base.target_layer_ids) + 1 if base.target_layer_ids else depth
    )
    return {
        "markov_rank": parsed.markov_rank,
        "markov_head_type": parsed.markov_head_type or "vanilla",
        "mask_token_id": runtime.mask_token_id,
        "block_size": runtime.gamma,
        "num_hidden_layers": depth,
        "target_layer_ids": tuple(base.resolve_target_layer_ids(target_num_layers=available)),
        "sample_from_anchor": engine.get_dspark_sample_from_anchor(config),
    }


@settings(max_examples=1000, derandomize=True, deadline=None, database=None)
@given(CONFIGS, st.sampled_from([None, None, None, 2, 8, 8, 1]), st.sampled_from([True, False, None, 0]))
@pytest.mark.network
@pytest.mark.slow
def test_it_agrees_with_sglang(sglang, config, num_draft_tokens, from_anchor):
    engine = sglang.module("sglang.srt.speculative.dspark_components.dspark_config")
    config = config if from_anchor is True else config | {"sample_from_anchor": from_anchor}
    assert is_bundled(config) == engine.checkpoint_bundles_dspark_draft(config)
    with warnings.catch_warnings(action="ignore"):
        try:
            expected = resolved_by_sglang(engine, config, num_draft_tokens)
        except (ValueError, TypeError):
            event("refused")
            with pytest.raises(InputError):
                DSparkConfig.parse(config, num_draft_tokens)
        else:
            event("accepted")
            assert DSparkConfig.parse(config, num_draft_tokens).model_dump(include=set(expected)) == expected


def test_the_released_recipe_gets_its_default_layers(dspark_json):
    config = dspark_json | {"num_hidden_layers": 5, "num_target_layers": 36, "target_layer_ids": None}
    assert DSparkConfig.parse(config).target_layer_ids == (1, 9, 17, 25, 33)


def test_the_servers_draft_tokens_win_with_a_warning(dspark_json):
    with pytest.warns(UserWarning, match="drafting 7 tokens, though block_size is 5"):
        assert DSparkConfig.parse(dspark_json, num_draft_tokens=8).block_size == 7


def test_rope_parameters_beat_the_top_level(dspark_json):
    config = dspark_json | {
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
        "rope_scaling": None,
    }
    assert DSparkConfig.parse(config).rope_theta == 1e6


HEAD_KEYS = ("markov_rank", "markov_head_type", "mask_token_id", "target_layer_ids")


def as_specforge_writes(flat, **nested):
    rest = {key: value for key, value in flat.items() if key not in HEAD_KEYS}
    nested |= {key: flat[key] for key in HEAD_KEYS} | {"projector_type": "dspark", "attention_mode": "gqa"}
    return rest | {"architectures": ["DSparkDraftModel"], "rope_scaling": None, "dflash_config": nested}


def as_speculators_writes(flat, **changes):
    own = {key: flat[key] for key in (*HEAD_KEYS[:3], "block_size")}
    decoder = {key: flat[key] for key in flat.keys() - {*own, "target_layer_ids", "num_target_layers"}}
    layout = {
        "speculators_model_type": "dspark",
        "transformer_layer_config": decoder | {"model_type": "qwen3"},
    }
    return own | layout | {"aux_hidden_state_layer_ids": [2, 4, 5], "draft_vocab_size": 24} | changes


def test_every_trainers_layout_gives_the_same_drafter(dspark_json):
    expected = DSparkConfig.parse(dspark_json)
    forged = as_specforge_writes(dspark_json, enable_confidence_head=True, confidence_head_with_markov=True)
    assert DSparkConfig.parse(forged) == DSparkConfig.parse(as_speculators_writes(dspark_json)) == expected


@pytest.mark.parametrize(
    ("nested", "enabled", "with_markov"),
    [
        ({"enable_confidence_head": False, "confidence_head_alpha": 1.0}, False, False),
        ({"confidence_head_alpha": 1.0}, True, False),
        ({"confidence_head_with_markov": True}, False, True),
    ],
)
def test_specforges_confidence_head_is_read_as_it_was_trained(dspark_json, nested, enabled, with_markov):
    config = DSparkConfig.parse(as_specforge_writes(dspark_json, **nested))
    assert (config.enable_confidence_head, config.confidence_head_with_markov) == (enabled, with_markov)


def test_a_nested_switch_counts_beside_top_level_keys(dspark_json):
    config = DSparkConfig.parse(dspark_json | {"dflash_config": {"enable_confidence_head": False}})
    assert not config.enable_confidence_head


def test_speculators_counts_an_idle_anchor_in_its_block(dspark_json):
    assert DSparkConfig.parse(as_speculators_writes(dspark_json, sample_from_anchor=False)).block_size == 4


@pytest.mark.parametrize(
    "changes",
    [
        {"speculators_model_type": "eagle3"},
        {"draft_vocab_size": 8},
        {"aux_hidden_state_layer_ids": [0, 1]},
        {"aux_hidden_state_layer_ids": None},
        {"transformer_layer_config": {"model_type": "llama"}},
    ],
)
def test_what_it_cant_run_of_speculators_is_named(dspark_json, changes):
    with pytest.raises(InputError, match=f"^{next(iter(changes))}"):
        DSparkConfig.parse(as_speculators_writes(dspark_json, **changes))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"layer_types": ["full_attention", "sliding_attention"]}, "layer_types"),
        ({"is_causal": True}, "is_causal"),
        ({"dflash_config": {"causal": True}}, "causal"),
        ({"rope_parameters": {"rope_type": "default"}, "rope_scaling": {"type": "linear"}}, "linear"),
        ({"rope_parameters": {"full_attention": {"rope_type": "yarn"}}}, "'rope_scaling.factor' is missing"),
        ({"attention_bias": True}, "attention_bias"),
        ({"rope_is_neox_style": False}, "rope_is_neox_style"),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, "original_max_position_embeddings"),
        ({"dflash_config": {"attention_mode": "mla"}}, "attention_mode"),
        ({"rope_parameters": {"rope_type": "llama3"}}, "llama3"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"dflash_config": {"attention_sink_bias": True}}, "attention_sink_bias"),
        ({"dflash_config": {"conv_kernel_size": 3, "conv_group_size": 2}}, "conv_kernel_size"),
        ({"projector_type": "domino"}, "domino"),
        ({"model_type": "deepseek_v4"}, "deepseek_v4"),
        ({"architectures": ["DFlashLagunaForCausalLM"]}, "Laguna"),
        ({"kv_lora_rank": 512}, "kv_lora_rank"),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"markov_head_type": "rnn_hidden"}, "rnn_hidden"),
        ({"intermediate_size": 0}, "intermediate_size"),
        ({"num_key_value_heads": 3}, "num_key_value_heads"),
        ({"head_dim": 5}, "head_dim"),
        ({"vocab_size": None}, "'vocab_size' is missing"),
        ({"dspark_config": [1]}, "dspark_config"),
    ],
)
def test_what_it_cant_run_is_named(dspark_json, changes, named):
    with pytest.raises(InputError, match=named):
        DSparkConfig.parse(dspark_json | changes)
