# Only every other request has a bad word. The V1 runner bans it in the rows of the wrong requests.
version: 1
defaults:
  target: {rows: [[0.5, 0.3, 0.2]]}
  proposal: {kind: fixed, next: [2]}
  window: 2
  bad_words: [[], [[2]]]
  batch: 100
  trials: 4000
  tolerance: 0.2
cases:
  - {name: affected, verifier: {adapter: vllm-v1, package: vllm==0.13.0}, expect: {fail: [law]}}
  - {name: fixed, verifier: {adapter: vllm-v1, package: vllm==0.18.0}}
