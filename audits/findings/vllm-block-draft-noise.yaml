# Draft noise is keyed by position alone, so the next round draws it again. With the uniforms mended, that
# still biases block verification.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: gapped-engine-noise, window: 5, method: block, trials: 200000}
cases:
  - name: affected
    verifier:
      adapter: vllm
      package: vllm==0.32.0
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py
          find: "tl_rand32(seed, pos,"
          replace: "tl_rand32(seed ^ (tl.cast(i, tl.int64) << 32), pos,"
    expect: {fail: [law, keys]}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.33.0}}
