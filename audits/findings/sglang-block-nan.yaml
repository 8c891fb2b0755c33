# SGLang's chain sampler reads a q of NaN as 0, except where block verification sums the next row's residual:
# kernels/ops/speculative/reject_sampling.py:109 in 0.5.23. So a NaN row biases the token before it.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 3, method: block, probes: [nan-row], trials: 20000}

cases:
  - {name: block-0.5.23, verifier: {adapter: sglang, package: sglang==0.5.23}, expect: &spoilt {fail: [probes]}}
  - {name: block-1.0.1, verifier: &sglang {adapter: sglang, package: sglang==1.0.1}, expect: *spoilt}
  - {name: standard-1.0.1, verifier: *sglang, method: standard}
