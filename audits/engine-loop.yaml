# The cases that `check` runs on an engine's own loop. docs/engine-loop.md explains them.
# Neighbours in this file share a way of booting, and so an engine. Trials are slow here, so the tolerance is wide.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  verifier: {adapter: vllm-engine, package: vllm==0.35.0}
  target: second-order
  proposal: sampled
  window: 3
  length: 5
  prompt: {token: 0, position: 26}  # a trial outgrows its second block of 16
  trials: 2048
  tolerance: 0.4

cases:
  # These count many trials in full batches, for what only a count can show: a bias, or a shared random stream.
  # The generated scenarios have the same features, so most of these go without traffic of their own.
  - name: reused-slots
    engine: {events: [reused-slot, length-in-round, abort, late-arrival, lone-request], traffic: 0}
    temperature: [1, 0.6]
    trials: 4096
  - {name: unseeded, engine: {events: reused-slot, traffic: 0}, seeds: none, length: 4, trials: 1024}
  - {name: several-samples, engine: {n: 4, events: reused-slot, traffic: 0}, length: 4, trials: 1024}
  - name: stop-strings
    engine: {stop_strings: [[2, 1], [0, 0, 1]], events: stop-string-in-round, traffic: 0}
    length: 4
    trials: 512
  - name: stop-tokens
    engine: {events: [stop-in-round, min-tokens-in-round], traffic: 0}
    stop_tokens: [[0], [2]]
    min_tokens: [2, 3]
    trials: 1024
  - name: grammar
    engine: {events: reused-slot, traffic: 0}
    grammar: [[{0: 1, 1: 0, 2: 0}, {1: 0, 2: 2}, {0: 1, 2: 0}], []]
    length: 4
    trials: 1024
  - {name: block-sampled, engine: {events: reused-slot}, method: block}
  - name: block-fixed
    engine: {events: reused-slot}
    method: block
    target: coin
    proposal: {kind: fixed, next: [0, 0]}
    window: 2
    length: 4
    trials: 4096

  # Full batches are cheap, so this scenario has the most requests, and meets the rarest coincidences of features.
  - name: crowd
    engine: {scenario: 0, speculator: null, scheduling: default, slots: 128, token_budget: null, memory: null, prefix_cache: null}
    target: four-tokens
    proposal: flatter
    length: 3
    trials: 256
    tolerance: 0.6

  # The seed draws all of this one's settings. `--explore` goes on with other seeds.
  - name: scenario-3
    engine: {scenario: 3}
    target: four-tokens
    proposal: flatter
    window: 7
    length: 3
    trials: 256
    tolerance: 0.6
