# Our DSpark and FlashMap, fitted, exported and served by SGLang's own scheduler and DSPARK worker.
# docs/drafters.md explains it. Trials are slow here, so the tolerance is wide.
version: 1
defaults:
  verifier: {adapter: sglang-engine, package: sglang==0.5.20}  # the one release that FlashMap's plug-in supports
  target: {kind: random, tokens: 3, order: 2, seed: 1}
  dtype: bfloat16
  prompt: {token: 0, position: 3}
  window: 3
  length: 5
  temperature: [1, 0.5]
  trials: 1024
  tolerance: 0.5

# The engine's kernels need these sizes. It keeps the whole context, so the drafters are fitted with all of it.
proposals:
  dspark-vanilla: {kind: dspark, head: vanilla, width: 32, context: 16, fit: 60}
  dspark-gated: {kind: dspark, head: gated, width: 32, context: 16, fit: 60, sample_from_anchor: false}
  dspark-rnn: {kind: dspark, head: rnn, width: 32, context: 16, fit: 60}
  flashmap-exact: {kind: flashmap, width: 64, block: 16, target_width: 3, context: 16, fit: 30}
  flashmap-banked: &banked {kind: flashmap, width: 64, block: 16, context: 16, fit: 30, jumps: 2, bank: {top_k: 2}}
  flashmap-banked-restricted: {<<: *banked, draft_vocab_size: 2}

verifiers:
  q-without-markov-bias:
    adapter: sglang-engine
    package: sglang==0.5.20
    patches:
      - file: &draft sglang/srt/speculative/dspark_components/dspark_draft.py
        find: &result "    return DraftBlockResult("
        replace: "    corrected_logits = base_logits\n    return DraftBlockResult("
  q-of-another-request:
    adapter: sglang-engine
    package: sglang==0.5.20
    patches:
      - file: *draft
        find: *result
        replace: "    corrected_logits = corrected_logits.roll(2, 0)\n    return DraftBlockResult("

cases:
  - {name: dspark-vanilla, proposal: dspark-vanilla}
  - {name: dspark-gated, proposal: dspark-gated}
  - {name: dspark-rnn, proposal: dspark-rnn}
  # SGLang's own planner chooses these windows, from the drafter's calibrated confidences.
  - {name: dspark-rnn-capped, proposal: dspark-rnn, window: {kind: varying, max: 3, capped: true}}
  - {name: dspark-rnn-compact, proposal: dspark-rnn, window: {kind: varying, max: 3}}
  - {name: flashmap-exact, proposal: flashmap-exact}
  - {name: flashmap-banked, proposal: flashmap-banked}
  - {name: flashmap-banked-restricted, proposal: flashmap-banked-restricted}

  # Negative controls: the worker hands its verifier a q that the drafts weren't drawn from.
  - {name: dspark-vanilla-q-without-markov-bias, proposal: dspark-vanilla, verifier: q-without-markov-bias, expect: {fail: [law]}}
  - {name: flashmap-banked-q-of-another-request, proposal: flashmap-banked, verifier: q-of-another-request, expect: {fail: [law]}}
