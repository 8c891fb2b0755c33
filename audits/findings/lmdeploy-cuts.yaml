# lmdeploy 0.18.0 applies top-k, top-p and min-p only where it samples the bonus token. Drafts are verified, and
# replaced, against the uncut target: pytorch/spec_decode/reject_sampler.py:47-49.
version: 1
include: [../../toys/markov.yaml]
defaults:
  verifier: {adapter: lmdeploy, package: lmdeploy==0.18.0}
  target: sticky
  proposal: habit
  window: 2
  length: 3
  trials: 20000
  expect: {fail: [law]}

cases:
  - {name: top-k, top_k: 2}
  - {name: top-p, top_p: 0.7}
  - {name: min-p, min_p: 0.5}
  - {name: top-k-torch, top_k: 2, verifier: {adapter: lmdeploy, package: lmdeploy==0.18.0, options: {operators: torch}}}
  - {name: no-cut, temperature: 0.7, expect: pass}
