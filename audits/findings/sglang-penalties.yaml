# SGLang 0.5.20 and 0.5.23 give every row of a round the penalties that its first row has earned, so a token
# can repeat within a round unpenalised. The source says so: srt/speculative/eagle_utils.py:563 in 0.5.23.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: gapped, window: 3, trials: 20000, expect: {fail: [law]}}

cases:
  - {name: presence-0.5.20, verifier: {adapter: sglang, package: sglang==0.5.20}, presence_penalty: 1}
  - {name: presence-0.5.23, verifier: &sglang {adapter: sglang, package: sglang==0.5.23}, presence_penalty: 1}
  - {name: repetition-0.5.23, verifier: *sglang, repetition_penalty: 2}
  # The ban on stop tokens is one of these penalties, so it lasts to the end of the round in which it should lift.
  - {name: min-tokens-0.5.23, verifier: *sglang, stop_tokens: [1], min_tokens: 1}
  - {name: presence-1.0.1, verifier: &fixed {adapter: sglang, package: sglang==1.0.1}, presence_penalty: 1, expect: pass}
  - {name: min-tokens-1.0.1, verifier: *fixed, stop_tokens: [1], min_tokens: 1, expect: pass}
  # A request's first token has no draft before it, and follows the law. Acceptance, which counts the rest of
  # the round too, is left out, and so are keys, which need a second round.
  - {name: first-token, verifier: {<<: *sglang, rule: unknown, options: {deterministic: false}}, repetition_penalty: 2, length: 1, expect: pass}
