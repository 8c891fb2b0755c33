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
  outputs.py:156: [out of scope, "It takes logprobs from a batch that is split in exactly two parts."]
  topk_topp_sampler.py:105: [out of scope, "It chooses FlashInfer's sampler, for a step with no drafts. That isn't run."]
  topk_topp_triton.py:198: [equivalent, "It only widens the range in which the search for a cut starts."]
  topk_topp_triton.py:307: &steps [out of scope, "It changes when or where the search for a cut gives up, which takes two tokens that are closer than any in the battery."]
  topk_topp_triton.py:779: *steps
  topk_topp_triton.py:1162: *steps
  topk_topp_triton.py:398: &ties [out of scope, "It matters only where a cut must split equal logits. Correct engines differ there, so no case has that."]
  topk_topp_triton.py:437: *ties
  topk_topp_triton.py:440: *ties
  topk_topp_triton.py:442: *ties
  topk_topp_triton.py:504: *ties
  topk_topp_triton.py:1326: *ties
  topk_topp_triton.py:1330: *ties
  topk_topp_triton.py:1491: *ties
  topk_topp_triton.py:1495: *ties
  topk_topp_triton.py:1510: *ties
  topk_topp_triton.py:432: [out of scope, "It takes a logit that is exactly the search's pivot."]
  topk_topp_triton.py:633: [missed, "A small batch gets its top-p twice, which changed no row of that case. The battery now has a top-p that shows it."]
  topk_topp_triton.py:836: [equivalent, "The flag is only compared with 0."]
  topk_topp_triton.py:841: [equivalent, "When the two are equal, the search has already ended."]
  topk_topp_triton.py:1174: &initial [equivalent, "It is an initial value, which is replaced before it is read."]
  topk_topp_triton.py:1427: *initial
  topk_topp_triton.py:1257: [equivalent, "A row with one token keeps it either way."]
  topk_topp_triton.py:1333: [equivalent, "It drops an offset of 0."]
  topk_topp_triton.py:1415: [out of scope, "It takes a row whose other tokens hold less than float32 can add to 1."]
  topk_topp_triton.py:1652: [out of scope, "It takes logits whose last dimension has a stride."]
  greedy_argmax.py:23: [lossless, "It changes which token a greedy drafter picks."]
  greedy_argmax.py:26: [out of scope, "It is the argmax of a greedy drafter, whose drafts the battery supplies itself."]
  gumbel.py:98: [missed, "It weakens the hash. Any bias from that is below the bounds, and wasn't measured."]
  logit_bias.py:285: [out of scope, "It takes a request that has nothing left but a banned stop token."]
  logprob.py:compute_topk_scores: &chosen [out of scope, "It is for a request that asks for the logprobs of chosen tokens."]
  logprob.py:_fill_logprob_token_ids_kernel: *chosen
  output.py:_compact_sampling_mask_kernel: &mask [out of scope, "It is for `return_sampling_mask`."]
  rejection_sampler.py:394: *mask
  penalties.py:301: [out of scope, "It takes a penalty of exactly 1, with no other penalty in the batch."]
  sampler.py:172: [equivalent, "It lists each request's first row, where that could be left unsaid."]
  states.py:63: [out of scope, "It takes a request for one logprob, or for all."]
  "states.py:68:13": [equivalent, "`masks_logits` has such a request processed too."]
  "states.py:68:28": [out of scope, "It takes a temperature of exactly 2, with no other parameter in the batch."]
  states.py:142: [equivalent, "Such a request is processed anyway, and the hint only saves work."]
  thinking_budget.py:56: &admitted [equivalent, "A request's admission sets it afresh."]
  thinking_budget.py:64: *admitted
  thinking_budget.py:84: [equivalent, "Logits are processed more often, which changes none."]
  thinking_budget.py:185: [equivalent, "Any negative number means that there is none."]
  trace_replay.py:166: [out of scope, "It is for trace replay, which forces a recorded text."]
  watermark.py:_philox_context_state: &watermark [out of scope, "It is for watermarking."]
  watermark.py:_philox_candidate_words: *watermark
  watermark.py:_philox_gumbel_from_logits: *watermark
  rejection_sampler.py:251: *watermark
  rejection_sampler_utils.py:1014: *watermark
  speculator.py:201: [out of scope, "It is for a DSpark drafter with a smaller vocabulary than the target's."]
  rejection_sampler.py:114: [out of scope, "It takes a step that begins inside the prefill."]
  rejection_sampler.py:183: &fly [out of scope, "It is for FLy, which is lossy by design."]
  rejection_sampler_utils.py:727: *fly
  rejection_sampler_utils.py:737: *fly
  rejection_sampler_utils.py:748: *fly
  rejection_sampler_utils.py:897: [equivalent, "It is a stand-in for the draft of the last row, which has none to take out."]
  rejection_sampler_utils.py:1113: [out of scope, "It takes a row of NaN, whose probes the original fails."]
  rejection_sampler_utils.py:1186: *initial
