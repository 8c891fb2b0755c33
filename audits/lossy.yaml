# vLLM's modes that are lossy by design, as negative controls that nobody planted.
version: 1
include: [../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 3, trials: 200000, expect: {fail: [law]}}

cases:
  - name: synthetic
    verifier:
      adapter: vllm
      package: vllm==0.35.0
      options:
        speculative_config: &synthetic
          rejection_sample_method: synthetic
          synthetic_acceptance_rates: [0.8, 0.6, 0.4]
  - name: synthetic-v1
    verifier: {adapter: vllm-v1, package: vllm==0.33.0, options: {speculative_config: *synthetic}}
  - name: fly
    verifier:
      adapter: vllm
      package: vllm==0.35.0
      options: {speculative_config: {rejection_sample_method: fly, fly_window_size: 1}}
