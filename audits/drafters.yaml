# DSpark and FlashMap through vLLM's verifier, and the faults that a drafter or a scheduler can bring in.
version: 1
include: [../kernels/pins/vllm-0.35.0.yaml]
defaults:
  verifier: vllm-0.35.0
  # Of order 2, so that a drafter needs the target's hidden states as well as the last token.
  target: {kind: random, tokens: 4, order: 2, seed: 1}
  window: 3
  length: 4
  trials: 200000

targets:
  biased-coin: {rows: [[3/4, 1/4]]}
  sticky: {rows: [[0.9, 0.05, 0.05], [0.05, 0.9, 0.05], [1/3, 1/3, 1/3]]}

# A short fit leaves enough drafts rejected to exercise the verifier.
proposals:
  vanilla: {kind: dspark, head: vanilla, fit: 100}
  gated: {kind: dspark, head: gated, fit: 100, sample_from_anchor: false}
  rnn: {kind: dspark, head: rnn, fit: 100}
  exact-1: {kind: flashmap, jumps: 1, fit: 100}
  exact-2: {kind: flashmap, jumps: 2, fit: 100}
  banked-1: {kind: flashmap, jumps: 1, fit: 100, bank: {}}
  banked-2: {kind: flashmap, jumps: 2, fit: 100, bank: {top_k: 2}}
  exact-restricted: {kind: flashmap, jumps: 1, fit: 100, draft_vocab_size: 2}
  banked-restricted: {kind: flashmap, jumps: 2, fit: 100, bank: {top_k: 2}, draft_vocab_size: 3}
  opposite-coin: {kind: sampled, rows: [[1/4, 3/4]]}

windows:
  threshold: {kind: threshold, max: 3, threshold: 0.8}
  threshold-capped: {kind: threshold, max: 3, threshold: 0.8, capped: true}
  early-stop: {kind: early-stop, max: 3, group: 2, speeds: &speeds [1, 1, 0.8, 0.66, 0.56, 0.48, 0.42, 0.37]}
  early-stop-capped: {kind: early-stop, max: 3, group: 2, speeds: *speeds, capped: true}
  # A lag of 1, as these trials have few rounds. lagged-budget.yaml has long ones.
  lagged-budget: {kind: lagged-budget, max: 3, group: 2, lag: 1, speeds: *speeds}
  lagged-budget-capped: {kind: lagged-budget, max: 3, group: 2, lag: 1, speeds: *speeds, capped: true}

