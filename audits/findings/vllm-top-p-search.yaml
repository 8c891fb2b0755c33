# The Triton kernel searches for top-p's cut in 18 steps at most, which can't part two tokens this close. A top-p of 0.85
# should keep two tokens, and keeps one, with or without speculation.
version: 1
defaults:
  target: {rows: [[0.8, 0.0700005, 0.0699995, 0.05, 0.01]]}
  proposal: {kind: fixed, next: [0]}
  window: 1
  top_k: 4
  top_p: 0.85
  trials: 20000
cases:
  - {name: affected, verifier: &affected {adapter: vllm, package: vllm==0.35.0}, expect: {fail: [law]}}
  - {name: sound-in-torch, verifier: {<<: *affected, options: {truncation: torch}}}
