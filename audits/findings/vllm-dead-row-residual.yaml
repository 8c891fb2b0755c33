# After a dead row the next token comes from max(p - q, 0), though no draft was rejected.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: gapped, window: ragged, trials: 50000}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.27.0}, expect: {fail: [law]}}
  - {name: affected-v1, verifier: {adapter: vllm-v1, package: vllm==0.33.0}, expect: {fail: [law]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.28.0}}
