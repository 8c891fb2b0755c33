# Assisted generation looks for a stop string only after a round's last token: generation/utils.py:4254 in 5.27.1.
version: 1
include: [../../toys/engine-loop.yaml]
defaults:
  verifier: {adapter: transformers-engine, package: transformers==5.27.1}
  target: second-order
  proposal: fixed
  window: 3
  length: 6
  prompt: {token: 0, position: 26}
  trials: 128
  tolerance: 0.95
cases:
  - {name: affected, engine: {speculator: ngram, stop_strings: [[2]]}, expect: {fail: [contract]}}
  - {name: without-speculation, engine: {speculator: none, stop_strings: [[2]]}}
