# The speculative and sampling settings of SGLang that we know: fields of ServerArgs and of SamplingParams.
# An audit names those that a release offers under `unaudited`, and any that aren't listed here.

audited: [
  speculative_algorithm, speculative_algorithm=NONE, speculative_algorithm=EAGLE, speculative_algorithm=NGRAM,
  speculative_algorithm=DFLASH, speculative_algorithm=DSPARK,
  speculative_num_steps, speculative_eagle_topk, speculative_num_draft_tokens, speculative_dflash_block_size,
  speculative_dspark_block_size, speculative_dspark_sps_table_path, speculative_dspark_confidence_sts_path,
  speculative_accept_threshold_single, speculative_accept_threshold_acc, speculative_use_rejection_sampling,
  speculative_use_block_verification, enable_deterministic_inference, sampling_backend,
  max_new_tokens, min_new_tokens, stop, stop_token_ids, temperature, top_k, top_p, min_p, frequency_penalty,
  presence_penalty, repetition_penalty, logit_bias, sampling_seed, ebnf,
]

harmless: [
  # These verify with EAGLE's code, and differ in the draft model.
  speculative_algorithm=EAGLE3, speculative_algorithm=STANDALONE, speculative_algorithm=FROZEN_KV_MTP,
  enable_multi_layer_eagle,
  # These choose, load, place or compute the draft model, or choose drafts that come with no q.
  speculative_draft_model_path, speculative_draft_model_revision, speculative_draft_load_format,
  speculative_draft_model_quantization, speculative_draft_attention_backend, speculative_draft_kv_cache_dtype,
  speculative_draft_window_size, speculative_draft_sink_size, speculative_attention_mode,
  speculative_moe_runner_backend, speculative_moe_a2a_backend, speculative_enable_w4a4_mxfp4_megamoe,
  speculative_dsa_topk_backend, speculative_boundary_reduction, speculative_skip_dp_mlp_sync,
  speculative_dspark_lm_head_dtype, speculative_dflash_draft_kv_ring, speculative_domino_candidate_pool_size,
  speculative_ngram_min_bfs_breadth, speculative_ngram_max_bfs_breadth, speculative_ngram_match_type,
  speculative_ngram_max_trie_depth, speculative_ngram_capacity, speculative_ngram_external_corpus_path,
  speculative_ngram_external_sam_budget, speculative_ngram_external_corpus_max_tokens,
  enable_draft_weights_cpu_backup, decrypted_draft_config_file, spec_trace_dir,
  # These only go with a setting that is named under `unaudited`.
  speculative_adaptive_config, speculative_dfly_block_size, decoupled_spec_bind_endpoint,
  decoupled_spec_connect_endpoints, decoupled_spec_rank, custom_params, watermark,
  # These give a request its defaults, or are other ways to write what is audited.
  sampling_defaults, preferred_sampling_params, n, ignore_eos, json_schema, regex, structural_tag,
  ebnf_full_assistant,
  # These shape the reply and not its tokens, are the engine's own bookkeeping, or serve another platform.
  skip_special_tokens, spaces_between_special_tokens, no_stop_trim, stream_interval, sampling_mask_max_tokens,
  stop_strs, stop_regex_strs, stop_str_max_len, stop_regex_max_len, is_normalized, mlx_enable_sampling,
]

unaudited: [
  speculative_algorithm=UNO, speculative_algorithm=DFLY, speculative_adaptive, speculative_token_map,
  speculative_dspark_align_verify_tokens_to_graph_tier, decoupled_spec_role, enable_gdn_replayssm_spec,
  enable_linear_replayssm_spec, enable_custom_logit_processor, enable_watermark, rl_on_policy_target,
  masked_token_ids, beam_width, stop_regex,
]
