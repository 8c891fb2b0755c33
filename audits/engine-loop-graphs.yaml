# Faults planted in vLLM that only its CUDA graphs show, and a harmless edit beside them. They run under `check`'s case `v2-runner`.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  engine: {speculator: eagle, slots: 32, settings: {VLLM_USE_V2_MODEL_RUNNER: 1}}
  target: four-tokens
  proposal: four-sampled
  window: 3
  length: 4
  prompt: {token: 0, position: 5}
  logprobs: processed
  top_logprobs: [null, null, null, 2]
  trials: 1024
  tolerance: 0.6

cases:
  # A graph's padded rows keep the slots of requests, and write into their q.
  - name: stale-padding
    verifier:
      adapter: vllm-engine
      package: vllm==0.36.0
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.idx_mapping[num_reqs:].fill_(-1)"
          replace: "pass"
    expect: {fail: [scenario]}

  # They keep the KV slots of an earlier step, and write into a live context.
  - name: padding-writes-kv
    verifier:
      adapter: vllm-engine
      package: vllm==0.36.0
      patches:
        - file: vllm/v1/worker/gpu/block_table.py
          find: "tl.store(slot_mapping_ptr + offset, PAD_ID, mask=offset < max_num_tokens)"
          replace: "pass"
    expect: {fail: [scenario]}

  # The seeds move to a new tensor, and the graphs go on reading the old one.
  - name: stale-buffer
    verifier:
      adapter: vllm-engine
      package: vllm==0.36.0
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.seeds.copy_(seeds)"
          replace: "self.seeds = seeds.clone()"
    expect: {fail: [scenario]}

  # A shortcut for greedy batches is chosen in Python. The graphs keep the choice of their capture.
  - name: frozen-value
    verifier:
      adapter: vllm-engine
      package: vllm==0.36.0
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.temperature.copy_(temperature)"
          replace: "self.temperature.copy_(temperature); self.samples = bool(temperature.any())"
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "elif draft_logits is not None:"
          replace: "elif draft_logits is not None and getattr(self, 'samples', False):"
    expect: {fail: [scenario]}

  - name: harmless-padding-first
    verifier:
      adapter: vllm-engine
      package: vllm==0.36.0
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.idx_mapping[num_reqs:].fill_(-1)"
          replace: "self.idx_mapping.fill_(-1)[:num_reqs] = idx_mapping"
