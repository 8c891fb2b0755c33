# Written by `draftaudit pin vllm==0.35.0`.
version: 1
verifiers:
  vllm-0.35.0:
    adapter: vllm
    package: vllm==0.35.0
    sha256:
      vllm/config/compilation.py: b01afa1c56d8e5c427e4423babd7640dd202a69dd084f4acdd1b010e30c86740
      vllm/config/model.py: 6c73ad60506a2f6d3f84f42053924373a4992c3e7279c2e943f2c2def862066b
      vllm/config/speculative.py: b94605b68bb3e5ef0712eafef932e34d38d360569848b02955101d2516abd0a2
      vllm/envs.py: 991a87d8b37aa28be30925be2aa3300119ce2c2da09ff5c17b658d3beb1ce605
      vllm/model_executor/warmup/jit_warmup.py: 5df06f32994b4161587077e58e6b81128b55b12a47f93f593263f55dd53c2fdd
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 4779f44ed5ee1aa0bded529bfc2c653b4049459cf55a23906fd71434c033f5c3
      vllm/platforms/__init__.py: 5460e7a751717eca51983d05891b33b1796963a419343a9c16f0a5858e014440
      vllm/platforms/interface.py: 8b3817463f2f9edb14db81c1ef972f597c461ea1c61d5d66f93d4e6510bd3b34
      vllm/sampling_params.py: 020e2efad55eb5d24453356ab6e7af830f878243f13ca4a925a40bce0384dd34
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 33a8fa109989654855abdc32c48e499349caf8339a5642f06b4d625572e472b1
      vllm/v1/outputs.py: ff5f61ff6e904b50b46cfd5ecd5e7a6592e8a7bfa71d4ace472189f9c76dcefa
      vllm/v1/sample/ops/topk_topp_sampler.py: 11b95fe299ff5b23a05e19e3cc81593a7a2f5aed5f74259f343d40d9e633b5d4
      vllm/v1/sample/ops/topk_topp_triton.py: 0a0976c21b48626f6fb53a1de9b425c9f7a89c21de3c30af7aa42edf2724db98
      vllm/v1/watermarking/gpu_sampler.py: 95617b2347be968bfb0864ef67f7e3f09fd9b156b1f1b5c401f4cd748d805d8d
      vllm/v1/watermarking/prfs/base.py: 1228cc2d7245c4df4e0ef13b922655f5c22d659f6839f29c02fc43ed909c2072
      vllm/v1/watermarking/prfs/philox.py: 9468a4bb045008d4507ae5757da1fdcccd2730b9328ebf8ff909d89109bc8620
      vllm/v1/worker/gpu/input_batch.py: de4115b7e9e169ff920acccf20a137582321ed696e9802aa7b48f074cd6aac4b
      vllm/v1/worker/gpu/sample/bad_words.py: 85c2f1a4a34eac0f1784cd75bd9ed317e1ef3b82a953c07de02a548a48b4aad4
      vllm/v1/worker/gpu/sample/batch_shard.py: c59154826da412fed1208b09f4b76e9f7b79b8b7a59d2af96cefc4a9d09b3403
      vllm/v1/worker/gpu/sample/greedy_argmax.py: 75c59c9563eea6351f6b8a2b7f8fbcc995d512578b7281bc5cf1efef9262260a
      vllm/v1/worker/gpu/sample/gumbel.py: 820184641a0e4ea48bd837d66724a85f1f6fc2edc3bc1354577e2d635c0a68f1
      vllm/v1/worker/gpu/sample/logit_bias.py: 39dc683f5dc58ee7a266702b1ddcd1e1e1f44457d5ff689a88bae3401305f5c2
      vllm/v1/worker/gpu/sample/logits_processor/interface.py: a5f483282b3df1f818f466fed7fee70533437341187c9edf57394c311b80fa63
      vllm/v1/worker/gpu/sample/logprob.py: e03dfbc87c3e88b32f9874a11321c1331e92ca5bfea0b34d9ea4db55df243b54
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 5dc9c33525508bd18231865d148bc22df1e2e85bda1f2f8720279d62aa48e4a0
      vllm/v1/worker/gpu/sample/penalties.py: 8e309d1e042bc299d38a699250d380675af329698f603437f3372f5b8789ed23
      vllm/v1/worker/gpu/sample/sampler.py: 984b334c4d996550481d9bae4d9ccd57b3c208ad3fe1579d9c9f794e0be58b40
      vllm/v1/worker/gpu/sample/states.py: 59099c6053c45b8299235eb4777a6427920cc5ca38ab3bedcc44fc6da85e83b4
      vllm/v1/worker/gpu/sample/thinking_budget.py: 89d4255450c1659c6d3f49dbfc0e8af5035904cdd98e3e8fc0a1bd21650203d0
      vllm/v1/worker/gpu/sample/trace_replay.py: 311b0d27c783b499f311e226287e33f4c8ddd0e5a93a38edf8e3855e3989897d
      vllm/v1/worker/gpu/sample/watermark.py: 97e6c0e5298eb9b5fa369678037c382dbbc7789e1bfb939e3ed103e560509df9
      vllm/v1/worker/gpu/spec_decode/dflash2/speculator.py: 4da44961cbf751814360b36137a94366647aa3e0d4106d56f53407b3ab116f80
      vllm/v1/worker/gpu/spec_decode/draft_logits.py: 5a0edde7f879c4727901b20c2d482794efe968d6480918bba4492bfcafadd647
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: 980f167333949319d1e704b7c8491e2d3163b4f683d2d7b3a6549d815ac7a671
      vllm/v1/worker/gpu/spec_decode/fly.py: 477553afe571ebfc22278fdaffc8a67a9e67fe223b653c109232f1e53fb04d99
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: feed4269ecfb348f05d99c28205966f61022ecade6cd74069745af0826691bef
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: 5059fa1d31b875a4b225a33a96c1357981b9882063ebd1da757ef5107deb3717
      vllm/v1/worker/gpu/spec_decode/speculator.py: 79ead5b9a098b761b5cb63c74b955513730f8fbea9856a0d5aa914b3d94daf0e
      vllm/v1/worker/gpu/states.py: 3a80134c79365e8ce711f79b1e1c8fbb926663eb1090c8690204c6dfb1c3515e
      vllm/v1/worker/gpu/structured_outputs.py: 842916ade3cfa22030d9359380c0ea247df725fb5cb2e65dbc0cff014705ed11
  vllm-engine-0.35.0:
    adapter: vllm-engine
    package: vllm==0.35.0
    sha256:
      vllm-0.35.0.dist-info/RECORD: 44eb3bd24a402f15d513deb14118ae1cdc1004ac3406626513aad6ed9c8bfd78
