# While it speculates, the V2 runner ignores `logprob_token_ids`. Alone, such a request gets no logprobs.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 2, logprobs: raw, top_logprobs: [[2, 0]], batch: 500, trials: 4000, tolerance: 0.2}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.33.0}, expect: {fail: [contract]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.34.0}}
