# Faults planted in SGLang's scheduler, speculators and CUDA graphs. Each runs under one of `check`'s cases.
# The release has two faults with stops, which would fail every scenario, so each control mends those first.
version: 1
include: [../toys/engine-loop.yaml]

verifiers:
  sglang-mended: &mended
    adapter: sglang-engine
    package: sglang==1.0.1
    patches:
      - &earliest-string
        file: sglang/srt/managers/req.py
        find: "self.sampling_params.stop_strs:\n                    if stop_str in tail_str:"
        replace: "sorted(self.sampling_params.stop_strs, key=lambda s: tail_str.find(s) + len(s)):\n                    if stop_str in tail_str:"
      - &earlier-token
        file: sglang/srt/managers/req.py
        find: "        if self._check_str_based_finish(new_accepted_len):\n"
        replace: |2
                  by_token = self._check_token_based_finish(new_accepted_tokens) and (self.finished_len, self.finished_reason)
                  if self._check_str_based_finish(new_accepted_len):
                      if by_token and by_token[0] < self.finished_len:
                          self.finished_len, self.finished_reason = by_token

defaults:
  engine: {speculator: eagle, scenario: 101, scheduling: default, slots: 8, token_budget: 29, memory: 128, context: 64, prefix_cache: true, events: preemption}
  target: four-tokens
  proposal: flatter
  window: 3
  length: 3
  prompt: {token: 0, position: 26}
  trials: 128
  tolerance: 0.8
  expect: {fail: [scenario]}

cases:
  - {name: sglang-mended, verifier: sglang-mended, expect: pass}
  - name: sglang-retraction-forgets-penalties
    verifier:
      <<: *mended
      patches:
        - *earliest-string
        - *earlier-token
        - {file: sglang/srt/sampling/penalties.py, find: "= list(req.output_ids)", replace: "= []"}
  - name: sglang-tree-keeps-rejected-nodes
    engine: {speculator: eagle, scenario: 103, scheduling: default, slots: 16, memory: 256, context: 64}
    proposal: {kind: beam, rows: [[0.4, 0.1, 0.3, 0.2], [0.2, 0.3, 0.1, 0.4], [0.3, 0.4, 0.2, 0.1], [0.1, 0.2, 0.4, 0.3]], width: 2, depth: 3}
    window: 5
    verifier:
      <<: *mended
      patches:
        - *earliest-string
        - *earlier-token
        - file: sglang/srt/speculative/spec_utils.py
          find: "        tgt_cache_loc, accept_out_cache_loc\n"
          replace: "        tgt_cache_loc, tgt_cache_loc\n"
  - name: sglang-dflash-publishes-a-whole-block
    engine: {speculator: dflash, scenario: 131, scheduling: default, slots: 16}
    proposal: four-fixed
    window: 7
    verifier:
      <<: *mended
      patches:
        - *earliest-string
        - *earlier-token
        - file: sglang/srt/speculative/dflash_worker_v2.py
          find: "on_publish(accept.new_seq_lens)"
          replace: "on_publish(batch.seq_lens + self.block_size)"

  # Only CUDA graphs show the rest.
  - name: sglang-stale-padding  # a graph's padded rows write into the KV slots of an earlier batch
    verifier:
      <<: *mended
      patches:
        - *earliest-string
        - *earlier-token
        - file: sglang/srt/model_executor/cuda_graph_buffer_registry.py
          find: "elif self.padding_policy == PaddingPolicy.ZERO:"
          replace: 'elif self.padding_policy == PaddingPolicy.ZERO and self.name != "out_cache_loc":'
  - name: sglang-stale-buffer  # the drafter's graph gets the first draft's q only if its batch is padded
    engine: {speculator: eagle, scenario: 102, scheduling: sync, slots: 16, settings: {enable_deterministic_inference: true}}
    window: 7
    verifier:
      <<: *mended
      patches:
        - *earliest-string
        - *earlier-token
        - file: sglang/srt/speculative/eagle_draft_cuda_graph_runner.py
          find: "and forward_batch.spec_info.draft_probs is not None"
          replace: "and forward_batch.spec_info.draft_probs is not None and bs != raw_bs"
  - name: sglang-frozen-counter  # the drafts' noise is counted in Python, so a graph keeps one count for good
    engine: {events: [reused-slot, length-in-round, abort, late-arrival, lone-request], traffic: 0}
    target: second-order
    proposal: sampled
    temperature: [1, 0.6]
    length: 5
    trials: 8192  # the bias is small in full batches, and the suite's cases share alpha
    tolerance: 0.57
    expect: {fail: [law]}
    verifier:
      <<: *mended
      patches:
        - file: sglang/srt/speculative/dspark_components/dspark_draft.py
          find: "noise.offset.add_(1)"
          replace: 'noise.offset.fill_(next(globals().setdefault("blocks", iter(range(1, 2**31)))))'
