# Block verification reads the next round's uniforms: the second token is 0 in 41.7% of trials, not 50%.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: coin, proposal: always-zero, window: 2, method: block, trials: 50000}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.32.0}, expect: {fail: [law, keys]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.33.0}}
