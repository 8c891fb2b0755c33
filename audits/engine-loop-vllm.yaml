# One case for each of vLLM's other speculators, with all that can disturb it at once.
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
  - name: ngram
    engine: {speculator: ngram, events: &disturbed [preemption, chunked-prefill, cached-prefix, abort]}
    proposal: fixed
    temperature: &mixed [1, 0.6]
    length: 6
  - {name: eagle, engine: {speculator: eagle, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: mtp, engine: {speculator: mtp, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: dflash, engine: {speculator: dflash, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: dspark, engine: {speculator: dspark, events: *disturbed}, temperature: *mixed, length: 6}
