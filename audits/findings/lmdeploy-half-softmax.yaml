# lmdeploy's sampler takes its softmax in the logits' own dtype, with or without speculation. Under speculation it
# draws the bonus token, so with bfloat16 logits that token's probabilities are rounded to 8 bits.
version: 1

defaults:
  target: {kind: random, tokens: 4, order: 2, seed: 1, concentration: 2}
  proposal: {kind: power, power: 0.6}
  dtype: bfloat16
  logit_shift: 12
  window: 1
  length: 2
  trials: 500000

cases:
  - name: as-released
    verifier: {adapter: lmdeploy, package: lmdeploy==0.18.0}
    expect: {fail: [paired]}
  - name: softmax-in-float32
    verifier:
      adapter: lmdeploy
      package: lmdeploy==0.18.0
      patches:
        - {file: lmdeploy/pytorch/engine/logits_process.py, find: "scores.softmax(1)", replace: "scores.float().softmax(1)"}
