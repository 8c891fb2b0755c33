# Block verification takes 0 / 0 for a ratio of 1, and accepts a draft that both p and q rule out.
version: 1
cases:
  - name: affected
    verifier: {adapter: vllm, package: vllm==0.35.0}
    method: block
    target: {rows: [[0, 0.5, 0.5]]}
    proposal: {kind: sampled, rows: [[0.2, 0.7, 0.1]]}
    window: 1
    trials: 50000
    probes: [zero-q]
    expect: {fail: [probes]}
