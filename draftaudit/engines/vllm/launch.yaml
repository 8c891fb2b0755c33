# What `check --serve` knows of vLLM's flags, variables and speculative fields.
# Any other flag or variable is in doubt if the release's sampling code reads it.

# These shape the audit.
honoured: [
  speculative_config, spec_method, spec_tokens, use_fp64_gumbel, dtype, logprobs_mode, revision, hf_config_path,
  generation_config, override_generation_config, VLLM_USE_V2_MODEL_RUNNER,
]

# Sampling code reads these, or their names say that it might, only to load, place, size or present things.
harmless: [
  model, model_tag, spec_model, model_impl, model_weights, code_revision, config_format, hf_overrides,
  quantization, trust_remote_code, tokenizer, tokenizer_mode, tokenizer_revision, allowed_local_media_path,
  allowed_media_domains, attention_backend, attention_config, block_size, kv_cache_dtype, compilation_config,
  enforce_eager, tensor_parallel_size, data_parallel_size, data_parallel_rank, decode_context_parallel_size,
  prefill_context_parallel_size, enable_elastic_ep, enable_eplb, eplb_config, max_logprobs, max_model_len,
  max_num_batched_tokens, max_num_seqs, seed, reasoning_config, kv_cache_metrics_sample, return_sampling_mask,
  watermark, tool_parser_plugin, reasoning_parser_plugin, VLLM_COMPUTE_NANS_IN_LOGITS, VLLM_MAX_NUM_BAD_WORDS,
  VLLM_MAX_BAD_WORDS_TOTAL_TOKENS, VLLM_ADAPTIVE_VERIFICATION_PROFILE_CONTEXT_LEN,
  VLLM_USE_FLASHINFER_SAMPLER=0, "VLLM_PLUGINS=",
]

# The values of `method` that verify with the runner's rejection sampler.
methods: [
  ngram, ngram_gpu, suffix, medusa, mlp_speculator, draft_model, eagle, eagle3, mtp, dflash, dspark,
]

# The fields of `speculative_config` that the audited draft sampler reads.
read_by_the_drafter: [draft_temperature_scale]

# The fields that only choose which tokens are looked up.
chooses_drafts: [
  prompt_lookup_min, prompt_lookup_max, suffix_decoding_corpus_tokens, suffix_decoding_max_cached_requests,
  suffix_decoding_max_spec_factor, suffix_decoding_max_tree_depth, suffix_decoding_min_token_prob,
]

# The fields that change how the draft model is run. They matter only if its drafts come with a q.
shapes_q: [
  disable_eagle_block_drop, disable_padded_drafter_batch, draft_lm_head_quantization, dspark_draft_topk,
  index_share_for_mtp_iteration, parallel_drafting, prefill_context_kv_only, use_heterogeneous_vocab,
  use_local_argmax_reduction,
]
