# lmdeploy 0.18.0 can emit a forbidden token on inputs that it all but never meets. Both lines are in
# pytorch/kernels/cuda/rejection_sampling.py. Line 124 accepts a draft with p = 0 when its float64 uniform is 0.
# Line 176 leaves the replacement at token 0 when q is NaN; the engine itself passes no q.
version: 1
defaults:
  verifier: {adapter: lmdeploy, package: lmdeploy==0.18.0}
  target: {rows: [[0, 0.6, 0.4], [0, 0.3, 0.7], [0, 0.5, 0.5]]}
  window: 2
  trials: 20000
  expect: {fail: [probes]}

cases:
  - {name: zero-uniform, proposal: {kind: fixed, next: [0, 0, 0]}, probes: [forced-draws]}
  - {name: nan-q, proposal: {kind: power, power: 0.5}, probes: [nan-row]}
