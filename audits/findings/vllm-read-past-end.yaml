# When the last request's window is short, block verification reads one element past the draft tokens.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: gapped, window: ragged, method: block, trials: 50000}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.31.0}, expect: {fail: [contract]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.33.0}}
