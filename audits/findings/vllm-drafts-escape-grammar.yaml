# Near its limit of tokens a request sits out a step. The drafts of its next round are then verified with no grammar.
version: 1
defaults:
  target: {kind: random, tokens: 4, order: 2, concentration: 3}
  proposal: {kind: power, power: 0.4}
  window: 3
  length: 3
  engine:
    speculator: draft-model
    scheduling: async
    context: 96
    graphs: false
    prefix_cache: false
    requests:
      - grammar: [{0: 0, 1: 2, 2: 2}, {0: 2, 1: 1, 2: 0, 3: 0}, {0: 2, 1: 2, 2: 1}]
        max_tokens: 14
        seed: 1307481935
        prompt: [
          30, 3, 1, 3, 0, 1, 1, 23, 26, 2, 27, 1, 18, 3, 18, 21, 0, 1, 0, 3, 3, 25, 0, 0, 21, 1, 2, 0, 27, 1, 2, 1, 2, 18, 1, 3, 0, 28, 0, 24, 3,
          2, 0, 2, 3, 1, 1, 28, 3, 0, 1, 3, 27, 2, 0, 1, 25, 2, 1, 0, 21, 22, 3, 3, 2, 1, 0, 28, 2, 23, 1, 0, 1, 2, 0, 30, 30, 1, 2, 3, 2, 19]
  trials: 256
  tolerance: 0.95
cases:
  - {name: affected, verifier: {adapter: vllm-engine, package: vllm==0.34.0}, expect: {fail: [scenario]}}
  - {name: fixed, verifier: {adapter: vllm-engine, package: vllm==0.35.0}}
