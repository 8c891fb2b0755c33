# The cases with real architectures that `check` runs on vLLM's own loop.
version: 1
include: [engine-state.yaml]

cases:
  # The V1 runner keeps the counts of accepted drafts in its own way.
  - name: state-hybrid-v1
    verifier: {adapter: vllm-engine, package: vllm==0.35.0}
    engine:
      model: hybrid
      prefix_cache: true
      shortest_prompt: 2
      events: [chunked-prefill, cached-prefix, late-arrival, full-context]
      settings: {VLLM_USE_V2_MODEL_RUNNER: false}
    temperature: [1, 0, 0.5]
