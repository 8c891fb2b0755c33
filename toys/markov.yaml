# Small Markov targets, and proposals and windows to pair them with.
version: 1

targets:
  coin: {rows: [[1/2, 1/2], [1/2, 1/2]]}
  sticky:
    rows: [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]

proposals:
  always-zero: {kind: fixed, next: [0, 0]}
  habit: {kind: fixed, next: [0, 2, 2]}
  # Unlike `sticky` in every row, with a zero. Each of its residuals holds a single token.
  gapped:
    kind: sampled
    rows: &gapped [[0.7, 0.3, 0.0], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]]
  gapped-engine-noise: {kind: sampled, rows: *gapped, noise: engine}
  # Each of its residuals against `sticky` holds two tokens, so their proportions matter.
  contrary:
    kind: sampled
    rows: [[0.05, 0.15, 0.8], [0.8, 0.05, 0.15], [0.15, 0.8, 0.05]]
  # It reports the q of `gapped`, and drafts from another law.
  lying:
    kind: sampled
    rows: *gapped
    draw_from: [[0.1, 0.1, 0.8], [0.8, 0.1, 0.1], [0.1, 0.8, 0.1]]

windows:
  ragged: {kind: varying, max: 5, dead_rows: true}
