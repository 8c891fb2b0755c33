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
  outputs.py:cat: &chunks [out of scope, "It joins the chunks of a batch with over 1 GB of logits, which no case on a CPU has."]
  rejection_sampler.py:_iter_request_chunks: *chunks
  rejection_sampler.py:401: *chunks
  topk_topp_sampler.py:flashinfer_sampler_supported: &flashinfer [out of scope, "It chooses FlashInfer's sampler, for a step with no drafts. That isn't run."]
  sampler.py:310: *flashinfer
  greedy_argmax.py:25: [out of scope, "It is the argmax of a greedy step with no drafts, on a wide vocabulary."]
  topk_topp_triton.py:100: &ties [out of scope, "It matters only where a cut falls among equal logits. Engines differ there, so no case has that."]
  topk_topp_triton.py:497: *ties
  topk_topp_triton.py:615: *ties
  topk_topp_triton.py:1489: *ties
  topk_topp_triton.py:1491: *ties
  topk_topp_triton.py:1509: *ties
  topk_topp_triton.py:1512: *ties
  topk_topp_triton.py:135: &tile [equivalent, "At most it adds a tile whose lanes are all masked."]
  topk_topp_triton.py:414: *tile
  topk_topp_triton.py:1309: [equivalent, "The slices may grow by one, and the last is cut at the vocabulary's end."]
  topk_topp_triton.py:259: [out of scope, "It spoils the second of two pivots in top-k's search. On the battery's rows the first finds the cut."]
  topk_topp_triton.py:518: [equivalent, "It is the address of a lane that is masked."]
  topk_topp_triton.py:603: &steps [out of scope, "It changes when or where the search for a cut gives up, which takes two tokens that are closer than any in the battery."]
  topk_topp_triton.py:779: *steps
  topk_topp_triton.py:846: *steps
  topk_topp_triton.py:649: &guess [equivalent, "It changes a first guess at the outliers. If they hold too little, the whole row is searched."]
  topk_topp_triton.py:688: *guess
  topk_topp_triton.py:742: [out of scope, It takes a row with more than a tile of outliers.]
  topk_topp_triton.py:867: [out of scope, "It takes a row of NaN, or one whose cut lands on its largest logit."]
  topk_topp_triton.py:1113: [equivalent, It moves the pivots of a search inside the same range.]
  topk_topp_triton.py:1181: &one [equivalent, "One lane is chosen and none is negative, so the sum is the maximum."]
  topk_topp_triton.py:1184: *one
  topk_topp_triton.py:1419: [out of scope, "It takes a top-p in a small batch, on a row whose tokens are all within a factor of 2."]
  topk_topp_triton.py:1652: [out of scope, It takes logits whose last dimension has a stride.]
  input_batch.py:592: &runner [out of scope, "Only the model runner passes or reads this. `check` runs that in the engine's own loop, and `mutate` doesn't."]
  input_batch.py:603: *runner
  input_batch.py:626: *runner
  input_batch.py:684: *runner
  logit_bias.py:285: [out of scope, It takes a request that has nothing left but a banned stop token.]
  logit_bias.py:323: [out of scope, "It sizes a block by the slots and not by the stop tokens. The other two sizes beside it are larger than any case's list."]
  logprob.py:216: &chosen [out of scope, It is for a request that asks for the logprobs of chosen tokens.]
  logprob.py:265: *chosen
  output.py:_compact_sampling_mask_kernel: [out of scope, It is for `return_sampling_mask`.]
  penalties.py:239: [equivalent, "The test only saves work, as the loads are masked."]
  states.py:119: [equivalent, "The hint is unchanged, or is true more often, which only costs a launch."]
  thinking_budget.py:__init__: &thinking [out of scope, "It is for a thinking budget. `check` tries one in the engine's own loop, and `mutate` doesn't."]
  thinking_budget.py:apply_staged_writes: *thinking
  thinking_budget.py:_load_effective_token: *thinking
  thinking_budget.py:_update_committed_marker_cache_kernel: *thinking
  thinking_budget.py:_thinking_budget_kernel: *thinking
  trace_replay.py:92: &replay [out of scope, "It is for trace replay, which forces a recorded text."]
  trace_replay.py:156: *replay
  watermark.py:535: &watermark [out of scope, It is for watermarking.]
  watermark.py:_philox_context_state: *watermark
  rejection_sampler_utils.py:1009: *watermark
  draft_logits.py:125: [out of scope, It is for a q cache that is sharded over several GPUs.]
  fly.py:compute_fly_entropy: &fly [out of scope, "It is for FLy, which is lossy by design."]
  rejection_sampler_utils.py:730: *fly
