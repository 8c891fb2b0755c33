# Faults of model state, planted in SGLang. Each runs with the settings of one of `check`'s state cases.
# Every patch needs an engine of its own, so this takes minutes.
version: 1

verifiers:
  sglang: &sglang {adapter: sglang-engine, package: sglang==1.0.1}

defaults:
  temperature: [1, 0, 0.5]
  engine: {model: hybrid, prefix_cache: true, shortest_prompt: 2, events: [chunked-prefill, cached-prefix, late-arrival, full-context]}
  expect: {fail: [state]}

cases:
  - name: sglang-state-one-draft-behind  # the recurrent state is rolled back one draft too far
    verifier:
      <<: *sglang
      patches:
        - file: sglang/kernels/ops/mamba/mamba_state_scatter_triton.py
          find: "            state_indices_tensor,\n            last_correct_step_indices,\n            src_indices_raw,\n        )\n        if mamba_track_indices"
          replace: "            state_indices_tensor,\n            (last_correct_step_indices - 1).clamp(min=0),\n            src_indices_raw,\n        )\n        if mamba_track_indices"
  - name: sglang-convolution-forgets-drafts  # its window is that of the round's first token
    verifier:
      <<: *sglang
      patches:
        - file: sglang/kernels/ops/mamba/mamba_state_scatter_triton.py
          find: "        mamba_caches,\n        state_indices_tensor,\n        last_correct_step_indices,"
          replace: "        mamba_caches,\n        state_indices_tensor,\n        last_correct_step_indices.clamp(max=0),"
  - name: sglang-cache-saves-the-rounds-end  # and not the state at the block's edge, inside the round
    engine: {model: mamba2, speculator: ngram, shortest_prompt: 2, events: [chunked-prefill, late-arrival, full-context]}
    verifier:
      <<: *sglang
      patches:
        - file: sglang/kernels/ops/mamba/mamba_state_scatter_triton.py
          find: "intermediate_state_cache,\n                mamba_track_indices,\n                mamba_steps_to_track,"
          replace: "intermediate_state_cache,\n                mamba_track_indices,\n                last_correct_step_indices.where(mamba_steps_to_track >= 0, -1),"
  - name: sglang-cached-state-stays-behind  # a request that hits the cache goes on from its slot's old state
    verifier:
      <<: *sglang
      patches:
        - file: sglang/srt/managers/schedule_batch.py
          find: "cow_src_tensors.append(req.kv.mamba_cow_src_index)"
          replace: "cow_src_tensors.append(req.kv.mamba_pool_idx.unsqueeze(0))"
  - name: sglang-round-misses-a-key  # the last one before it
    engine: {model: dense, speculator: eagle3, context: 128, memory: 208, token_budget: 48}
    verifier:
      <<: *sglang
      patches:
        - file: sglang/srt/layers/attention/triton_backend.py
          find: "            seq_lens,\n            req_pool_indices,\n            None if self.verify_reads_window_kv_only else self.cuda_graph_kv_indices,"
          replace: "            (seq_lens - 1).clamp(min=1),\n            req_pool_indices,\n            None if self.verify_reads_window_kv_only else self.cuda_graph_kv_indices,"
  - name: sglang-round-has-a-short-window
    engine: {model: sliding, speculator: eagle, context: 128, memory: 448, token_budget: 48}
    verifier:
      <<: *sglang
      patches:
        - file: sglang/srt/layers/attention/triton_backend.py
          find: "                window,\n                lens,"
          replace: "                window - bool(graph and self.num_draft_tokens),\n                lens,"
