# SGLang's further cases: what engine-loop.yaml can't ask of it, and then one for each of its other speculators,
# with all that can disturb it at once.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  verifier: {adapter: sglang-engine, package: sglang==1.0.1}
  target: second-order
  proposal: sampled
  window: 3
  length: 5
  prompt: {token: 0, position: 26}
  trials: 1024
  tolerance: 0.5

cases:
  - name: output-penalties  # SGLang doesn't count the prompt, so this target never repeats it
    engine: {events: reused-slot}
    target: {rows: [[0.15, 0.6, 0.25, 0], [0.25, 0.1, 0.65, 0], [0.55, 0.3, 0.15, 0], [0.4, 0.3, 0.3, 0]]}
    proposal: {kind: power, power: 0.5}
    prompt: {token: 3, position: 26}
    repetition_penalty: [1.8, 1]
    presence_penalty: [0, 0.8]
    frequency_penalty: [0, 0.7]
    length: 4
  - name: cuts-and-bias
    engine: {events: reused-slot}
    top_k: [2, 0, 0]
    top_p: [1, 0.7, 1]
    logit_bias: [{}, {}, {1: 1.5}]
    length: 4
  - {name: processed-logprobs, engine: {events: length-in-round}, logprobs: processed, temperature: 0.7, length: 4}

  - name: dspark-compact
    engine: {events: &disturbed [preemption, chunked-prefill, cached-prefix, abort]}
    window: {kind: varying, max: 3}
    temperature: &mixed [1, 0.6]
  - {name: dspark-capped, engine: {events: *disturbed}, window: {kind: varying, max: 3, capped: true}, temperature: *mixed}
  - {name: eagle-chain, engine: {speculator: eagle, events: *disturbed}, temperature: *mixed}
  - name: eagle-tree
    engine: {speculator: eagle, events: *disturbed}
    proposal: {kind: beam, rows: [[0.5, 0.2, 0.3], [0.2, 0.3, 0.5], [0.3, 0.5, 0.2]], width: 2, depth: 3}
    window: 5
    temperature: *mixed
  - {name: dflash, engine: {speculator: dflash, events: *disturbed}, proposal: fixed, temperature: *mixed}
  - {name: ngram, engine: {speculator: ngram, events: *disturbed}, proposal: fixed, window: 11, temperature: *mixed}
  - name: ngram-short-texts  # the corpus knows too few continuations to fill a tree
    engine: {speculator: ngram}
    target: {rows: [[0.05, 0.45, 0.5]]}
    proposal: {kind: fixed, next: [0]}
    prompt: {token: 0, position: 5}
    window: 11
    length: 2
    trials: 512
