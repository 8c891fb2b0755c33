# The toys of `check --serve`. It gives each the deployment's method, drafts, window and request.
#
# A case is left out for a request whose exact law on that toy is too large to compute.
version: 1

defaults:
  verifier: {adapter: reference}
  target: rugged
  proposal: skewed  # where the deployment samples its drafts
  window: 3
  length: 6
  tolerance: 0.1

targets:
  # Every row differs, has no ties, and forbids one token.
  rugged:
    rows:
      - [0, 0.42, 0.27, 0.11, 0.20]
      - [0.08, 0.17, 0.45, 0, 0.30]
      - [0.26, 0, 0.14, 0.38, 0.22]
      - [0.31, 0.12, 0, 0.07, 0.50]
      - [0.55, 0.24, 0.06, 0.15, 0]
  # The drafts are nearly always right, so rounds reach the end of a long window.
  steady:
    rows:
      - [0.004, 0.990, 0.003, 0.002, 0.001]
      - [0.02, 0.01, 0.925, 0.015, 0.03]
      - [0.002, 0.001, 0.003, 0.990, 0.004]
      - [0.004, 0.002, 0.985, 0.001, 0.008]
      - [0.75, 0.12, 0.02, 0.04, 0.07]

proposals:
  # It has zeros, drafts forbidden tokens, and leaves two tokens or more in every residual.
  skewed:
    kind: sampled
    rows:
      - [0.05, 0.60, 0.10, 0, 0.25]
      - [0.35, 0.05, 0.25, 0.20, 0.15]
      - [0.10, 0.05, 0.03, 0.70, 0.12]
      - [0, 0.04, 0.06, 0.10, 0.80]
      - [0.28, 0.45, 0.20, 0.02, 0.05]
  flatter: {kind: power, power: 0.6}

cases:
  - {name: plain, max_trials: 100000}
  - {name: small-batch, batch: 29, max_trials: 4000, tolerance: 0.3}
  - {name: long, target: steady, proposal: flatter, length: 40, max_trials: 8000, tolerance: 0.25}
  - {name: long-tail, target: {kind: zipf, tokens: 300, exponent: 1.2}, proposal: flatter, max_trials: 8000, tolerance: 0.3}
  - {name: wide, vocabulary: {size: 16411, ids: [700, 1024, 8191, 8192, 16410]}, length: 12, max_trials: 600, tolerance: 0.35}
