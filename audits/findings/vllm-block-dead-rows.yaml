# Block verification uses a dead row's -1 as an address.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: habit, window: ragged, method: block, trials: 50000}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.27.0}, expect: {fail: [contract]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.33.0}}
