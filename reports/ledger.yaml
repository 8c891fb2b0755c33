# What `draftaudit ledger` audits, and the faults that explain the failures it finds.
engines:
  vllm: vLLM, V2 model runner
  vllm-v1: vLLM, V1 model runner
  sglang: SGLang, EAGLE
  sglang-dspark: SGLang, DSpark
  transformers: transformers
  lmdeploy: lmdeploy

modes:
  Standard: [standard-sampled, standard-fixed, standard-sampled-ragged, standard-sampled-capped]
  Block: [block-sampled, block-fixed, block-sampled-ragged]
  Engine's draft sampler: [standard-engine, block-engine]
  Sampling parameters: [standard-sampled-temperatures, standard-fixed-top-k-top-p, standard-sampled-min-p, standard-fixed-penalties]
  Dead rows: [standard-sampled-dead-rows, block-fixed-dead-rows]
probed: [standard-sampled, standard-fixed]

faults:
  - name: min-p ignored
    what: A request's min_p is never applied while it speculates, so tokens below the cut are emitted.
    line: sglang 0.5.23, sglang/srt/speculative/eagle_utils.py:728 and sglang/kernels/ops/speculative/dspark/dspark_accept.py:108
    confirmed: On the interpreter, a draft that min_p forbids is accepted. Through the same adapters, 1.0.1 rejects it.
    suite: sglang-min-p.yaml
    seen:
      - {adapter: sglang, releases: "<1", cases: [standard-sampled-min-p], checks: [law, acceptance]}
      - {adapter: sglang-dspark, releases: "<1", cases: [standard-sampled-min-p], checks: [law, acceptance]}
  - name: relaxed penalties
    what: Every row of a round gets the penalties of its first, so a token can repeat within a round unpenalised.
    line: sglang 0.5.23, sglang/srt/speculative/eagle_utils.py:563
    confirmed: On the interpreter, a draft repeats under a presence penalty of 100. The source calls its penalties relaxed.
    suite: sglang-penalties.yaml
    seen:
      - {adapter: sglang, releases: "<1", cases: [standard-fixed-penalties], checks: [law, acceptance]}
  - name: NaN in the next row
    what: In block verification, a q row of NaN makes the draft before it fail, which biases that token.
    line: sglang 1.0.1, sglang/kernels/ops/speculative/reject_sampling.py:120 and 846
    confirmed: A direct call of the kernels on the interpreter.
    suite: sglang-block-nan.yaml
  - name: cuts skip the drafts
    what: top_k, top_p and min_p are applied to the bonus token alone, so forbidden tokens are emitted.
    line: lmdeploy 0.18.0, lmdeploy/pytorch/spec_decode/reject_sampler.py:49
    confirmed: A direct call of the engine's make_sampling_inputs, logits processor and sampler, with its torch operators.
    suite: lmdeploy-cuts.yaml
    seen:
      - {adapter: lmdeploy, cases: [standard-fixed-top-k-top-p, standard-sampled-min-p], checks: [law, acceptance]}
  - name: penalty skips the drafts
    what: The repetition penalty doesn't count the round's own drafts.
    line: lmdeploy 0.18.0, lmdeploy/pytorch/spec_decode/spec_agent.py:73
    confirmed: A direct call of the engine's make_sampling_inputs, logits processor and sampler, with its torch operators.
    suite: lmdeploy-penalty.yaml
  - name: forbidden token at the edges
    what: A float64 uniform of exactly 0 accepts a forbidden draft. A q row of NaN, which the engine never passes, gives token 0.
    line: lmdeploy 0.18.0, lmdeploy/pytorch/kernels/cuda/rejection_sampling.py:124 and 176
    confirmed: A direct call of the kernels on the interpreter.
    suite: lmdeploy-probes.yaml
    seen:
      - {adapter: lmdeploy, cases: [standard-sampled], checks: [forced-draws, nan-row, empty-row]}
