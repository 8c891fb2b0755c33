# What a CPU can't afford. It needs a GPU with 80 GB: draftaudit builtin:gpu --backend cuda
version: 1
include: [../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 3, length: 8}

verifiers:
  reference: {adapter: reference}
  vllm: {adapter: vllm, package: vllm==0.35.0}
  # Its sampler would cut a batch this large into pieces.
  vllm-kernel: {adapter: vllm, package: vllm==0.35.0, options: {entry: kernel}}
  # 1 - u has 24 bits, so the shortest waits, with which rare tokens win, are all rounded to 0.
  09-too-few-bits-for-the-tail:
    adapter: reference
    patches:
      - {file: noise.py, find: "libdevice.log1p(-u)", replace: "tl.log(1 - u)"}
  # A real overflow turns negative, and may end in an illegal access, which is an error and no catch. This
  # one loses the same bit and stays inside the tensor.
  26-row-offset-overflows:
    adapter: reference
    patches:
      - {file: kernels.py, find: "p += request * (K + 1) * V", replace: "p += request * (K + 1) * V & 0x7FFFFFFF"}
  # Stands for a race between warps: one answer in a thousand depends on something other than the inputs.
  unstable:
    adapter: reference
    patches:
      - {file: caller.py, find: "class Caller:", replace: "calls = iter(range(2**62))\n\n\nclass Caller:"}
      - file: caller.py
        find: "requests.seed.contiguous(),\n"
        replace: "requests.seed + next(calls) * (requests.seed % 1000 == 0),\n"

cases:
  # The toy's tokens lie at the end of a real vocabulary, and on both sides of a tile's boundary.
  - &real-size
    name: real-size-reference
    verifier: reference
    vocabulary: {size: 151936}
    dtype: bfloat16
    temperature: [0.8, 0]
    trials: 200000
  - {<<: *real-size, name: real-size-vllm, verifier: vllm}
  - &block {<<: *real-size, name: real-size-block-reference, method: block, proposal: gapped-engine-noise, window: ragged}
  - {<<: *block, name: real-size-block-vllm, verifier: vllm}

  # One likely token, and 129,279 that are 18 logits lower and hold 0.2% between them. The draft is one of those.
  - &tail
    name: tail-reference
    verifier: reference
    target: {kind: zipf, tokens: 129280, exponent: 0, gap: 18}
    proposal: {kind: fixed, next: [1]}
    window: 1
    trials: 100000
  - {<<: *tail, name: tail-vllm, verifier: vllm}
  - {<<: *tail, name: 09-too-few-bits-for-the-tail, verifier: 09-too-few-bits-for-the-tail, expect: {fail: [law]}}

  # 36,000 requests of 4 rows hold 2.36e9 logits, so an offset into them needs more than 31 bits.
  - &overflow
    name: overflow-reference
    verifier: reference
    vocabulary: {size: 16411}
    dtype: bfloat16
    batch: 36000
    trials: 72000
  - {<<: *overflow, name: overflow-vllm, verifier: vllm-kernel}
  - {<<: *overflow, name: overflow-block-vllm, verifier: vllm-kernel, method: block}
  - {<<: *overflow, name: 26-row-offset-overflows, verifier: 26-row-offset-overflows, expect: {fail: [law]}}

  # Each call is repeated, and must give the same answer.
  - &replay {name: replay-reference, verifier: reference, vocabulary: {size: 2050}, probes: [replay], trials: 100000}
  - {<<: *replay, name: replay-vllm, verifier: vllm}
  - {<<: *replay, name: replay-block-vllm, verifier: vllm, method: block}
  - {<<: *replay, name: replay-unstable, verifier: unstable, expect: {fail: [probes]}}
