# Without speculation SGLang finds top-p's cut in the whole distribution. In 0.5.20 and 0.5.23 both verifiers find
# it in what top-k has left, and so drop tokens that should stay: srt/speculative/eagle_utils.py:884 in 0.5.20.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: habit, window: 3, top_k: 2, top_p: 0.6, trials: 20000}

cases:
  - {name: eagle-0.5.20, verifier: {adapter: sglang, package: sglang==0.5.20}, expect: &biased {fail: [law]}}
  - {name: eagle-0.5.23, verifier: {adapter: sglang, package: sglang==0.5.23}, expect: *biased}
  - {name: eagle-1.0.1, verifier: {adapter: sglang, package: sglang==1.0.1}}
  - {name: dspark-0.5.20, verifier: {adapter: sglang-dspark, package: sglang==0.5.20}, expect: *biased}
  - {name: dspark-0.5.23, verifier: {adapter: sglang-dspark, package: sglang==0.5.23}, expect: *biased}
  - {name: dspark-1.0.1, verifier: {adapter: sglang-dspark, package: sglang==1.0.1}}
