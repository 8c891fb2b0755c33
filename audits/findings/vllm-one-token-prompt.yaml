# A prompt of one token that arrives while others decode is padded with placeholder drafts, and a recurrent layer's
# prefill takes them into its state: vllm/v1/core/sched/scheduler.py:1503 in 0.36.0.
version: 1
defaults:
  verifier: {adapter: vllm-engine, package: vllm==0.36.0}
cases:
  - name: affected
    engine:
      model: hybrid
      graphs: false
      requests: &late
        - &running {prompt: [27, 3, 20, 11, 15], max_tokens: 24, temperature: 0, logprobs: 32}
        - {prompt: [15], max_tokens: 6, temperature: 0, logprobs: 32, arrives: 2}
    expect: {fail: [state]}
  - name: two-tokens
    engine:
      model: hybrid
      graphs: false
      requests: [*running, {prompt: [4, 15], max_tokens: 6, temperature: 0, logprobs: 32, arrives: 2}]
  - name: alone
    engine: {model: hybrid, graphs: false, requests: [{prompt: [15], max_tokens: 6, temperature: 0, logprobs: 32}]}
  - name: without-speculation
    engine: {model: hybrid, graphs: false, speculator: none, requests: *late}
  - name: not-padded
    engine: {model: hybrid, graphs: false, requests: *late}
    verifier:
      adapter: vllm-engine
      package: vllm==0.36.0
      patches:
        - file: vllm/v1/core/sched/scheduler.py
          find: "(scheduled_running_reqs or num_computed_tokens > 0)"
          replace: "num_computed_tokens > 0"
