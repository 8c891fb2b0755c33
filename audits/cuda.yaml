# Faults planted in SGLang's CUDA tree verifier and its Python, beside the code as it is. Each edit of the kernel takes a build.
version: 1
defaults:
  target: {rows: [[0.1, 0.2, 0.3, 0.4]]}
  proposal: {kind: tree, rows: [[0.1, 0.4, 0.3, 0.2]], branching: [2, 2]}
  window: 6
  length: 3
  trials: 20000

verifiers:
  sglang: &sglang {adapter: sglang, package: sglang==1.0.1}
  no-running-sum:
    <<: *sglang
    patches:
      - {file: &kernel sglang/kernels/jit/include/sgl_kernel/speculative/sampling.cuh, find: "prob_acc +=", replace: "prob_acc ="}
  new-coin-for-each-sibling:
    <<: *sglang
    patches:
      - file: *kernel
        find: "cur_index = retrive_next_sibling"
        replace: "coin = uniform_samples[bx * num_draft_tokens + cur_index]; cur_index = retrive_next_sibling"
  later-siblings-stay:
    <<: *sglang
    patches:
      - file: *kernel
        find: "draft_probs[cur_prob_offset + draft_token_id] ="
        replace: "if (prob_acc == target_prob_single) draft_probs[cur_prob_offset + draft_token_id] ="
  sum-not-reset:
    <<: *sglang
    patches: [{file: *kernel, find: "prob_acc = 0.;", replace: ""}]
  last-token-reuses-the-coin:
    <<: *sglang
    patches: [{file: *kernel, find: "coin = uniform_samples_for_final_sampling[bx];", replace: ""}]
  typical-acceptance: {<<: *sglang, options: {sampler: tree, threshold_single: 0.25}}
  penalties-follow-the-order:
    <<: *sglang
    patches: [{file: sglang/srt/sampling/penalties.py, find: "if verify_rows.is_block:\n            parents", replace: "if True:\n            parents"}]
  top-draft-taken-for-a-sample:
    <<: *sglang
    patches: [{file: sglang/srt/speculative/spec_utils.py, find: "greedy = (top_ks <= 1).view(-1, 1)", replace: "greedy = (top_ks > 0).view(-1, 1)"}]

cases:
  - {name: siblings-share-a-coin, verifier: sglang}
  - {name: no-running-sum, verifier: no-running-sum, expect: &biased {fail: [law]}}
  - {name: new-coin-for-each-sibling, verifier: new-coin-for-each-sibling, expect: *biased}
  - {name: later-siblings-stay, verifier: later-siblings-stay, expect: *biased}
  - {name: sum-not-reset, verifier: sum-not-reset, expect: *biased}
  - {name: last-token-reuses-the-coin, verifier: last-token-reuses-the-coin, expect: *biased}
  - {name: threshold, verifier: {<<: *sglang, options: {sampler: tree, threshold_acc: 0.9}}, expect: *biased}
  - {name: typical-acceptance, verifier: typical-acceptance, expect: *biased}
  - {name: equal-siblings-add-up, verifier: sglang, proposal: {kind: ngram, corpus: [[1, 2, 3]], padding: token-0}, expect: *biased}
  - &penalised {name: penalties-follow-the-path, verifier: sglang, presence_penalty: 1.5, trials: 4000, tolerance: 0.2}
  - {<<: *penalised, name: penalties-follow-the-order, verifier: penalties-follow-the-order, expect: *biased}
  - &sampled {name: drafts-are-samples, verifier: sglang, proposal: {kind: sampled, rows: [[0.1, 0.4, 0.3, 0.2]], noise: engine}, window: 2}
  - {<<: *sampled, name: top-draft-taken-for-a-sample, verifier: top-draft-taken-for-a-sample, expect: *biased}
