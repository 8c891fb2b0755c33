# SGLang 0.5.20 and 0.5.23 take a request's min_p and never apply it while they speculate. Both verifiers cut by
# top-k and top-p alone: in 0.5.23, at srt/speculative/eagle_utils.py:728-743 and dspark/dspark_accept.py:108.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 3, min_p: 0.5, trials: 20000}

cases:
  - {name: eagle-0.5.20, verifier: {adapter: sglang, package: sglang==0.5.20}, expect: &biased {fail: [law]}}
  - {name: eagle-0.5.23, verifier: {adapter: sglang, package: sglang==0.5.23}, expect: *biased}
  - {name: eagle-1.0.1, verifier: {adapter: sglang, package: sglang==1.0.1}}
  - {name: dspark-0.5.20, verifier: {adapter: sglang-dspark, package: sglang==0.5.20}, expect: *biased}
  - {name: dspark-0.5.23, verifier: {adapter: sglang-dspark, package: sglang==0.5.23}, expect: *biased}
  - {name: dspark-1.0.1, verifier: {adapter: sglang-dspark, package: sglang==1.0.1}}
