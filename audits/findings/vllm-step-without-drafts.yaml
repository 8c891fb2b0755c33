# After a round that accepted drafts, a step with no drafts reads a recurrent layer's state from before them:
# vllm/v1/attention/backends/gdn_attn.py:238 in 0.30.0. Such a step comes at the end of a full context.
version: 1
defaults:
  verifier: {adapter: vllm-engine, package: vllm==0.30.0}
  engine: {model: hybrid, context: 64, shortest_prompt: 2, events: [full-context, no-drafts]}
  temperature: [1, 0]
cases:
  - {name: affected, expect: {fail: [state]}}
  - {name: without-speculation, engine: {model: hybrid, context: 64, shortest_prompt: 2, speculator: none}}
  - {name: fixed, verifier: {adapter: vllm-engine, package: vllm==0.32.0}}
