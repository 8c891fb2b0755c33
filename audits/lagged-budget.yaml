# Is a lagged budget still lossless when drafts are drawn with vLLM's keyed noise?
#
# The verifier and the draft sampler are vLLM's. The scheduler is draftaudit's.
version: 1
include: [../kernels/pins/vllm-0.32.0.yaml, ../kernels/pins/vllm-0.35.0.yaml]
defaults:
  target: {rows: [[3/4, 1/4]]}
  window: lagged
  length: 64
  trials: 200000

proposals:
  keyed: {kind: sampled, rows: [[1/4, 3/4]], noise: engine}
  fresh: {kind: sampled, rows: [[1/4, 3/4]], noise: fresh}

windows:
  # Made to magnify a leak: the third draft of two rounds ago decides between all drafts and none.
  lagged:
    kind: lagged-budget
    max: 4
    lag: 2
    speeds: [1, 0.517]
    confidence: [[0.5], [0.5], [0.5], [0.99, 0.01]]

cases:
  # 0.32 keys a draft's noise by its position alone, so a discarded draft foretells a later round's.
  - {name: 0.32-keyed-lagged, verifier: vllm-0.32.0, proposal: keyed, expect: {fail: [law]}}
  - {name: 0.32-fresh-lagged, verifier: vllm-0.32.0, proposal: fresh}
  - {name: 0.32-keyed-fixed, verifier: vllm-0.32.0, proposal: keyed, window: 4}
  - {name: 0.35-keyed-lagged, verifier: vllm-0.35.0, proposal: keyed}

  # The same question with a drafter's own confidences and a smooth cost, neither chosen to leak.
  - &drafter
    name: 0.32-keyed-dspark
    verifier: vllm-0.32.0
    target: {kind: random, tokens: 4, order: 2, seed: 1}
    proposal: {kind: dspark, fit: 100, noise: engine}
    window: {kind: lagged-budget, max: 7, lag: 2}
    length: 32
  - {<<: *drafter, name: 0.35-keyed-dspark, verifier: vllm-0.35.0}
