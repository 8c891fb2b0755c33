# Faults planted in the engines' schedulers, runners and speculators, and harmless edits there. Each runs under one of
# `check`'s cases. Every patch needs an engine of its own, so this takes minutes.
version: 1
include: [../toys/engine-loop.yaml, engine-loop-graphs.yaml, engine-loop-sglang-controls.yaml]

verifiers:
  vllm: &vllm {adapter: vllm-engine, package: vllm==0.36.0}

defaults:
  target: four-tokens
  proposal: flatter
  window: 3
  length: 3
  prompt: {token: 0, position: 26}
  trials: 256
  tolerance: 0.6

cases:
  - name: no-rollback
    <<: &eagle
      engine: {speculator: eagle, scenario: 101, scheduling: default, slots: 16, token_budget: 53, memory: 224, context: 64, prefix_cache: true}
      proposal: four-sampled
      prompt: {token: 0, position: 5}
      length: 4
      trials: 1024
      logprobs: processed
      top_logprobs: [null, null, null, 2]
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "computed_delta = query_len - num_rejected"
          replace: "computed_delta = query_len"
    expect: {fail: [scenario]}
  - <<: *eagle
    name: new-block-overwrites-the-first
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/model_runner.py
          find: "req_new_block_ids, overwrite=False"
          replace: "req_new_block_ids, overwrite=True"
    expect: {fail: [scenario]}
  - <<: *eagle
    name: block-hash-forgets-tokens
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/core/kv_cache_utils.py
          find: "curr_block_token_ids_tuple = tuple(curr_block_token_ids)"
          replace: "curr_block_token_ids_tuple = tuple(curr_block_token_ids[:2])"
    expect: {fail: [scenario]}
  - <<: *eagle
    name: round-outlives-its-stop
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/core/sched/scheduler.py
          find: "del new_token_ids[num_new:]"
          replace: "pass"
    expect: {fail: [scenario]}
  - <<: *eagle
    name: logprobs-of-the-first-request
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/core/sched/scheduler.py
          find: "(len(client_outputs), req_index, num_logprob_positions)"
          replace: "(len(client_outputs), 0, num_logprob_positions)"
    expect: {fail: [scenario]}
  - <<: *eagle
    name: penalties-count-a-round-once
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "tl.store(token_ptr, count + 1)"
          replace: "tl.store(token_ptr, count + (i == 0))"
    expect: {fail: [scenario]}
  - <<: *eagle
    name: min-tokens-one-short
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/sample/logit_bias.py
          find: "min_len = prompt_len + min_tokens"
          replace: "min_len = prompt_len + min_tokens - 1"
    expect: {fail: [scenario]}
  - <<: *eagle
    name: harmless-edits
    verifier:
      <<: *vllm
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

  # Every row is right with these, so only a count can show them.
  - name: slot-keeps-its-seed
    <<: &counted
      target: second-order
      proposal: sampled
      length: 5
      tolerance: 0.4
      trials: 2048
      temperature: [1, 0.6]
      engine: {events: [reused-slot, length-in-round, abort, late-arrival, lone-request], traffic: 0}
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/sample/states.py
          find: "self.seeds.np[req_idx] = seed"
          replace: "self.seeds.np[req_idx] = self.seeds.np[req_idx] or seed"
    expect: {fail: [law]}
  - <<: *counted
    name: drafts-of-another-slot
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/input_batch.py
          find: "draft_tokens_ptr + req_state_idx * draft_tokens_stride + block"
          replace: "draft_tokens_ptr + batch_idx * draft_tokens_stride + block"
    expect: {fail: [law]}
  - <<: *counted
    name: drafter-ignores-temperature
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.temperature.copy_(temperature)"
          replace: "self.temperature.copy_(temperature * 0)"
    expect: {fail: [law]}
  - <<: *counted
    name: drafter-keeps-old-seeds
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/spec_decode/speculator.py
          find: "self.seeds.copy_(seeds)"
          replace: "pass"
    expect: {fail: [law]}
  - name: samples-share-a-seed
    target: second-order
    proposal: sampled
    length: 4
    trials: 1024
    engine: {n: 4, events: reused-slot, traffic: 0}
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/engine/parallel_sampling.py
          find: "seed = seed + index"
          replace: "seed = seed"
    expect: {fail: [law]}
  - name: unseeded-requests-share-a-seed
    target: second-order
    proposal: sampled
    length: 4
    trials: 1024
    engine: {events: reused-slot, traffic: 0}
    seeds: none
    verifier:
      <<: *vllm
      patches:
        - file: vllm/v1/worker/gpu/sample/states.py
          find: "np.random.randint(_NP_INT64_MIN, _NP_INT64_MAX)"
          replace: "0"
    expect: {fail: [law]}
