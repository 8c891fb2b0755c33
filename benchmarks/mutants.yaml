# The input of mutants.py.

harmless:
  - what: The ratio test is made on probabilities, not on their logarithms.
    file: &kernels vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py
    find: "target_logprob > tl.log(u) + draft_logprob"
    replace: "u < tl.exp(target_logprob - draft_logprob)"
  - {what: The block test is strict., file: *kernels, find: "u <= h", replace: "h > u"}
  - {what: The tiles of the statistics are half as wide., file: *kernels, find: "VOCAB_BLOCK_SIZE = 8192", replace: "VOCAB_BLOCK_SIZE = 4096"}
  - {what: The residual takes a plain logarithm., file: *kernels, find: "tldevice.log1p(-ratio)", replace: "tl.log(1.0 - ratio)"}
  - {what: Acceptance uniforms have other keys., file: *kernels, find: "tl_rand32(step_seed, pos,", replace: "tl_rand32(step_seed, 3 * pos + 1,"}
  - what: Draft noise has another salt.
    file: &gumbel vllm/v1/worker/gpu/sample/gumbel.py
    find: "constexpr(1 << 30)"
    replace: "constexpr(1 << 29)"
  - {what: The hash has another constant., file: *gumbel, find: "0xE6546B64", replace: "0x9E3779B9"}

survivors:
  topk_topp_triton.py:101: [missed, "Where the search spans several tiles, it can end a few tokens early. The sampled trials didn't meet those tokens."]
  topk_topp_triton.py:361: [equivalent, "The search may end one token early, and the code for equal logits then drops that token."]
  topk_topp_triton.py:435: &ties [out of scope, "It matters only where a cut must split equal logits. Correct engines differ there, so no case has that."]
  topk_topp_triton.py:446: *ties
  topk_topp_triton.py:1329: *ties
  topk_topp_triton.py:1470: *ties
  topk_topp_triton.py:1511: *ties
  topk_topp_triton.py:1512: *ties
  topk_topp_triton.py:686: [equivalent, "It moves a first guess at the cut. A guess that keeps too little is dropped."]
  topk_topp_triton.py:779: &steps [out of scope, "It changes when or where the search for a cut gives up, which takes two tokens that are closer than any in the battery."]
  topk_topp_triton.py:1269: *steps
  topk_topp_triton.py:868: [out of scope, "It takes a cut at a logit of exactly 0."]
  topk_topp_triton.py:1188: [equivalent, "The value is compared with a probability, which is above both."]
  topk_topp_triton.py:1271: &initial [equivalent, "It is an initial value, which is replaced before it is read."]
  topk_topp_triton.py:1435: *initial
  input_batch.py:533: &chunks [out of scope, "It takes a prompt that is read in chunks, which only the loop has."]
  input_batch.py:534: *chunks
  input_batch.py:633: [out of scope, "It advances the runner's positions, which only the loop takes from the engine."]
  greedy_argmax.py:_argmax_partial: &argmax [out of scope, "It is the argmax of a greedy drafter, whose drafts the battery supplies itself."]
  greedy_argmax.py:44: *argmax
  gumbel.py:87: [missed, "It weakens the hash. Any bias from that is below the bounds, and wasn't measured."]
  min_p.py:21: [equivalent, "A min-p of 0 cuts nothing."]
  output.py:75: [out of scope, "It takes a sampling mask that is wider than its top-k."]
  output.py:183: [out of scope, "It takes sampling masks from a batch that is verified in parts."]
  penalties.py:253: [equivalent, "A block that ends with the prompt holds no output token."]
  sampler.py:305: [out of scope, "It sends more steps without drafts to FlashInfer's sampler, which only the loop runs."]
  states.py:68: [equivalent, "`masks_logits` has such a request processed too."]
  thinking_budget.py:115: [equivalent, "The kernel itself skips a request without a budget."]
  thinking_budget.py:198: [equivalent, "A load past the text's end gives -1, which matches no marker."]
  thinking_budget.py:214: [equivalent, "Any negative number matches no marker."]
  thinking_budget.py:289: [out of scope, "It takes a text that is shorter than the marker that starts the thinking."]
  trace_replay.py:106: [out of scope, "It takes forced tokens in a step that is still inside the prompt."]
  trace_replay.py:160: [out of scope, "It takes forced tokens for prompts of different lengths in one batch."]
  watermark.py:_philox4x32_10: &watermark [out of scope, "It is for watermarking, which only the loop runs."]
  watermark.py:_philox_context_state: *watermark
  watermark.py:_uint32_to_uniform: *watermark
  rejection_sampler_utils.py:1014: *watermark
  speculator.py:41: &padding [equivalent, "It changes what a padded row loads, and that row's draft is never used."]
  speculator.py:54: *padding
  speculator.py:60: [lossless, "The drafts' keys move by one position, and still differ from each other and from the verifier's."]
  draft_logits.py:28: [out of scope, "It takes a cache of q that is sharded over several GPUs."]
  rejection_sampler_utils.py:469: &unused [equivalent, "It computes a mass that is never used."]
  rejection_sampler_utils.py:472: *unused
