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
