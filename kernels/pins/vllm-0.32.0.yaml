# Written by `draftaudit pin vllm==0.32.0`.
version: 1
verifiers:
  vllm-0.32.0:
    adapter: vllm
    package: vllm==0.32.0
    sha256:
      vllm/config/compilation.py: d8a8086166e3f344b75d98d8350a77592f7b6c145319b3a9f0b9c8cb36bc39cb
      vllm/config/model.py: 04ca37ea1d50128a7ddede30e7baa4e0a56bccec85091577a2c81c5de1a8fab8
      vllm/config/speculative.py: ce135651a7a0343ff526f72e9545932617378161abd03135d67eda6de89c617c
      vllm/envs.py: e963af06cf6c775fe285147e0d811ea5b4d679e5cbd6958980ec2a0d1da70694
      vllm/model_executor/warmup/jit_warmup.py: a5fade0712c9032e8ed5f61454e39782fc69035be8a4ab8ec4fca4dfa25acfd0
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 18114c5be1df384303377f6177ab413d0e7e8ceb53ae33373774bc45111e9a2e
      vllm/sampling_params.py: 88fb3ac6ac3a456be62f5ac2afa7262cec5e00e82c6b425bdefa121cb525cd8a
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 4b9f3ecdcfb6ff6fee98746313e3d243e9de8749dea058d8d5411f41cad9a35e
      vllm/v1/outputs.py: 40b3aec867bca3a419f7b5ed8a33bfebe431f1085a09ff9d45ca4c4640377b19
      vllm/v1/sample/ops/topk_topp_sampler.py: 970afd0e8565ddfdcf50dc99892d893b20cb186214cc35e15aeb97d1dba90bd0
      vllm/v1/sample/ops/topk_topp_triton.py: d39388245d5d5f54dfdd11ef9285d45b5029054167cfddb6b86961d07d562712
      vllm/v1/spec_decode/utils.py: df1bef2705fd55604d027820f3be1699425eb9bade3dcfb36df075ab1bdf9d33
      vllm/v1/watermarking/gpu_sampler.py: cb41d0e8a507af428bce714f4832b79520c966febb7433b09491892ba37a7255
      vllm/v1/watermarking/prfs/base.py: 1228cc2d7245c4df4e0ef13b922655f5c22d659f6839f29c02fc43ed909c2072
      vllm/v1/watermarking/prfs/philox.py: 9468a4bb045008d4507ae5757da1fdcccd2730b9328ebf8ff909d89109bc8620
      vllm/v1/worker/gpu/input_batch.py: 2e4c2ebdb2c1ce04026d15288f5408624d880f335735636985efa3a3209a56f2
      vllm/v1/worker/gpu/sample/bad_words.py: 85c2f1a4a34eac0f1784cd75bd9ed317e1ef3b82a953c07de02a548a48b4aad4
      vllm/v1/worker/gpu/sample/gumbel.py: c14a5fa1899a9ff320c62f29bd161be4a4f0fa124ecf26a28681f0f3d143868e
      vllm/v1/worker/gpu/sample/logit_bias.py: 39dc683f5dc58ee7a266702b1ddcd1e1e1f44457d5ff689a88bae3401305f5c2
      vllm/v1/worker/gpu/sample/logits_processor/interface.py: 4172bdc4d3b736cb6670323f84aa8eb310567cd4f288c6ea4ab29e4bb6c9bcdd
      vllm/v1/worker/gpu/sample/logprob.py: ac58bfedaa325ae29e7b652063455239c7354a2af4751396930d5670f890ce2d
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 05083221ebf85457baf8e4039b1a5dca6285fda1f91aeb327cca4ff02b5340f2
      vllm/v1/worker/gpu/sample/penalties.py: a5e99c71e6ac50ef025b8a7b0b903a1d2679738d8319af9c98bb200389388b29
      vllm/v1/worker/gpu/sample/sampler.py: 620b0ff1bea504ebe61794b91ab07cdc243d3d05f8dea4c4044c374add76270b
      vllm/v1/worker/gpu/sample/states.py: 7dbccea6fb6e24830dafb447a43f93fd0539f33ef02f1b5bf7c2547234cbffa3
      vllm/v1/worker/gpu/sample/thinking_budget.py: 89d4255450c1659c6d3f49dbfc0e8af5035904cdd98e3e8fc0a1bd21650203d0
      vllm/v1/worker/gpu/sample/trace_replay.py: d2a7d3b3b55379efabe4740a4b7f14030126dc11be36f6ea974164ce42316a50
      vllm/v1/worker/gpu/sample/watermark.py: 4fb33ff698c604ce77a388ea2d0e4ed1c76eb7db1d0f52e25e6326c0c4c0da21
      vllm/v1/worker/gpu/spec_decode/dflash2/speculator.py: f9f5b5d2623e09fb9f16d4a2e1353c7014d6a01939563e511d9f3eeec7c8163d
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: 97bcfaa655c6d4a5ecdfb17ab87b80547e8216b9d15a91c341798ebbb558f146
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 25759f98e8aace9a556bc4252c206f246535f0536ebc919f97e097f92a72066a
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: 99556e8419a66b3bd1ce993a056a4974856bda810b3d1154d6104a1609a518c0
      vllm/v1/worker/gpu/spec_decode/speculator.py: b25efadde6376b2168a2d5284f788d239079b0ef1480e68fafc25d557d44389a
      vllm/v1/worker/gpu/states.py: 5ca84b57d4f4233ba4013ed42f44b7917cdd7a14b6ea4dabf4ba8de5c9d5f4d6
      vllm/v1/worker/gpu/structured_outputs.py: 9e212ac51c603e9b95bbc8dceec4510d96b764e49eafa7c10a581ac1e6535297
  vllm-v1-0.32.0:
    adapter: vllm-v1
    package: vllm==0.32.0
    sha256:
      vllm/_custom_ops.py: 36428c27bad9bf5ffe5debf9e34bccbc888adb68ad3eb972f6c9ff080e7f683e
      vllm/config/model.py: 04ca37ea1d50128a7ddede30e7baa4e0a56bccec85091577a2c81c5de1a8fab8
      vllm/config/speculative.py: ce135651a7a0343ff526f72e9545932617378161abd03135d67eda6de89c617c
      vllm/envs.py: e963af06cf6c775fe285147e0d811ea5b4d679e5cbd6958980ec2a0d1da70694
      vllm/model_executor/layers/utils.py: f36f9bcae56b78dac817058b2a2bb0b0609f4c5de10cfe93db8c76e49bdaf03e
      vllm/model_executor/warmup/jit_warmup.py: a5fade0712c9032e8ed5f61454e39782fc69035be8a4ab8ec4fca4dfa25acfd0
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 18114c5be1df384303377f6177ab413d0e7e8ceb53ae33373774bc45111e9a2e
      vllm/platforms/__init__.py: 1cb18cae8c7ad58f9f8c052d5fad11ab0bec68f2fac01b6912235e9615635de5
      vllm/platforms/interface.py: 637e120fcf2a45b02b81174b7ed4653364e9d16ff0063772f1fdfaf4f8dcd2b6
      vllm/sampling_params.py: 88fb3ac6ac3a456be62f5ac2afa7262cec5e00e82c6b425bdefa121cb525cd8a
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 4b9f3ecdcfb6ff6fee98746313e3d243e9de8749dea058d8d5411f41cad9a35e
      vllm/utils/torch_utils.py: 3518e60b59b657fda45bb8df09a05f2fcd78e94ae36a46d58953cd180351c00f
      vllm/v1/outputs.py: 40b3aec867bca3a419f7b5ed8a33bfebe431f1085a09ff9d45ca4c4640377b19
      vllm/v1/sample/logits_processor/builtin.py: dd563972a8dc6a068b43fe9048790db4d76f41e6e86b896b7f26692bf4455029
      vllm/v1/sample/logits_processor/interface.py: e150de82592133038999da5c8f0a9b3d2abfceecffa2ff19ea61bba89c41fdd9
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: af8996ac5e1ef60e1f981594ce1c1a23d67f2bac0a69ff4aea4d12303b910b78
      vllm/v1/sample/ops/penalties.py: e3600a716e76348d198194f4fd18c91cd45b4a3b4b47b4980a379e337f0bff03
      vllm/v1/sample/ops/topk_topp_sampler.py: 970afd0e8565ddfdcf50dc99892d893b20cb186214cc35e15aeb97d1dba90bd0
      vllm/v1/sample/ops/topk_topp_triton.py: d39388245d5d5f54dfdd11ef9285d45b5029054167cfddb6b86961d07d562712
      vllm/v1/sample/rejection_sampler.py: 9acaefa7ff3ff02649adf3a2edc4a7281d0089c23566fe5ff140c5f820d88ac4
      vllm/v1/sample/sampler.py: a67286eb78aac98185b6922ac33d8c754ca5ff9788d893965ba52f2b5a0e18d1
      vllm/v1/spec_decode/llm_base_proposer.py: 8df7969c47e177dd8940303680f65ac8a71f316af5108977316281887b91769b
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: df1bef2705fd55604d027820f3be1699425eb9bade3dcfb36df075ab1bdf9d33
  vllm-engine-0.32.0:
    adapter: vllm-engine
    package: vllm==0.32.0
    sha256:
      vllm-0.32.0.dist-info/RECORD: 7de1ca9fab186868f4794671b450d274a40739fd887f7e5a52bc5ca76aab0f85
