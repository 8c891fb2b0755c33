# lmdeploy 0.18.0 copies a request's ban on its stop tokens to every row of a round, so the ban outlasts
# min_new_tokens and texts come out longer: pytorch/spec_decode/spec_agent.py:73.
version: 1
include: [../../toys/markov.yaml]
defaults:
  verifier: {adapter: lmdeploy, package: lmdeploy==0.18.0}
  target: sticky
  proposal: habit
  window: 3
  stop_tokens: [1]
  trials: 20000

cases:
  - {name: min-tokens, min_tokens: 1, expect: {fail: [law]}}
  - {name: stop-alone}
