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
  topk_topp_triton.py:101: &ties [out of scope, "It matters only where a cut must split equal logits. Correct engines differ there, so no case has that."]
  topk_topp_triton.py:435: *ties
  topk_topp_triton.py:451: *ties
  topk_topp_triton.py:882: *ties
  topk_topp_triton.py:1184: *ties
  topk_topp_triton.py:1207: *ties
  topk_topp_triton.py:1261: *ties
  topk_topp_triton.py:1511: *ties
  topk_topp_triton.py:182: [equivalent, "It moves a first guess at the cut. A guess that keeps too little is dropped."]
  topk_topp_triton.py:202: [equivalent, "The masked lanes hold -inf, which is above no pivot."]
  topk_topp_triton.py:216: [equivalent, "It is an initial value, which is replaced before it is read."]
  topk_topp_triton.py:370: [equivalent, "The search may end one token early, and the code for equal logits then drops that token."]
  topk_topp_triton.py:391: &steps [out of scope, "It changes when or where the search for a cut gives up, which takes tokens that are closer than those sampled."]
  topk_topp_triton.py:602: *steps
  topk_topp_triton.py:732: *steps
  topk_topp_triton.py:414: &tiles [equivalent, "It adds tiles that are wholly masked."]
  topk_topp_triton.py:726: *tiles
  topk_topp_triton.py:543: [equivalent, "The range in which the search starts stays the same, or gets wider."]
  topk_topp_triton.py:780: [missed, "It moves the cut in the few rows where the search gives up. The original is wrong in such rows too."]
  topk_topp_triton.py:996: [equivalent, "A row is cut in more slices."]
  topk_topp_triton.py:1045: [missed, "The search starts from a bound that was never written. What that memory held here did no harm."]
  topk_topp_triton.py:1186: [equivalent, "The flag is only compared with 0."]
  topk_topp_triton.py:1306: [equivalent, "It sweeps a row that is done, and the result isn't read."]
  topk_topp_triton.py:1495: [out of scope, "It takes a likely last token, in a vocabulary that is one more than a multiple of the slices."]
  topk_topp_triton.py:1578: [out of scope, "It runs once in a process, outside the traced trials, so it wasn't tried. It would raise an error."]
  input_batch.py:685: [equivalent, "It changes the number of warps."]
  greedy_argmax.py:43: [out of scope, "It is the argmax of a greedy drafter, whose drafts the battery supplies itself."]
  gumbel.py:101: [missed, "It weakens the hash, and any bias is below the bounds. `keys` gets no verdict, so `check` wouldn't pass it."]
  gumbel.py:159: [missed, "It changes a term of the seventh order in a series for the noise."]
  gumbel.py:461: [out of scope, "It takes a drafter that caches other logits than those that it samples."]
  logit_bias.py:286: [out of scope, "It takes a request that has nothing left but a banned stop token."]
  logit_bias.py:321: [equivalent, "The tensor has two dimensions."]
  logprob.py:260: [out of scope, "It takes a request for exactly the most chosen tokens that are allowed."]
  output.py:74: &mask [out of scope, "It takes a sampling mask that is wider than its top-k, or a larger vocabulary with masks."]
  output.py:104: *mask
  sampler.py:305: [out of scope, "It changes which steps without drafts go to FlashInfer's sampler, which only the loop runs."]
  thinking_budget.py:56: [equivalent, "A request's admission sets it afresh."]
  thinking_budget.py:70: [equivalent, "The budgets are copied once more."]
  thinking_budget.py:218: [equivalent, "Any negative number means that there is none."]
  thinking_budget.py:309: [equivalent, "It sets 0 to 0."]
  trace_replay.py:107: [out of scope, "It takes a step outside a request's forced tokens."]
  watermark.py:528: &watermark [out of scope, "It is for watermarking, which only the loop runs."]
  watermark.py:536: *watermark
  rejection_sampler_utils.py:942: *watermark
  rejection_sampler_utils.py:1014: *watermark
  fly.py:29: &lossy [out of scope, "It is for a method that is lossy by design."]
  rejection_sampler.py:39: *lossy
  rejection_sampler_utils.py:707: *lossy
  rejection_sampler.py:114: [out of scope, "It takes a step that begins inside the prefill, which only the loop has."]
  rejection_sampler.py:361: [equivalent, "A part's own list of rows is replaced when the parts are joined."]
  rejection_sampler.py:419: [equivalent, "It lists each request's first row, where that could be left unsaid."]
  speculator.py:622: [out of scope, "It takes `use_local_argmax_reduction`."]
  speculator.py:663: [out of scope, "It takes adaptive verification, which only the loop runs."]
  states.py:130: [out of scope, "It keeps a request's slot from being freed, which only the loop depends on."]
