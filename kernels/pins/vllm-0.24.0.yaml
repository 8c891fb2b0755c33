# Written by `draftaudit pin vllm==0.24.0`.
version: 1
verifiers:
  vllm-0.24.0:
    adapter: vllm
    package: vllm==0.24.0
    sha256:
      vllm/config/speculative.py: e3f0245050117f88cd5e743ba9f4f6d6fafa6474d1fbac11c9f7ef24b44caa06
      vllm/envs.py: 1e76ec0ef393d38cd98310e8f6bcf2665741c6c48aa9ec1848c2e08427fc593c
      vllm/sampling_params.py: 1ecf8ba062e4044f6e66f65a10ba5564840db30ac70a20490b766f41fee64c00
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/ops/topk_topp_sampler.py: 35b9a1ffeb1e50b73b0ddd1ffc0f968910ee21cf9cc5455dd879fde547b6ddc1
      vllm/v1/sample/ops/topk_topp_triton.py: 64c66699cd398c2eafe9eb91f0e189162f83a6f83a209651048e163d7d6fcee8
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
      vllm/v1/worker/gpu/input_batch.py: fcc7f2b3e374d8d7f6415b844e83cc1ca87c4962d9a7ec7ef0f24482aaa70661
      vllm/v1/worker/gpu/sample/bad_words.py: e9959cae335293f0d9e62a2c4438eb0524630b7c3f540722b3aaf7499ac9e794
      vllm/v1/worker/gpu/sample/gumbel.py: 12d439c9ce71d2b6720accc2666531fb5df7f6466085284814ae40b18db684d2
      vllm/v1/worker/gpu/sample/logit_bias.py: d9a9fa4c3d6ecbbf87c09f97ba92d651601bf39cf4dc1eedd325006b4e4b404b
      vllm/v1/worker/gpu/sample/logprob.py: 1e2e54e3327fa4379eecbb407e4c734e52b5eab4f4f83d71f4833d596db8fc5f
      vllm/v1/worker/gpu/sample/min_p.py: 88470a328d2d73d67b50fda2fc9fad7f9f6d9833f2a39a93cdba4fa7d636223d
      vllm/v1/worker/gpu/sample/output.py: 268c55936af2c9f9cc010904a89ab8a2d28fccf5846dd37f0c6d65110e2e0cb8
      vllm/v1/worker/gpu/sample/penalties.py: 55bb278813d9a70aa0d420e5fc580dd1dcb301e052faf0146bf76517329dcc8e
      vllm/v1/worker/gpu/sample/sampler.py: 0069a984d7ae31cb8e621aef2368a57cb24e0b4d46332cf2b5f5888e1f3e3db1
      vllm/v1/worker/gpu/sample/states.py: 4e3671f93695ba5a48fad7d2d13beb231ac8741034904ed5a15d9f7b9b86662e
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 369d574576fd1eba63d22c1d5415cfcc61ebb295cdb55f3026f5499ef6ffb941
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: d16fb95772a619c98fbbcec01da429f70ae72cdcc536dc229750d5a303d05f95
      vllm/v1/worker/gpu/spec_decode/speculator.py: 4cb8b115deb538d9d8ba9a1c5ac3165759eca08a2caac7ea37be836dc133f64b
      vllm/v1/worker/gpu/states.py: e47f0647c6447ee9be2a5560101a2d77310f4e537b310266939d15db977c38ea
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.24.0:
    adapter: vllm-v1
    package: vllm==0.24.0
    sha256:
      vllm/_custom_ops.py: cbc7fec3a616e318870a2f117ed73cc17b779ef00460320df11e8a5a4dd8a5c8
      vllm/config/speculative.py: e3f0245050117f88cd5e743ba9f4f6d6fafa6474d1fbac11c9f7ef24b44caa06
      vllm/envs.py: 1e76ec0ef393d38cd98310e8f6bcf2665741c6c48aa9ec1848c2e08427fc593c
      vllm/model_executor/layers/utils.py: 061adffc6af55ef3b001557c0fad738e474c5e4134fa3dc35cb967bdbc90a121
      vllm/platforms/__init__.py: a2bd800acc39b3215ccb78808d43317b351f137072b03e7f0f0ab3d069d91521
      vllm/platforms/interface.py: 5e77b9b23144fb59e11ea9f9e6c7c3b9f257ffd66618120353d323b722992041
      vllm/sampling_params.py: 1ecf8ba062e4044f6e66f65a10ba5564840db30ac70a20490b766f41fee64c00
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 59a33afbe2f5e42248db0d263688131cfee26e39f9c371d1f72b61c4db4d7803
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/logits_processor/builtin.py: d8967b2358debb3ba34e0c5fc49b43c3a880e3d408d83f517575485701ad5cc9
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 4debfcf247b3887478d2b9ec98f108756bbed2805462777ef6b56f3bdf4ce682
      vllm/v1/sample/ops/topk_topp_sampler.py: 35b9a1ffeb1e50b73b0ddd1ffc0f968910ee21cf9cc5455dd879fde547b6ddc1
      vllm/v1/sample/ops/topk_topp_triton.py: 64c66699cd398c2eafe9eb91f0e189162f83a6f83a209651048e163d7d6fcee8
      vllm/v1/sample/rejection_sampler.py: 953bb182ac2e0ef8a2c07b9ac3e157e3542f3159b3ae6f3f3f5378acfe851a86
      vllm/v1/sample/sampler.py: 1a2f18ddc91c89f3744ab5a93624be056bf20b7a8b2e6e13d0236182718a2253
      vllm/v1/spec_decode/llm_base_proposer.py: 9598b59bbb38ade0341685e8bfc2ff4d64d9f42c2cd0f3d1adec6eaefade6bb6
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
