# The settings of vLLM that draftaudit knows. `check` names any other as new.
#   audited:    a standard case sets it
#   harmless:   it says which model to load and where, or how to present a reply, and leaves sampling as it is
#   unaudited:  it may bear on the output, and no standard case sets it
SpeculativeConfig:
  audited: [
    draft_sample_method, draft_sample_method=greedy, draft_sample_method=gumbel,
    draft_sample_method=probabilistic, draft_temperature_scale, method, method=dflash, method=double_forward,
    method=draft_model, method=dspark, method=eagle, method=mtp, method=ngram, method=single_forward,
    num_speculative_tokens, prefill_skip_draft_verification, prompt_lookup_max, prompt_lookup_min,
    rejection_sample_method, rejection_sample_method=block, rejection_sample_method=probabilistic,
    rejection_sample_method=standard, rejection_sample_method=strict,
    fly_entropy_threshold, fly_window_size, rejection_sample_method=fly,
  ]
  harmless: [
    attention_backend, code_revision, disable_log_stats, draft_decode_context_parallel_size,
    draft_enable_eplb, draft_load_config, draft_model_config, draft_parallel_config,
    draft_tensor_parallel_size, enforce_eager, kv_cache_dtype, max_model_len, model, moe_backend,
    quantization, resolved_draft_num_redundant_experts, revision, subfolder, target_model_config,
    target_parallel_config, tensor_parallel_size,
  ]
  unaudited: [
    acceptance_method, acceptance_method=rejection_sampler, acceptance_method=typical_acceptance_sampler,
    custom_method, disable_by_batch_size, disable_eagle_block_drop, disable_logprobs,
    disable_lookahead_block_hashes, disable_mqa_scorer, disable_padded_drafter_batch,
    draft_lm_head_quantization, dspark_draft_topk, enable_adaptive_verification, enable_chunked_prefill,
    fly_entropy_top_k, index_share_for_mtp_iteration,
    method=custom_class, method=dfly, method=eagle3, method=extract_hidden_states, method=medusa,
    method=mlp_speculator, method=ngram_gpu, method=suffix, num_speculative_tokens_per_batch_size,
    parallel_drafting, posterior_alpha, posterior_threshold, prefill_context_kv_only,
    rejection_sample_method=synthetic, speculative_token_tree,
    speculator_options, suffix_decoding_corpus_tokens, suffix_decoding_max_cached_requests,
    suffix_decoding_max_spec_factor, suffix_decoding_max_tree_depth, suffix_decoding_min_token_prob,
    synthetic_acceptance_length, synthetic_acceptance_rate, synthetic_acceptance_rates,
    use_heterogeneous_vocab, use_local_argmax_reduction, xpress_topc,
  ]
SamplingParams:
  audited: [
    allowed_token_ids, bad_words, frequency_penalty, logit_bias, logprob_token_ids, logprobs, max_tokens,
    min_p, min_tokens, n, output_kind, presence_penalty, repetition_penalty, seed, stop, stop_token_ids,
    structured_outputs, temperature, thinking_token_budget, top_k, top_p, trace_decode_token_ids,
  ]
  harmless: [
    detokenize, flat_logprobs, include_stop_str_in_output, output_text_buffer_length, prompt_logprob_start,
    prompt_logprob_token_ids, prompt_logprobs, routed_experts_prompt_start, skip_clone,
    skip_reading_prefix_cache, skip_special_tokens, spaces_between_special_tokens, stream_interval,
    truncate_prompt_tokens,
  ]
  unaudited: [
    best_of, extra_args, guided_decoding, ignore_eos, logits_processors, repetition_detection,
    watermarking,
  ]
