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
  - name: reused-slots
    engine: {events: [reused-slot, length-in-round]}
    temperature: [1, 0.6]
    trials: 4096
  - name: cached-prefix  # two whole blocks, since some releases compute the last again for EAGLE
    engine: {events: cached-prefix}
    prompt: {token: 0, position: 42}
  - {name: aborted-neighbours, engine: {events: [abort, reused-slot]}}
  - {name: unseeded, engine: {events: reused-slot}, seeds: none}
  - {name: several-samples, engine: {n: 4, events: reused-slot}}
  - {name: stop-strings, engine: {stop_strings: [[2, 1], [0, 0, 1]], events: stop-string-in-round}}
  - name: stop-tokens
    engine: {events: [stop-in-round, min-tokens-in-round]}
    stop_tokens: [[0], [2]]
    min_tokens: [2, 3]
  - name: penalties
    engine: {events: reused-slot}
    repetition_penalty: [1.8, 1]
    presence_penalty: [0, 0.8]
    frequency_penalty: [0, 0.7]
  - name: masks
    engine: {events: reused-slot}
    bad_words: [[[1, 2], [0, 1, 0]], [], []]
    allowed_tokens: [[], [0, 2], []]
    top_k: [0, 0, 2]
    length: 4
  - name: grammar
    engine: {events: reused-slot}
    grammar: &grammar [[{0: 1, 1: 0, 2: 0}, {1: 0, 2: 2}, {0: 1, 2: 0}], []]
  - {name: logprobs, engine: {events: length-in-round}, logprobs: raw, temperature: 0.7, trials: 1024, length: 4}
  - {name: mixed-logprobs, engine: {events: reused-slot}, logprobs: raw, top_logprobs: [0, null, 3], trials: 1024, length: 4}
  - {name: greedy, engine: {events: reused-slot}, temperature: [0, 1], frequency_penalty: [0.6, 0], length: 4}
  - name: greedy-long  # many rounds, over which a slip in a request's history adds up
    engine: {events: reused-slot}
    temperature: 0
    frequency_penalty: 0.6
    length: 16
    trials: 320

  - name: preemption-async
    engine: {scheduling: async, events: [preemption, chunked-prefill, overlap]}
    presence_penalty: [0, 1]
    length: 6
  - name: preemption-grammar
    engine: {scheduling: async, events: [preemption, chunked-prefill, overlap]}
    grammar: *grammar
    length: 6
  - name: preemption-greedy  # a request that comes back must find its history as it was
    engine: {scheduling: async, events: [preemption, chunked-prefill]}
    temperature: 0
    frequency_penalty: 0.6
    length: 16
    trials: 320
  - name: preemption-sync
    engine: {scheduling: sync, events: [preemption, chunked-prefill, cached-prefix]}
    proposal: fixed
    presence_penalty: [0, 1]
    length: 6

  - name: thinking-budget  # the prompt opens a thought
    engine: {events: budget-in-round}
    thinking_markers: [[0], [2, 1]]
    thinking_budget: [2, 0]

  - {name: block-sampled, engine: {events: reused-slot}, method: block}
  - name: block-fixed
    engine: {events: reused-slot}
    method: block
    target: coin
    proposal: {kind: fixed, next: [0, 0]}
    window: 2
    length: 4
    trials: 4096
