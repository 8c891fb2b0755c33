# While DSPARK speculates, SGLang 0.5.20 and 0.5.23 apply no penalty, and no ban on stop tokens for min_new_tokens. The
# worker asks for the scheduler's penalties by a name that they no longer have: srt/speculative/dflash_utils.py:236 in
# 0.5.23. This is SGLang #33493. Nor does the scheduler count DSPARK's tokens for them, which is SGLang #28180.
version: 1
include: [../../toys/engine-loop.yaml]
defaults:
  target: second-order
  proposal: sampled
  window: 3
  length: 4
  prompt: {token: 0, position: 5}
  stop_tokens: [0]
  min_tokens: 3
  trials: 512
  tolerance: 0.4
cases:
  - {name: min-tokens-0.5.20, verifier: {adapter: sglang-engine, package: sglang==0.5.20}, expect: &biased {fail: [law]}}
  - {name: min-tokens-0.5.23, verifier: &affected {adapter: sglang-engine, package: sglang==0.5.23}, expect: *biased}
  - {name: presence-0.5.23, verifier: *affected, <<: &presence {stop_tokens: [], min_tokens: 0, presence_penalty: 2}, expect: *biased}
  - {name: min-tokens-without-speculation, verifier: *affected, engine: {speculator: none}}
  # With overlap, that release's plain sampler counts each token a step late.
  - {name: presence-a-step-late, verifier: *affected, <<: *presence, engine: {speculator: none}, expect: *biased}
  - {name: presence-without-speculation, verifier: *affected, <<: *presence, engine: {speculator: none, scheduling: sync}}
  - {name: min-tokens-1.0.1, verifier: &fixed {adapter: sglang-engine, package: sglang==1.0.1}}
  - {name: presence-1.0.1, verifier: *fixed, <<: *presence}