cases:
  # DSpark's heads.
  - {name: dspark-vanilla-standard, proposal: vanilla}
  - {name: dspark-vanilla-block, proposal: vanilla, method: block}
  - {name: dspark-gated-standard, proposal: gated}
  - {name: dspark-gated-block, proposal: gated, method: block}
  - {name: dspark-rnn-standard, proposal: rnn}
  - {name: dspark-rnn-block, proposal: rnn, method: block}

  # Its schedulers. A window that reads only earlier drafts is lossless in both methods, cut or capped.
  - {name: threshold-cut-standard, proposal: vanilla, window: threshold}
  - {name: threshold-cut-block, proposal: vanilla, window: threshold, method: block}
  - {name: threshold-capped-standard, proposal: vanilla, window: threshold-capped}
  - {name: threshold-capped-block, proposal: vanilla, window: threshold-capped, method: block}
  - {name: early-stop-cut-standard, proposal: gated, window: early-stop}
  - {name: early-stop-cut-block, proposal: gated, window: early-stop, method: block}
  - {name: early-stop-capped-standard, proposal: gated, window: early-stop-capped}
  - {name: early-stop-capped-block, proposal: gated, window: early-stop-capped, method: block}
  - {name: lagged-budget-cut-standard, proposal: rnn, window: lagged-budget, length: 5}
  - {name: lagged-budget-cut-block, proposal: rnn, window: lagged-budget, method: block, length: 5}
  - {name: lagged-budget-capped-standard, proposal: rnn, window: lagged-budget-capped, length: 5}
  - {name: lagged-budget-capped-block, proposal: rnn, window: lagged-budget-capped, method: block, length: 5}

  # FlashMap.
  - {name: flashmap-exact-1-standard, proposal: exact-1}
  - {name: flashmap-exact-1-block, proposal: exact-1, method: block}
  - {name: flashmap-exact-2-standard, proposal: exact-2}
  - {name: flashmap-exact-2-block, proposal: exact-2, method: block}
  - {name: flashmap-banked-1-standard, proposal: banked-1}
  - {name: flashmap-banked-1-block, proposal: banked-1, method: block}
  - {name: flashmap-banked-2-standard, proposal: banked-2}
  - {name: flashmap-banked-2-block, proposal: banked-2, method: block}
  - {name: flashmap-exact-restricted-standard, proposal: exact-restricted}
  - {name: flashmap-exact-restricted-block, proposal: exact-restricted, method: block}
  - {name: flashmap-banked-restricted-standard, proposal: banked-restricted}
  - {name: flashmap-banked-restricted-block, proposal: banked-restricted, method: block}

  # The engine's own draft sampler, dead rows, and a batch of mixed temperatures.
  - name: dspark-engine-noise
    proposal: {kind: dspark, head: rnn, fit: 100, noise: engine}
    window: {kind: threshold, max: 3, threshold: 0.8, dead_rows: true}
    temperature: [0.7, 1]

  # Real language models as the target. They need the transformers extra.
  - name: qwen3-dspark
    target: {kind: model, architecture: qwen3, tokens: 3}
    prompt: {position: 0}  # after a long run of one token, a seeded model is too easy to predict
    proposal: {kind: dspark, head: rnn, fit: 15}
    window: early-stop
  - name: llama-flashmap
    target: {kind: model, architecture: llama, tokens: 3}
    proposal: banked-2
    method: block

  # Drafters that misreport q.
  - name: q-without-markov-bias
    proposal: {kind: dspark, head: vanilla, fit: 100, fault: q-without-markov-bias}
    expect: &misreported {fail: [law, drafts]}
  - name: untempered-q
    proposal: {kind: dspark, head: vanilla, fit: 100, fault: untempered-q}
    temperature: 0.7
    expect: *misreported
  - name: q-from-other-noise
    proposal: {kind: flashmap, jumps: 1, fit: 100, fault: q-from-other-noise}
    expect: *misreported
  - name: q-averaged-over-noise
    # The mean is wrong only where the noise ties drafts together, as it does on a target that repeats itself.
    target: sticky
    prompt: {token: 2}
    proposal: {kind: flashmap, jumps: 1, fit: 100, fault: q-averaged-over-noise}
    expect: *misreported
  - name: unmapped-draft-ids
    proposal: {kind: flashmap, jumps: 1, fit: 100, draft_vocab_size: 2, fault: unmapped-ids}
    expect: *misreported

  # Schedulers that look ahead.
  - name: look-ahead-counter-example
    # The first draft is verified only if it is token 0, which then comes first in 13/16 of trials, not 3/4.
    target: biased-coin
    proposal: opposite-coin
    window: {kind: look-ahead, max: 2, speeds: [1, 0.6, 0.56], confidence: [[0.5], [0.9, 0.1]]}
    expect: &looked-ahead {fail: [law, window]}
  - name: look-ahead-capped
    # A cap forgives one token of look-ahead, but not two: the second token is 0 in 25/32 of trials.
    target: biased-coin
    proposal: opposite-coin
    window:
      kind: look-ahead
      max: 3
      capped: true
      speeds: [1, 0.534]
      confidence: [[0.5], [0.5], [0.9, 0.1]]
    expect: *looked-ahead
  - name: look-ahead-dspark
    # One draft costs as much as three, so the later drafts' confidences decide whether the first is verified.
    proposal: vanilla
    window: {kind: look-ahead, max: 3, speeds: [1, 0.33]}
    expect: *looked-ahead
