# Faults of model state, planted in vLLM and SGLang. Each runs with the settings of one of `check`'s state cases.
# Every patch needs an engine of its own, so this takes minutes.
version: 1
include: [engine-state-controls-sglang.yaml]

defaults:
  temperature: [1, 0, 0.5]
  expect: {fail: [state]}

cases:
  - name: long-seq-len  # a round attends to one more key than it has
    engine: &dense {model: dense, speculator: eagle3, context: 128, memory: 208, token_budget: 48}
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "req_id, seq_len)"
          replace: "req_id, seq_len + (query_len == 4))"
  - name: last-draft-misplaced  # it shows only after a round that accepts every draft
    engine: *dense
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "pos = num_computed_tokens + block"
          replace: "pos = num_computed_tokens + block - ((query_len == 4) & (block == 3)).to(tl.int32)"
  - name: early-free  # a block leaves the window on the strength of drafts in flight
    engine: {model: sliding, prefix_cache: false, context: 128, token_budget: 64}
    window: 7
    temperature: 1
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/core/kv_cache_manager.py
          find: " - request.num_in_flight_tokens),"
          replace: "),"
  - name: gdn-rollback
    engine: &hybrid {model: hybrid, prefix_cache: true, shortest_prompt: 2}
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/third_party/flash_linear_attention/ops/fused_sigmoid_gating.py
          find: "i_n).to(tl.int64) - 1"
          replace: "i_n).to(tl.int64) // 2"
  - name: convolution-rollback
    engine: *hybrid
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/model_executor/layers/mamba/ops/causal_conv1d.py
          find: "tl.load(num_accepted_tokens_ptr + idx_seq).to(tl.int64) - 1"
          replace: "tl.minimum(tl.load(num_accepted_tokens_ptr + idx_seq).to(tl.int64) - 1, 2)"
  - name: block-copy-ignores-drafts  # the state that moves to a new block is the round's first
    engine: *hybrid
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/mamba_utils.py
          find: "src_off = tl.maximum(num_accepted - 1, 0)"
          replace: "src_off = num_accepted * 0"
  - name: count-of-another-slot
    engine: *hybrid
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/model_states/mamba_hybrid.py
          find: "tl.store(num_accepted_ptr + req_state_idx, tl.maximum(num_sampled, 1))"
          replace: "tl.store(num_accepted_ptr + tl.program_id(0), tl.maximum(num_sampled, 1))"
  - name: ssm-rollback
    engine: &mamba2 {model: mamba2, speculator: ngram, shortest_prompt: 2}
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/model_executor/layers/mamba/ops/mamba_ssm.py
          find: "tl.maximum(num_accepted - 1, 0)"
          replace: "tl.maximum(num_accepted - 2, 0)"
  - name: no-drafts-no-rollback  # it shows at the end of a full context
    engine: *hybrid
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/model_states/mamba_hybrid.py
          find: "is_decode, num_draft_tokens_per_req, -1"
          replace: "is_decode & (num_draft_tokens_per_req > 0), num_draft_tokens_per_req, -1"
