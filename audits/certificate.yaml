# vLLM 0.35.0's standard verification, to a bias bound of 1e-4. It takes about ten minutes on an H200.
version: 1
include: [../toys/markov.yaml]

cases:
  - name: contrary-standard
    verifier: {adapter: vllm, package: vllm==0.35.0}
    target: sticky
    proposal: contrary
    window: 3
    length: 4
    trials: 3.2e9
    tolerance: 1e-4
