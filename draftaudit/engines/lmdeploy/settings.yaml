# The speculative and sampling settings of lmdeploy that we know: fields of SpeculativeConfig and of SamplingParam.
# An audit names those that a release offers under `unaudited`, and any that aren't listed here.

audited: [
  num_speculative_tokens, temperature, top_k, top_p, min_p, repetition_penalty, stop_words, bad_words,
  min_new_tokens, random_seed, num_logprobs,
]

harmless: [
  # Every method drafts greedily, and verifies with the same code.
  method, model, dflash_block_size,
  # These shape the reply, and not the law of its tokens.
  max_new_tokens, ignore_eos, out_logits, out_last_hidden_states, out_ce_loss, logprob_start_len,
  return_routed_experts,
  # This only goes with repetition_ngram_size.
  repetition_ngram_threshold,
]

unaudited: [response_format, logits_processors, repetition_ngram_size]
