# The default suite: vLLM 0.32.0's block verification is biased, and 0.33.0's is not.
version: 1
include: [toys/markov.yaml]
defaults: {verifier: vllm-0.32, trials: 1000000, length: 4}

verifiers:
  vllm-0.32: {adapter: vllm, package: vllm==0.32.0}
  vllm-0.33: {adapter: vllm, package: vllm==0.33.0}
  vllm-0.35: {adapter: vllm, package: vllm==0.35.0}
  vllm-0.32-step-keyed:
    adapter: vllm
    package: vllm==0.32.0
    patches:
      - file: vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py
        find: "tl_rand32(seed, pos,"
        replace: "tl_rand32(seed ^ (tl.cast(i, tl.int64) << 32), pos,"

cases:
  - {name: coin-standard, target: coin, proposal: always-zero, window: 2, length: 6}
  - {name: ragged-standard, target: sticky, proposal: habit, window: ragged}
  - {name: sampled-ragged, target: sticky, proposal: gapped, window: ragged}
  - {name: sampled-fixed, target: sticky, proposal: gapped, window: 5}
  - {name: contrary-standard, verifier: vllm-0.35, target: sticky, proposal: contrary, window: 3}
  - {name: contrary-block, verifier: vllm-0.35, method: block, target: sticky, proposal: contrary, window: 3}
  - name: drafts-from-another-law
    target: sticky
    proposal: lying
    window: 5
    expect: {fail: [law]}

  # A uniform that decided one round is read again in the next, and the second token is 0 too seldom.
  - name: coin-block-rereads
    method: block
    target: coin
    proposal: always-zero
    window: 2
    length: 6
    expect: {fail: [law, keys]}
  - {name: coin-block-patched, verifier: vllm-0.32-step-keyed, method: block, target: coin, proposal: always-zero, window: 2, length: 6}
  - {name: coin-block-fixed, verifier: vllm-0.33, method: block, target: coin, proposal: always-zero, window: 2, length: 6}
  - {name: sampled-block-latest, verifier: vllm-0.35, method: block, target: sticky, proposal: gapped, window: ragged}
