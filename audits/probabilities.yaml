# vLLM's kernel, patched to take q as float32 probabilities, as forks do. To audit your fork instead, define
# `vllm-probabilities` here as {adapter: vllm, path: ../vllm, options: {q: probabilities}}.
version: 1
include: [../toys/markov.yaml, ../kernels/patches/vllm-probabilities.yaml]
defaults: {verifier: vllm-probabilities, target: sticky, trials: 500000}

cases:
  - {name: sampled-fixed, proposal: contrary, window: 3}
  - {name: sampled-fixed-block, proposal: contrary, window: 3, method: block}
  - {name: zeros-in-q-fixed, proposal: gapped, window: 5}
  - {name: zeros-in-q-ragged, proposal: gapped, window: ragged}
  - {name: zeros-in-q-ragged-block, proposal: gapped, window: ragged, method: block}
  - {name: tempered, proposal: contrary, window: 3, temperature: [0.6, 1.5, 0], dtype: bfloat16}
  - {name: drafts-from-another-law, proposal: lying, window: 5, expect: {fail: [law]}}

  # The kernel and its caller must agree on what the cache holds.
  - name: probabilities-read-as-logits
    verifier: {adapter: vllm, package: vllm==0.35.0, options: {q: probabilities}}
    proposal: contrary
    window: 3
    expect: {fail: [law]}
