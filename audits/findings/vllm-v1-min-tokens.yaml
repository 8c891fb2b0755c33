# The V1 runner's bonus token doesn't count the round's drafts towards min_tokens, so it can't be a stop token in
# the round that reaches the minimum: v1/sample/sampler.py:464 in 0.33.0.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: habit, window: 1, stop_tokens: [1], min_tokens: 1, trials: 20000}

cases:
  - {name: affected-0.18, verifier: {adapter: vllm-v1, package: vllm==0.18.0}, expect: &biased {fail: [law]}}
  - {name: affected-0.33, verifier: &v1 {adapter: vllm-v1, package: vllm==0.33.0}, expect: *biased}
  - {name: stop-alone, verifier: *v1, min_tokens: 0}
  - {name: sound-in-v2, verifier: {adapter: vllm, package: vllm==0.35.0}}
