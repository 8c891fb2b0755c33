# Written by `draftaudit pin vllm==0.34.0`.
version: 1
verifiers:
  vllm-0.34.0:
    adapter: vllm
    package: vllm==0.34.0
    sha256:
      vllm/config/compilation.py: 53c277c61273721cdab1c4f5b0954bdcd26765e9c26bec0b1e018f185c7f21cc
      vllm/config/model.py: 4ee5b5082b30e54e8c66709a0e3ba9857f3426943ec14e5bc1ec31b2f613f473
      vllm/config/speculative.py: e157e4cbdd89d756e91bd1293b78ae42f5409ea261ba7dc048101f20f8d016aa
      vllm/envs.py: c0adcef9664b3777ca9f76888f6dfcf842cdab8e63e47a8f4f8f200800087b47
      vllm/model_executor/warmup/jit_warmup.py: 32de784ebe335149129563dbccc54cbdadf4641925659e0f01a07ff218169d19
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 95cd0a716a2ea1fa39438ae6b20cac92c01c7d90f3ecb4f0cac19ac9250ad856
      vllm/sampling_params.py: e0ce78fead6681c786baaddf0e65598b3bc08cd915dd71d45f35ce2722ba00a3
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 33a8fa109989654855abdc32c48e499349caf8339a5642f06b4d625572e472b1
      vllm/v1/outputs.py: b5d9f3075ebbb76dce26c4405412a9479d0b8aa6365ab555cde954d7f94db7ce
      vllm/v1/sample/ops/topk_topp_sampler.py: 8241bd953373dc4961707daa64af5929c14882fe15f912b28604fbceec1c93b2
      vllm/v1/sample/ops/topk_topp_triton.py: 6264a524884274824b65c3a3a91d4d34418561cde566c31879cb394acd85f2ef
      vllm/v1/watermarking/gpu_sampler.py: 623e580c4a05707878e3c0692b1a1768ed27fa762e11ac5834f1b2c49b20fdfc
      vllm/v1/watermarking/prfs/base.py: 1228cc2d7245c4df4e0ef13b922655f5c22d659f6839f29c02fc43ed909c2072
      vllm/v1/watermarking/prfs/philox.py: 9468a4bb045008d4507ae5757da1fdcccd2730b9328ebf8ff909d89109bc8620
      vllm/v1/worker/gpu/input_batch.py: ada7b6827bcd5a1df8d7ba855d9d423a073745f3fbde4673417ad203016a4d54
      vllm/v1/worker/gpu/sample/bad_words.py: 85c2f1a4a34eac0f1784cd75bd9ed317e1ef3b82a953c07de02a548a48b4aad4
      vllm/v1/worker/gpu/sample/batch_shard.py: d545ea66e3d53bfe095e5b18202eb552a3ceb8ad9fde3ccca0637bb9e1178d2e
      vllm/v1/worker/gpu/sample/greedy_argmax.py: 567454a2477878a0bc36b072104ababec67fb75220f13e0e5d1b34a1e9e4d6e8
      vllm/v1/worker/gpu/sample/gumbel.py: 820184641a0e4ea48bd837d66724a85f1f6fc2edc3bc1354577e2d635c0a68f1
      vllm/v1/worker/gpu/sample/logit_bias.py: 39dc683f5dc58ee7a266702b1ddcd1e1e1f44457d5ff689a88bae3401305f5c2
      vllm/v1/worker/gpu/sample/logits_processor/interface.py: edfaa930800a949abe534715862d6e569befce2215c28eb467bed8cbe15883ac
      vllm/v1/worker/gpu/sample/logprob.py: ac58bfedaa325ae29e7b652063455239c7354a2af4751396930d5670f890ce2d
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 05083221ebf85457baf8e4039b1a5dca6285fda1f91aeb327cca4ff02b5340f2
      vllm/v1/worker/gpu/sample/penalties.py: 71b027bcdf6222d202768e6c5f220372c63d8d04822f22c9dab28ba518dfa06b
      vllm/v1/worker/gpu/sample/sampler.py: 984b334c4d996550481d9bae4d9ccd57b3c208ad3fe1579d9c9f794e0be58b40
      vllm/v1/worker/gpu/sample/states.py: 59099c6053c45b8299235eb4777a6427920cc5ca38ab3bedcc44fc6da85e83b4
      vllm/v1/worker/gpu/sample/thinking_budget.py: 89d4255450c1659c6d3f49dbfc0e8af5035904cdd98e3e8fc0a1bd21650203d0
      vllm/v1/worker/gpu/sample/trace_replay.py: d738804947818b4cff14d4819922a64d1e695a55f8ec513e0f46ded94f1c7b55
      vllm/v1/worker/gpu/sample/watermark.py: d0eb1760d251f180c0c93216cf64dd54ca70ac4d7e549733a7e2603b348b62c5
      vllm/v1/worker/gpu/spec_decode/dflash2/speculator.py: b4217925daebc00d33c64f83f7addc849fede03d9d05ce3a7aaa79277664b87b
      vllm/v1/worker/gpu/spec_decode/draft_logits.py: 9845509cbd6daea82e2d753fb61fe8c92c28e9f7dcb9c6e52ffb3d9eedd45a6d
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: 1bc5b5b0a8cca25c51e61b8942bce59bbb28c4763cac0ad1fa53c61af8b1bd5c
      vllm/v1/worker/gpu/spec_decode/fly.py: d39b5375330cd69f14ec77917ef3cefba5c46ba5b57bb29cd89c6975343c79f7
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 11e02589b3d7c0cc7e765b90d22e624e20fa36a1abe1f6de872ec03a1b8fd49c
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: e17902b19d3353fba93eacb2d45aab0dd9729c5656d1bb2e3e53a485b2da4df0
      vllm/v1/worker/gpu/spec_decode/speculator.py: 3087a6b61c8ac534e06175903d7c4d94a61d52e90691894d7d89c996f8fbc8c7
      vllm/v1/worker/gpu/states.py: 3a80134c79365e8ce711f79b1e1c8fbb926663eb1090c8690204c6dfb1c3515e
      vllm/v1/worker/gpu/structured_outputs.py: bbf78a65986d78fc560874e83f10820ebbd055ad3d5154978b396fdf6c1c308a
  vllm-engine-0.34.0:
    adapter: vllm-engine
    package: vllm==0.34.0
    sha256:
      vllm-0.34.0.dist-info/RECORD: 6ebff4575a01ba88538eba8e70bff472f20042e915ebdd15e5757753dd59f419
