# The V2 runner bans stop tokens for one position more than min_tokens asks, with or without speculation.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: habit, window: 2, stop_tokens: [1], min_tokens: 1, batch: 500, trials: 4000, tolerance: 0.2}
cases:
  - {name: affected, verifier: &affected {adapter: vllm, package: vllm==0.23.0}, expect: {fail: [law]}}
  - name: one-later
    verifier:
      <<: *affected
      patches: [{file: vllm/v1/worker/gpu/sample/logit_bias.py, find: "pos < min_len", replace: "pos + 1 < min_len"}]
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.24.0}}
