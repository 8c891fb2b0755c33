# A generated scenario for each of SGLang's speculators, and cases for what only a count can show.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  verifier: {adapter: sglang-engine, package: sglang==1.0.1}
  target: four-tokens
  proposal: flatter
  window: 7  # the most that a scenario may draw
  length: 3
  prompt: {token: 0, position: 26}
  trials: 128
  tolerance: 0.8

cases:
  - name: cuts-and-bias  # SGLang takes its logprobs before the cuts, so only their tokens show them
    engine: {events: reused-slot}
    target: second-order
    proposal: sampled
    window: 3
    top_k: [2, 0, 0]
    top_p: [1, 0.7, 1]
    logit_bias: [{}, {}, {1: 1.5}]
    length: 4
    trials: 1024
    tolerance: 0.5

  # Every release has these two, so they get the settings that bring about the most.
  - name: dspark
    quick: true
    engine: {speculator: dspark, scenario: 131, scheduling: default, slots: 8, token_budget: 29, memory: 128, context: 64, prefix_cache: true}
    window: 3
  - name: eagle  # awaiting preemption makes the engine retract requests on a timer too
    engine: {speculator: eagle, scenario: 101, scheduling: default, slots: 8, token_budget: 29, memory: 128, context: 64, prefix_cache: true, events: preemption}
    window: 3
  - name: eagle-counted  # only a count shows a draft that isn't from its q
    <<: &counted {proposal: four-sampled, length: 4, trials: 1024, tolerance: 0.6}
    engine: {speculator: eagle, slots: 48}
    window: 3
    temperature: [1, 0.6]
  - name: eagle-seeded  # only here does SGLang read seeds, so only here do twins sample
    engine: {speculator: eagle, scenario: 102, scheduling: sync, slots: 16, settings: {enable_deterministic_inference: true}}
  - name: eagle-tree
    engine: {speculator: eagle, scenario: 103, scheduling: default, slots: 16, memory: 256, context: 64}
    proposal: {kind: beam, rows: [[0.4, 0.1, 0.3, 0.2], [0.2, 0.3, 0.1, 0.4], [0.3, 0.4, 0.2, 0.1], [0.1, 0.2, 0.4, 0.3]], width: 2, depth: 3}
    window: 5
  - name: dspark-compact  # its planner leaves drafts out only in a large batch
    <<: *counted
    engine: {speculator: dspark, scenario: 132, scheduling: default, slots: 64, token_budget: null}
    window: {kind: varying, max: 3}
  - name: dspark-capped
    <<: *counted
    engine: {speculator: dspark, scenario: 133, scheduling: default, slots: 64, token_budget: null}
    window: {kind: varying, max: 3, capped: true}
  - {name: dflash, engine: {speculator: dflash, scenario: 131, scheduling: default, slots: 16}, proposal: four-fixed}
  - {name: ngram, engine: {speculator: ngram, scenario: 105, slots: 16}, proposal: four-fixed, length: 4, tolerance: 0.9}
  - name: ngram-short-texts  # the corpus knows too few continuations to fill a tree
    engine: {speculator: ngram}
    target: {rows: [[0.05, 0.45, 0.5]]}
    proposal: {kind: fixed, next: [0]}
    prompt: {token: 0, position: 5}
    window: 11
    length: 2
    trials: 512
    tolerance: 0.5
