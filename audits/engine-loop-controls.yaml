# Faults planted in the engines' schedulers, runners and speculators, and harmless edits there. Each runs under one of
# `check`'s cases, most with fewer trials. Every patch needs an engine of its own, so this takes minutes.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  target: second-order
  proposal: sampled
  window: 3
  length: 5
  prompt: {token: 0, position: 26}
  engine: {events: cached-prefix}
  trials: 768
  tolerance: 0.4

cases:
  - name: no-rollback
    prompt: &two-blocks {token: 0, position: 42}
    trials: 2048  # as in the battery. 768 are too few for this fault
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "computed_delta = query_len - num_rejected"
          replace: "computed_delta = query_len"
    expect: {fail: [law]}
  - name: slot-keeps-its-seed
    prompt: *two-blocks
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/sample/states.py
          find: "self.seeds.np[req_idx] = seed"
          replace: "self.seeds.np[req_idx] = self.seeds.np[req_idx] or seed"
    trials: 2048
    expect: {fail: [law]}
  - name: new-block-overwrites-the-first
    prompt: *two-blocks
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/model_runner.py
          find: "req_new_block_ids, overwrite=False"
          replace: "req_new_block_ids, overwrite=True"
    expect: {fail: [contract]}
  - name: drafts-of-another-slot
    prompt: *two-blocks
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "draft_tokens_ptr + req_state_idx * draft_tokens_stride + block"
          replace: "draft_tokens_ptr + batch_idx * draft_tokens_stride + block"
    expect: {fail: [law]}
  - name: block-hash-forgets-tokens
    prompt: *two-blocks
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/core/kv_cache_utils.py
          find: "curr_block_token_ids_tuple = tuple(curr_block_token_ids)"
          replace: "curr_block_token_ids_tuple = tuple(curr_block_token_ids[:2])"
    expect: {fail: [contract]}
  - name: round-outlives-its-stop
    prompt: *two-blocks
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/core/sched/scheduler.py
          find: "del new_token_ids[num_new:]"
          replace: "pass"
    expect: {fail: [contract]}
  - name: logprobs-of-the-first-request
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/core/sched/scheduler.py
          find: "logprobs.slice_request(req_index, "
          replace: "logprobs.slice_request(0, "
    engine: {events: length-in-round}
    logprobs: raw
    temperature: 0.7
    length: 4
    expect: {fail: [logprobs]}
  - name: samples-share-a-seed
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/engine/parallel_sampling.py
          find: "seed = seed + index"
          replace: "seed = seed"
    engine: {n: 4, events: reused-slot}
    expect: {fail: [law]}
  - name: unseeded-requests-share-a-seed
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/sample/states.py
          find: "np.random.randint(_NP_INT64_MIN, _NP_INT64_MAX)"
          replace: "0"
    engine: {events: reused-slot}
    seeds: none
    expect: {fail: [law]}
  - name: drafter-ignores-temperature
    prompt: *two-blocks
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.temperature.copy_(temperature)"
          replace: "self.temperature.copy_(temperature * 0)"
    expect: {fail: [law]}
  - name: drafter-keeps-old-seeds
    prompt: *two-blocks
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.seeds.copy_(seeds)"
          replace: "pass"
    expect: {fail: [law]}
  - name: penalties-count-a-round-once
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "tl.store(token_ptr, count + 1)"
          replace: "tl.store(token_ptr, count + (i == 0))"
    engine: {events: reused-slot}
    temperature: 0
    frequency_penalty: 0.6
    length: 16
    trials: 320
    expect: {fail: [law]}
  - name: min-tokens-one-short
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/worker/gpu/sample/logit_bias.py
          find: "min_len = prompt_len + min_tokens"
          replace: "min_len = prompt_len + min_tokens - 1"
    engine: {events: [stop-in-round, min-tokens-in-round]}
    stop_tokens: [[0], [2]]
    min_tokens: [2, 3]
    expect: {fail: [law]}
  - name: harmless-edits
    verifier:
      adapter: vllm-engine
      package: vllm==0.35.0
      patches:
        - file: vllm/v1/core/sched/scheduler.py
          find: "self.waiting.prepend_request(request)\n        self.reset_preempted"
          replace: "self.waiting.add_request(request)\n        self.reset_preempted"
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.seeds.copy_(seeds)"
          replace: "self.seeds.copy_(seeds ^ 12345)"
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "computed_delta = query_len - num_rejected"
          replace: "computed_delta = -num_rejected + query_len"
    engine: {scheduling: async, events: [preemption, chunked-prefill, overlap]}
    presence_penalty: [0, 1]
    length: 6
    trials: 2048

  - name: sglang-tree-keeps-rejected-nodes
    verifier:
      adapter: sglang-engine
      package: sglang==1.0.1
      patches:
        - file: sglang/srt/speculative/spec_utils.py
          find: "        tgt_cache_loc, accept_out_cache_loc\n"
          replace: "        tgt_cache_loc, tgt_cache_loc\n"
    engine: {speculator: eagle, events: &disturbed [preemption, chunked-prefill, cached-prefix, abort]}
    proposal: {kind: beam, rows: [[0.5, 0.2, 0.3], [0.2, 0.3, 0.5], [0.3, 0.5, 0.2]], width: 2, depth: 3}
    window: 5
    temperature: [1, 0.6]
    trials: 256
    tolerance: 0.5
    expect: {fail: [contract]}
  - name: sglang-dflash-publishes-a-whole-block
    verifier:
      adapter: sglang-engine
      package: sglang==1.0.1
      patches:
        - file: sglang/srt/speculative/dflash_worker_v2.py
          find: "on_publish(accept.new_seq_lens)"
          replace: "on_publish(batch.seq_lens + self.block_size)"
    engine: {speculator: dflash, events: *disturbed}
    proposal: fixed
    temperature: [1, 0.6]
    trials: 256
    tolerance: 0.5
    expect: {fail: [contract]}
  - name: sglang-retraction-forgets-penalties
    verifier:
      adapter: sglang-engine
      package: sglang==1.0.1
      patches:
        - file: sglang/srt/sampling/penalties.py
          find: "= list(req.output_ids)"
          replace: "= []"
    engine: {scheduling: async, events: [preemption, chunked-prefill]}
    temperature: 0
    frequency_penalty: 0.6
    length: 16
    trials: 160
    expect: {fail: [law]}
