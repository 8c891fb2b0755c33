# Faults in published releases of vLLM, as negative controls, with releases that don't have them.
version: 1
include: [../toys/markov.yaml]
defaults: {target: sticky, trials: 500000, length: 4}

verifiers:
  vllm-0.26: {adapter: vllm, package: vllm==0.26.0}
  vllm-0.28: {adapter: vllm, package: vllm==0.28.0}
  vllm-0.32: {adapter: vllm, package: vllm==0.32.0}
  vllm-0.35: {adapter: vllm, package: vllm==0.35.0}

targets:
  lopsided: {rows: [[0.1, 0.5, 0.4], [0.1, 0.5, 0.4], [0.1, 0.5, 0.4]]}
  thirds: {rows: [[1/3, 2/3], [1/3, 2/3]]}

proposals:
  overconfident: {kind: sampled, noise: engine, rows: [[0.6, 0.38, 0.02], [0.6, 0.38, 0.02], [0.6, 0.38, 0.02]]}
  thirds-reversed: {kind: sampled, rows: [[2/3, 1/3], [2/3, 1/3]]}

cases:
  # 0.26 treats a dead row as a rejected draft, and samples a residual where it should sample the target.
  - {name: dead-row-residual, verifier: vllm-0.26, proposal: gapped, window: ragged, expect: {fail: [law]}}
  - {name: dead-row-residual-fixed, verifier: vllm-0.32, proposal: gapped, window: ragged}

  # 0.26 draws a draft and its replacement with the same Gumbel noise.
  - {name: shared-noise, verifier: vllm-0.26, target: lopsided, proposal: overconfident, window: 1, expect: {fail: [law]}}
  - {name: shared-noise-fixed, verifier: vllm-0.32, target: lopsided, proposal: overconfident, window: 1}

  # 0.28 reads beyond the drafts if the batch ends on a short window.
  - {name: read-past-end, verifier: vllm-0.28, method: block, proposal: gapped, window: ragged, expect: {fail: [contract]}}

  # 0.32 redraws a discarded draft with the same noise. Only block verification has looked at that draft.
  - {name: position-keyed-drafts, verifier: vllm-0.32, proposal: gapped-engine-noise, window: 5}
  - {name: position-keyed-drafts-block, verifier: vllm-0.32, method: block, proposal: gapped-engine-noise, window: 5, expect: {fail: [law, keys]}}
  - {name: step-keyed-drafts-block, verifier: vllm-0.35, method: block, proposal: gapped-engine-noise, window: 5}

  # The q cache holds tempered logits in 0.26, and raw ones later.
  - {name: tempered-old, verifier: vllm-0.26, proposal: gapped, window: 3, temperature: 0.6}
  - {name: tempered-new, verifier: vllm-0.35, proposal: gapped, window: 3, temperature: 0.6}

  # Sun et al. (arXiv 2403.10444) derive a mean of 10/9 accepted drafts for the first, and 11/9 for the second.
  - {name: paper-standard, verifier: vllm-0.35, target: thirds, proposal: thirds-reversed, window: 2}
  - {name: paper-block, verifier: vllm-0.35, method: block, target: thirds, proposal: thirds-reversed, window: 2}
