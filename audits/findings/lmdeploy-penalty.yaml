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
  # A request's first token has no draft before it, and follows the law. Acceptance, which counts the rest of
  # the round too, is left out.
  - {name: first-token, length: 1, verifier: {adapter: lmdeploy, package: lmdeploy==0.18.0, rule: unknown}}
