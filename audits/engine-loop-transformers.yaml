# The cases that `check` runs on transformers' `generate`: a generated scenario for each of its speculators, and counts.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  verifier: {adapter: transformers-engine, package: transformers==5.27.1}
  target: four-tokens
  proposal: flatter
  window: 3
  length: 4
  prompt: {token: 0, position: 26}
  trials: 128
  tolerance: 0.9

cases:
  - {name: draft-model, engine: {speculator: draft-model, scenario: 101, slots: 1, context: 64}, quick: true}
  - {name: ngram, engine: {speculator: ngram, scenario: 101, slots: 1, context: 64}, proposal: four-fixed}
  - {name: mtp, engine: {speculator: mtp, scenario: 101, slots: 1, context: 64}}
  - {name: dflash, engine: {speculator: dflash, scenario: 101, slots: 1, context: 64}}
  - name: stop-strings
    engine: {speculator: ngram, stop_strings: [[2, 1], [0, 0, 1]], context: 64}
    target: second-order
    proposal: fixed
    length: 5

  # A drafter that samples at a request's temperature must give its q at that temperature too.
  - &tempered
    name: mtp-tempered
    engine: {speculator: mtp, context: 64}
    target: coin
    proposal: {kind: sampled, rows: [[0.65, 0.35], [0.65, 0.35]]}
    temperature: 0.2
    length: 3
    trials: 512
    tolerance: 0.5
  - {<<: *tempered, name: dflash-tempered, engine: {speculator: dflash, context: 64}}
