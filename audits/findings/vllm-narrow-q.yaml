# The draft model lacks the target's last token. The verifier cuts the target to q's width, so that token never comes.
version: 1
defaults:
  target: {rows: [[0.5, 0.3, 0.2]]}
  proposal: {kind: sampled, rows: [[0.7, 0.3, 0]]}
  q_lacks: 1
  window: 2
  trials: 20000
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.35.0}, expect: {fail: [law]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.36.0}}
