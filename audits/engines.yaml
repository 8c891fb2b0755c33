# Each engine passes as it was released, and fails once a line of its own kernel is changed: so that kernel ran.
version: 1
include: [../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 3, trials: 40000}

verifiers:
  sglang: &sglang {adapter: sglang, package: sglang==1.0.1}
  sglang-tree: &tree {<<: *sglang, options: {sampler: target-only}}
  dspark: &dspark {adapter: sglang-dspark, package: sglang==1.0.1}
  dspark-blockwise: &blockwise {<<: *dspark, options: {blockwise: true}}
  lmdeploy: &lmdeploy {adapter: lmdeploy, package: lmdeploy==0.18.0}
  transformers: &transformers {adapter: transformers, package: transformers==5.27.1}

windows:
  capped: {kind: varying, min: 0, max: 4, capped: true}

cases:
  # SGLang's EAGLE verifier, with its own draft sampler. From 0.5.23 both are keyed by the request's seed.
  - {name: sglang-0.5.20, verifier: {adapter: sglang, package: sglang==0.5.20}, proposal: gapped-engine-noise}
  - {name: sglang-0.5.23-block, verifier: {adapter: sglang, package: sglang==0.5.23}, method: block, proposal: gapped-engine-noise}
  - {name: sglang-standard, verifier: sglang, proposal: gapped-engine-noise, length: 6, trials: 100000}
  - {name: sglang-unseeded, verifier: {<<: *sglang, options: {deterministic: false}}, proposal: gapped-engine-noise}
  - {name: sglang-cuts, verifier: sglang, temperature: [1, 0.8, 1, 0], top_k: [2, 0, 0, 0], top_p: [1, 0.7, 1, 1], min_p: [0, 0, 0.5, 0], trials: 80000}
  - name: sglang-accepts-too-often
    verifier:
      <<: *sglang
      patches:
        - file: &chain sglang/kernels/ops/speculative/reject_sampling.py
          find: "            if q_is_prob & (coin * q < p):"
          replace: "            if q_is_prob & (0.9 * coin * q < p):"
    expect: {fail: [law, acceptance]}
  - name: sglang-coins-stand-still
    verifier:
      <<: *sglang
      patches:
        - file: sglang/srt/speculative/eagle_utils.py
          find: "seq_lens.to(torch.uint64)"
          replace: "(seq_lens // 4).to(torch.uint64)"
    expect: {fail: [law, keys]}
  - name: sglang-draft-noise-stands-still
    verifier:
      <<: *sglang
      patches:
        - file: sglang/srt/speculative/spec_utils.py
          find: "positions.to(torch.uint64)"
          replace: "(positions // 4).to(torch.uint64)"
    proposal: gapped-engine-noise
    length: 6
    expect: {fail: [law, keys]}

  # Block verification has one kernel from 128 requests up, and three others below that.
  - {name: sglang-block, verifier: sglang, method: block}
  - name: sglang-block-keeps-any-prefix
    verifier:
      <<: *sglang
      patches:
        - {file: *chain, find: "                    if coin < accept_prob:", replace: "                    if coin < 1.0:"}
    method: block
    expect: {fail: [law, acceptance]}
  - {name: sglang-split-block, verifier: sglang, method: block, batch: 127}
  - name: sglang-split-block-keeps-any-prefix
    verifier:
      <<: *sglang
      patches:
        - {file: *chain, find: "(residual_mass + 1.0 - prefix_prob)", replace: "residual_mass"}
    method: block
    batch: 127
    expect: {fail: [law, acceptance]}

  # The tree verifier, which drafts without a q get by default, and its Triton port. cuda.yaml plants faults in the first.
  # A threshold below 1 is lossy by design.
  - {name: sglang-tree, verifier: sglang-tree, proposal: habit}
  - {name: sglang-default, verifier: sglang, proposal: habit}
  - name: sglang-tree-accepts-too-often
    verifier:
      <<: *tree
      patches:
        - file: sglang/kernels/ops/speculative/target_only_sampling.py
          find: "prob_acc += target_prob"
          replace: "prob_acc += 1.2 * target_prob"
    proposal: habit
    expect: {fail: [law]}
  - name: sglang-tree-threshold
    verifier: {<<: *tree, options: {sampler: target-only, threshold_acc: 0.9}}
    proposal: habit
    expect: {fail: [law]}

  # The stages before either verifier, and the logprobs after it.
  - &stages
    name: sglang-stages
    verifier: sglang
    proposal: habit
    temperature: [0.8, 1, 1, 1]
    frequency_penalty: [0.7, 0, 0, 0]
    repetition_penalty: [1, 1.8, 1, 1]
    logit_bias: [{}, {1: 0.6}, {}, {}]
    stop_tokens: [[], [2], [], []]
    min_tokens: [0, 2, 0, 0]
    grammar: [[], [], [{0: 1, 1: 0}, {1: 0, 2: 1}], []]
    logprobs: processed
    length: 4
    trials: 4000
    tolerance: 0.3
  - {<<: *stages, name: dspark-stages, verifier: dspark, proposal: contrary}
  - <<: *stages
    name: sglang-penalties-skip-the-drafts
    verifier:
      <<: *sglang
      patches:
        - {file: sglang/srt/sampling/penalties.py, find: "for _ in range(width):", replace: "for _ in range(0):"}
    expect: {fail: [law, logprobs]}
  - <<: *stages
    name: dspark-grammar-ignores-the-drafts
    verifier:
      <<: *dspark
      patches:
        - file: sglang/srt/sampling/grammar_mask.py
          find: "grammar.accept_token(current_token)"
          replace: "grammar.accept_token(-1)"
    proposal: contrary
    expect: {fail: [law]}
  - {name: sglang-0.5.20-logprobs, verifier: {adapter: sglang, package: sglang==0.5.20}, temperature: 0.7, logit_bias: {1: 0.6}, logprobs: processed}
  - {name: sglang-mixed-logprobs, verifier: {adapter: sglang, package: sglang==1.0.1}, logprobs: processed, top_logprobs: [0, [2, 0], null, 3], batch: 200, trials: 4000, tolerance: 0.2}
  - {name: dspark-0.5.20-logprobs, verifier: {adapter: sglang-dspark, package: sglang==0.5.20}, temperature: 0.7, logprobs: processed}

  - {name: dspark-0.5.20, verifier: {adapter: sglang-dspark, package: sglang==0.5.20}, window: capped}
  - {name: dspark-0.5.23-block, verifier: {adapter: sglang-dspark, package: sglang==0.5.23}, method: block, window: capped}
  - {name: dspark-capped, verifier: dspark, window: capped, temperature: [0.8, 0]}
  - name: dspark-bonus-from-the-first-row
    verifier:
      <<: *dspark
      patches:
        - file: sglang/kernels/ops/speculative/dspark/dspark_accept.py
          find: "offs * cols + cl,"
          replace: "offs * cols,"
    window: capped
    expect: {fail: [law]}
  - {name: dspark-blockwise, verifier: dspark-blockwise, window: capped}
  - name: dspark-blockwise-ignores-q
    verifier:
      <<: *blockwise
      patches:
        - file: sglang/kernels/ops/speculative/dspark/blockwise_rejection.py
          find: "tl.log(u) + log_q"
          replace: "tl.log(u)"
    expect: {fail: [law, acceptance]}

  - {name: lmdeploy, verifier: lmdeploy, proposal: habit, temperature: [0.7, 0]}
  - {name: lmdeploy-with-q, verifier: lmdeploy}
  - {name: lmdeploy-torch, verifier: {<<: *lmdeploy, options: {operators: torch}}, proposal: habit}
  - {name: lmdeploy-logprobs, verifier: lmdeploy, proposal: habit, temperature: 0.7, bad_words: [[1]], logprobs: raw}
  - name: lmdeploy-recovers-the-rejected-draft
    verifier:
      <<: *lmdeploy
      patches:
        - file: lmdeploy/pytorch/kernels/cuda/rejection_sampling.py
          find: "(vocab_offset != draft_token_id)"
          replace: "(vocab_offset >= 0)"
    proposal: habit
    expect: {fail: [law]}

  # transformers takes one request a call. Its ensemble weight is lossy by design.
  - {name: transformers, verifier: transformers, length: 3, trials: 12288}
  - name: transformers-resamples-from-p
    verifier:
      <<: *transformers
      patches:
        - {file: transformers/generation/utils.py, find: "(p_n_plus_1 - q_n_plus_1)", replace: "p_n_plus_1"}
    length: 3
    trials: 2048
    expect: {fail: [law]}
  - name: transformers-ensemble
    verifier: {<<: *transformers, options: {ensemble_weight: 0.7}}
    length: 3
    trials: 2048
    expect: {fail: [law]}

  # The whole of assisted generation, on real checkpoints.
  - {name: assisted-generation, verifier: {adapter: transformers-generate}, length: 2, trials: 1024, tolerance: 0.15}
  - name: assisted-generation-ensemble
    verifier: {adapter: transformers-generate, options: {ensemble_weight: 0.7}}
    length: 2
    trials: 384
    expect: {fail: [law]}
