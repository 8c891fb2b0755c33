# vLLM 0.35.0, paired with an exact sampler until its bias is bounded near one in a million. That bound assumes
# an ideal generator: see docs/checks.md. It takes about two minutes of one core.
version: 1
include: [../toys/markov.yaml]

defaults:
  verifier: {adapter: vllm, package: vllm==0.35.0}
  target: sticky
  proposal: contrary
  window: 3
  length: 4

cases:
  - {name: contrary-standard-paired, trials: 8e6, tolerance: 0.005, paired: 4e-6}
  - {name: contrary-block-paired, method: block, trials: 8e6, tolerance: 0.005, paired: 4e-6}
