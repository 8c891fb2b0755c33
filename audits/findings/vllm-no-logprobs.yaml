# With sampled drafts, the V2 runner returns no logprobs to the requests that ask for them.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 2, logprobs: raw, batch: 500, trials: 4000, tolerance: 0.2}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.18.0}, expect: {fail: [contract]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.19.0}}
