# A row of q that is NaN or empty leaves an empty residual, and token 0 comes out though the target forbids it.
version: 1
defaults:
  target: {rows: [[0, 0.5, 0.5], [0, 0.5, 0.5], [0, 0.5, 0.5]]}
  proposal: {kind: sampled, rows: [[0.2, 0.7, 0.1], [0.2, 0.7, 0.1], [0.2, 0.7, 0.1]]}
  window: 1
  trials: 50000
  probes: [nan-row, empty-row]
  expect: {fail: [probes]}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.35.0}}
  - {name: affected-v1, verifier: {adapter: vllm-v1, package: vllm==0.33.0}}
