# The cases that `check` runs on an engine's own loop with real architectures. docs/model-state.md explains them.
# Prompts of one token have cases of their own, so that a fault with those hides no other.
version: 1

defaults:
  verifier: {adapter: vllm-engine, package: vllm==0.35.0}
  temperature: [1, 0, 0.5]

cases:
  - name: state-dense
    engine:
      model: dense
      speculator: eagle3
      context: 128
      memory: 208
      token_budget: 48
      events: [preemption, chunked-prefill, cached-prefix, late-arrival, full-context]
  - name: state-sliding
    engine:
      model: sliding
      speculator: eagle
      context: 128
      memory: 448
      token_budget: 48
      events: [preemption, chunked-prefill, cached-prefix, late-arrival, full-context]
  # With no prefix cache a freed block is used again at once, and a long window makes for deep rollbacks.
  - name: state-sliding-reused-blocks
    engine: {model: sliding, prefix_cache: false, context: 128, token_budget: 64, events: late-arrival}
    window: 7
    temperature: 1
  - name: state-mamba2
    engine:
      model: mamba2
      speculator: ngram
      shortest_prompt: 2
      events: [chunked-prefill, late-arrival, full-context]
  - name: state-hybrid
    engine:
      model: hybrid
      prefix_cache: true
      shortest_prompt: 2
      events: [chunked-prefill, cached-prefix, late-arrival, full-context]
  - name: state-one-token-prompt
    engine: {model: hybrid, prefix_cache: true, events: [one-token-prompt, chunked-prefill, late-arrival]}
