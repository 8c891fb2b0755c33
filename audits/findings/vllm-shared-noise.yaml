# The noise that chose a rejected draft also chooses its replacement.
version: 1
defaults:
  target: {rows: [[0.1, 0.5, 0.4], [0.1, 0.5, 0.4], [0.1, 0.5, 0.4]]}
  proposal: {kind: sampled, noise: engine, rows: [[0.6, 0.38, 0.02], [0.6, 0.38, 0.02], [0.6, 0.38, 0.02]]}
  window: 1
  trials: 50000
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.28.0}, expect: {fail: [law]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.29.0}}
