# A 64-bit draw near its top rounds to a uniform of 1, whose Gumbel noise turns a logit of -inf into NaN. Which
# lane then wins the argmax depends on the order of the reduction, so not every toy shows it.
version: 1
defaults:
  target: {rows: [[0.3, 0.7, 0], [0.3, 0.7, 0], [0.3, 0.7, 0]]}
  proposal: {kind: sampled, rows: [[0.2, 0.7, 0.1], [0.2, 0.7, 0.1], [0.2, 0.7, 0.1]]}
  window: 1
  trials: 50000
  probes: [forced-draws]
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.21.0}, expect: {fail: [probes]}}
  - {name: sound-in-float32, verifier: {adapter: vllm, package: vllm==0.22.0}}
