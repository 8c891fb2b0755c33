# The parts of the cases for an engine's own loop.
version: 1

targets:
  coin: {rows: [[1/2, 1/2], [1/2, 1/2]]}
  four-tokens: {kind: random, tokens: 4, order: 2, concentration: 3}  # room for several masks at once
  second-order:  # each row is far from those that share its latest token, so that a wrong rollback shows
    rows:
      - [0.15, 0.60, 0.25]
      - [0.25, 0.10, 0.65]
      - [0.55, 0.30, 0.15]
      - [0.62, 0.12, 0.26]
      - [0.58, 0.28, 0.14]
      - [0.12, 0.24, 0.64]
      - [0.28, 0.14, 0.58]
      - [0.11, 0.63, 0.26]
      - [0.27, 0.60, 0.13]

proposals:
  flatter: {kind: power, power: 0.4}  # often accepted, so that rounds are long
  four-sampled:  # far from the target, and different in each context, so that a draft that isn't from its q shows
    {kind: sampled, rows: [[0.12, 0.64, 0.12, 0.12], [0.12, 0.12, 0.64, 0.12], [0.12, 0.12, 0.12, 0.64], [0.64, 0.12, 0.12, 0.12]]}
  four-fixed: {kind: fixed, next: [1, 2, 3, 0]}
  sampled: {kind: sampled, rows: [[0.5, 0.2, 0.3], [0.2, 0.3, 0.5], [0.3, 0.5, 0.2]]}
  fixed: {kind: fixed, next: [1, 2, 0]}
