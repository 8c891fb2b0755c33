# With async scheduling and prefix caching, the V1 runner reorders a hybrid's counts of accepted drafts twice, so a
# request resumes from the wrong recurrent state: vllm/v1/worker/gpu_model_runner.py:2074 in 0.32.0.
version: 1
defaults:
  verifier: {adapter: vllm-engine, package: vllm==0.32.0}
  engine: {model: hybrid, prefix_cache: true, shortest_prompt: 2, settings: &v1 {VLLM_USE_V2_MODEL_RUNNER: false}}
  temperature: [1, 0]
cases:
  - {name: affected, expect: {fail: [state]}}
  - {name: sync, engine: {model: hybrid, prefix_cache: true, shortest_prompt: 2, settings: *v1, scheduling: sync}}
  - name: reordered-once
    verifier:
      adapter: vllm-engine
      package: vllm==0.32.0
      patches:
        - file: vllm/v1/worker/gpu_model_runner.py
          find: "if self.use_async_scheduling and prev_req_id_to_index:"
          replace: "if False:"
