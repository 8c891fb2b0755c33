# Faults planted in SGLang's CUDA tree verifier, beside the kernel as it is. Each takes a build of its own.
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

cases:
  - {name: siblings-share-a-coin, verifier: sglang}
  - {name: no-running-sum, verifier: no-running-sum, expect: &biased {fail: [law]}}
  - {name: new-coin-for-each-sibling, verifier: new-coin-for-each-sibling, expect: *biased}
  - {name: later-siblings-stay, verifier: later-siblings-stay, expect: *biased}
  - {name: sum-not-reset, verifier: sum-not-reset, expect: *biased}
  - {name: last-token-reuses-the-coin, verifier: last-token-reuses-the-coin, expect: *biased}
  - {name: threshold, verifier: {<<: *sglang, options: {sampler: tree, threshold_acc: 0.9}}, expect: *biased}
