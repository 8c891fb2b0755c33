# NGRAM pads a short tree with children of the root that hold token 0: kernels/jit/csrc/ngram_corpus/result.cpp:36.
# The tree verifier adds p(0) to its running sum for each of them, so token 0 comes out far too often.
version: 1
defaults:
  verifier: {adapter: sglang, package: sglang==1.0.1}
  target: {rows: [[0.05, 0.45, 0.5]]}
  proposal: {kind: ngram, corpus: [[1, 2, 1]], noise: engine}
  window: 11
  length: 2
  trials: 2000
  tolerance: 0.1

cases:
  - {name: padded, expect: {fail: [law]}}
  - {name: greedy, temperature: 0}
  - {name: token-0-has-no-mass, target: {rows: [[0, 0.5, 0.5]]}}
