# A prompt of one token that arrives during a decode is padded with placeholder drafts. They are accepted, past its grammar.
version: 1
defaults:
  target: {kind: random, tokens: 4, order: 2, concentration: 3}
  proposal: {kind: power, power: 0.4}
  window: 3
  length: 3
  logprobs: processed
  engine:
    speculator: eagle
    scheduling: sync
    graphs: false
    prefix_cache: false
    requests:
      - {prompt: [0, 21, 29, 3, 2], max_tokens: 2, seed: 0}
      - {prompt: [0, 21, 29, 3, 2], max_tokens: 8, seed: 0, arrives: 10000}
      - prompt: [2]
        grammar: [{0: 2, 2: 2}, {0: 0, 1: 2, 2: 0, 3: 2}, {1: 1, 2: 0, 3: 1}]
        max_tokens: 13
        seed: 1697747877
        arrives: 10001
  trials: 256
  tolerance: 0.95
cases:
  - {name: affected, verifier: {adapter: vllm-engine, package: vllm==0.30.0}, expect: {fail: [scenario]}}
  - {name: fixed, verifier: {adapter: vllm-engine, package: vllm==0.31.0}}
