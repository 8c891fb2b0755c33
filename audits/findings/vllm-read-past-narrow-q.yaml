# The draft model lacks the target's last token. The verifier reads q as wide as the target, and so past its rows.
version: 1
defaults:
  target: {rows: [[0.5, 0.3, 0.2]]}
  proposal: {kind: sampled, rows: [[0.7, 0.3, 0]]}
  q_lacks: 1
  window: 2
  trials: 20000
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.24.0}, expect: {fail: [contract]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.36.0}}
