# It needs a GPU: --backend cuda. SGLang's chain sampler takes the first lane whose running sum is above its coin.
# A GPU adds up each lane's prefix in another order, so a lane past the last token can round higher than that token,
# and a coin just below 1 then picks it: kernels/ops/speculative/reject_sampling.py:240 in 1.0.1.
version: 1
defaults:
  # This row rounds that way, and every draft is rejected. A round then has one chance in 2^24.
  target: {rows: [[0, 0.38, 0.29, 0.13, 0.2]]}
  proposal: {kind: fixed, next: [0]}
  window: 1
  length: 16
  trials: 15000000

verifiers:
  chain: &chain {adapter: sglang, package: sglang==1.0.1, options: {sampler: chain, deterministic: false}}

cases:
  - {name: standard, verifier: chain, expect: &outside {fail: [contract]}}
  - {name: block, verifier: chain, method: block, expect: *outside}
  - {name: dspark, verifier: {adapter: sglang-dspark, package: sglang==1.0.1}, expect: *outside}
  - {name: standard-0.5.20, verifier: {<<: *chain, package: sglang==0.5.20}, expect: *outside}
  - name: empty-lanes-masked
    verifier:
      <<: *chain
      patches:
        - file: sglang/kernels/ops/speculative/reject_sampling.py
          find: "total_cumsum > target_u\n            has_match"
          replace: "(total_cumsum > target_u) & (val > 0)\n            has_match"
  - {name: tree-verifier, verifier: {adapter: sglang, package: sglang==1.0.1}}
