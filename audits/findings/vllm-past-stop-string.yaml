# A stop string that ends inside a round cuts the text, but the round's later tokens stay in the reply.
version: 1
include: [../../toys/engine-loop.yaml]
defaults:
  target: second-order
  proposal: sampled
  window: 3
  length: 5
  engine: {speculator: eagle, stop_strings: [[2, 1]], events: stop-string-in-round}
  trials: 1024
  tolerance: 0.4
cases:
  - {name: affected, verifier: {adapter: vllm-engine, package: vllm==0.30.0}, expect: {fail: [contract]}}
  - {name: fixed, verifier: {adapter: vllm-engine, package: vllm==0.32.0}}
