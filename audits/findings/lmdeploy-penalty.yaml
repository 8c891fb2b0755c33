# lmdeploy 0.18.0 copies a request's generated ids to every row of a round, without the drafts before that row,
# so a token can repeat within a round unpenalised: pytorch/spec_decode/spec_agent.py:73.
version: 1
include: [../../toys/markov.yaml]
defaults:
  verifier: {adapter: lmdeploy, package: lmdeploy==0.18.0}
  target: sticky
  proposal: {kind: fixed, next: [1, 1, 2]}
  window: 3
  repetition_penalty: 2
  trials: 20000

cases:
  - {name: repetition, expect: {fail: [law]}}
  # No draft stands before a request's first token.
  - {name: first-token, length: 1}
