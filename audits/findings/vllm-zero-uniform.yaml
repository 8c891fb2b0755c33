# The V1 runner accepts when p / q >= u, so a uniform of exactly 0 lets a forbidden draft through.
version: 1
defaults:
  target: {rows: [[0, 0.5, 0.5], [0, 0.5, 0.5], [0, 0.5, 0.5]]}
  proposal: {kind: fixed, next: [0, 0, 0]}
  window: 1
  trials: 50000
  probes: [forced-draws]
cases:
  - {name: affected, verifier: {adapter: vllm-v1, package: vllm==0.33.0}, expect: {fail: [probes]}}
  - {name: sound-in-v2, verifier: {adapter: vllm, package: vllm==0.33.0}}
