# What `check --serve` knows of SGLang's flags and variables.
# Any other is in doubt if the release's sampling code reads it.

# These shape the audit, and are kept in the command that repeats it.
honoured: [
  speculative_algorithm, speculative_num_steps, speculative_eagle_topk, speculative_num_draft_tokens,
  speculative_dflash_block_size, speculative_dspark_block_size, speculative_accept_threshold_single,
  speculative_accept_threshold_acc, speculative_use_rejection_sampling, speculative_use_block_verification,
  speculative_draft_model_revision, enable_deterministic_inference, dtype, revision, sampling_defaults,
  preferred_sampling_params, SGLANG_RAGGED_VERIFY_MODE, SGLANG_ENABLE_DETERMINISTIC_INFERENCE,
]

harmless: [
  # It is for requests that don't speculate.
  sampling_backend,
  # Sampling code reads these only to load, place, size, schedule or measure things.
  model, model_path, model_impl, model_config_parser, json_model_override_args, load_format, quantization,
  trust_remote_code, skip_tokenizer_init, kv_cache_dtype, kv_events_config, page_size, chunked_prefill_size,
  max_running_requests, random_seed, device=cuda, nccl_port, tp_size, pp_size, dcp_size, attn_cp_size,
  attn_dp_size, enable_prefill_cp, enable_dp_lm_head, enable_fp32_lm_head, enable_tp_lm_head_all_to_all,
  enable_two_batch_overlap, disable_overlap_schedule, disable_cuda_graph, disable_cuda_graph_padding,
  cuda_graph_bs_decode, cuda_graph_config, enable_torch_compile, enable_profile_cuda_graph,
  decode_attention_backend, prefill_attention_backend, dsa_prefill_backend, linear_attn_backend, lora_backend,
  disaggregation_mode, disaggregation_transfer_backend, disaggregation_decode_retraction_backup,
  enable_hierarchical_cache, enable_unified_memory, enable_unified_cache_external_linker, weight_cache_mode,
  enable_weights_cpu_backup, enable_draft_weights_cpu_backup, enable_metrics, enable_metrics_for_all_schedulers,
  warmups, sampling_mask_max_tokens, SGLANG_USE_MODELSCOPE, SGLANG_ENABLE_SPEC_V2=1,
  SGLANG_ENABLE_OVERLAP_PLAN_STREAM, SGLANG_ENABLE_TORCH_INFERENCE_MODE,
  # These load or run the draft model, or choose drafts that come with no q.
  speculative_draft_model_path, speculative_draft_model, speculative_draft_load_format,
  speculative_draft_attention_backend, speculative_draft_sink_size, speculative_draft_window_size,
  speculative_attention_mode, speculative_dflash_draft_kv_ring, speculative_dspark_confidence_sts_path,
  speculative_dspark_sps_table_path, enable_multi_layer_eagle, speculative_ngram_capacity,
  speculative_ngram_match_type, speculative_ngram_min_bfs_breadth, speculative_ngram_max_bfs_breadth,
  speculative_ngram_max_trie_depth, speculative_ngram_external_corpus_path,
  speculative_ngram_external_corpus_max_tokens, speculative_ngram_external_sam_budget,
]
