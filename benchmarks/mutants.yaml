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
  gumbel.py:34: [equivalent, The early return saves a division by 1.]
  gumbel.py:89: [lossless, "The hash loses one multiplication. It is still one-to-one in each key, and its finaliser still mixes."]
  gumbel.py:98: [lossless, "The finaliser loses one of its two multiplications. The words change, and no check could tell them from uniform."]
  gumbel.py:161: &series [missed, "A term of the series for log(1 - u) is wrong, which moves a token's chance by up to about 0.002. By numerical integration, it takes over 3 million resampled tokens to show."]
  gumbel.py:162: *series
  gumbel.py:272: [equivalent, It is the seed of a padding row that belongs to no request.]
  gumbel.py:439: [equivalent, It makes contiguous a tensor that may be so already.]
  gumbel.py:466: [out of scope, It is the stride of a bias that some drafters add to their logits. The adapter passes none.]
  rejection_sampler.py:115: [out of scope, It marks the drafts of a request that is still in its prefill. The adapter sends none.]
  rejection_sampler.py:333: &logprobs [out of scope, "It changes only the log-probabilities that are returned, which the audit doesn't read."]
  rejection_sampler.py:401: [out of scope, "One chunk is concatenated with nothing, to the same result. Two chunks would lose the second, but no batch here is large enough to be split."]
  rejection_sampler_utils.py:1182: [equivalent, It is a placeholder that only watermarking reads after replacing it.]
  sampler.py:126: *logprobs
  states.py:119: &hint [out of scope, It is a hint to the Triton kernel for top-k and top-p. By default the engine's torch code runs in its place.]
  states.py:130: *hint
