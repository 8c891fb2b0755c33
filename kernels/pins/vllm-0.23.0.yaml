# Written by `draftaudit pin vllm==0.23.0`.
version: 1
verifiers:
  vllm-0.23.0:
    adapter: vllm
    package: vllm==0.23.0
    sha256:
      vllm-0.23.0.dist-info/RECORD: f07a04d4cb4b4fa690925c65c8504136d79e0af2be436a411cccd46c8ac4b831
      vllm/config/speculative.py: e985d7c75401dc4a58d026a618680fb757450aeac937214f293fabf793751f7b
      vllm/envs.py: b776fb6b1bae4a4f1d6c53792e65e15bd6cde7e70d5c17ef08dfeec54cd59603
      vllm/multimodal/inputs.py: a8d2864466d7970e58f23c6e464dfddfe73945d2ddff4b83b607b8d6d172b487
      vllm/multimodal/media/__init__.py: cecf1ccf8f9ae6e47a1f83c7fa3394f155579ae134149c87c7a1da72fdeea11c
      vllm/multimodal/media/base.py: b4c63716199afec62fe9115175c7e6ccf2a9076f7f04a6f50280b06ede8be5ec
      vllm/platforms/cuda.py: 0b20548768277d6f7bbdf31a324c823388fcb9f504f109cd6859415924b4b9b2
      vllm/platforms/interface.py: 5b041a43ccb92afb87fc1daf97183ef7f89f666b4c126eb1df66d0dbf17da947
      vllm/sampling_params.py: 2e2d240bb8f3192e9a1551f3b2bef6e98ef0de5782422f182449d847767eb747
      vllm/utils/import_utils.py: 1b7d463e7c1a13773466b0b1b8e8ea115dd1ed51fda651f27c854ce32cf5a989
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/platform_utils.py: 0f30bb1bfc6cfc7cb8658d605b133a0a3c9c16af2ab6d0bc0f023ae46fad0b82
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/ops/topk_topp_sampler.py: d0edfc9a1322afadf04a7819fc360d3f8a66cfb44f77d7f190e9d257d24c416f
      vllm/v1/sample/ops/topk_topp_triton.py: aec9fc7f890ff0de856bc0e9f421b929ea3bed355427cdf29504de4352566b36
      vllm/v1/serial_utils.py: a87f4cc50114eef931834270242b94c2ed2fc7fb78e9bdb7636428d0a99bf998
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
      vllm/v1/worker/gpu/buffer_utils.py: 027672f1c60d22b0a5a17799bcfb1fa80e43228c1bc053f3d996880ec7f5926c
      vllm/v1/worker/gpu/input_batch.py: 9d76bc11e7d4a723c0e2be79ae3c90f1000c1d88e85afaf567b430c3a15b2f12
      vllm/v1/worker/gpu/sample/bad_words.py: e9959cae335293f0d9e62a2c4438eb0524630b7c3f540722b3aaf7499ac9e794
      vllm/v1/worker/gpu/sample/gumbel.py: 056ec11b60053f9467a70d328fa623387ade5528e03067e430a0493eb6bac6f7
      vllm/v1/worker/gpu/sample/logit_bias.py: 05b92a0d1a4be291a262d707fa14482b9eb8a7b4154d7e503d187503c2ede046
      vllm/v1/worker/gpu/sample/logprob.py: 1e2e54e3327fa4379eecbb407e4c734e52b5eab4f4f83d71f4833d596db8fc5f
      vllm/v1/worker/gpu/sample/min_p.py: 88470a328d2d73d67b50fda2fc9fad7f9f6d9833f2a39a93cdba4fa7d636223d
      vllm/v1/worker/gpu/sample/output.py: 30f2e0dc7ab40d26f570429368893bc24a5e6f2ebc0046321098fec974adeb0f
      vllm/v1/worker/gpu/sample/penalties.py: 55bb278813d9a70aa0d420e5fc580dd1dcb301e052faf0146bf76517329dcc8e
      vllm/v1/worker/gpu/sample/sampler.py: 075bef567bdaed9adad6ac4bb2045feef1277767e61dc741d0c56395b189f8cc
      vllm/v1/worker/gpu/sample/states.py: ee256566fa5b0cc2cef5613489554d30bed4cc0cc565315dc2db061f9b04c362
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: bcbac11971f26854223f9e33186d954e553505f963bbaed240a113127be2497e
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: d16fb95772a619c98fbbcec01da429f70ae72cdcc536dc229750d5a303d05f95
      vllm/v1/worker/gpu/states.py: e47f0647c6447ee9be2a5560101a2d77310f4e537b310266939d15db977c38ea
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.23.0:
    adapter: vllm-v1
    package: vllm==0.23.0
    sha256:
      vllm-0.23.0.dist-info/RECORD: f07a04d4cb4b4fa690925c65c8504136d79e0af2be436a411cccd46c8ac4b831
      vllm/_custom_ops.py: d52fd5d6d7e97594384f4db5f4b1cd5fe3addfc7785e074a8a789de95849d8d9
      vllm/config/speculative.py: e985d7c75401dc4a58d026a618680fb757450aeac937214f293fabf793751f7b
      vllm/envs.py: b776fb6b1bae4a4f1d6c53792e65e15bd6cde7e70d5c17ef08dfeec54cd59603
      vllm/model_executor/layers/utils.py: 9d75b64fe006f86d94be1b70d9e538d173cef52131db58647e2be8f67f991292
      vllm/platforms/__init__.py: 30a8d2b10300453b4e55d39458a0d1d40264439d268f0edb9460456a5d28510e
      vllm/platforms/cuda.py: 0b20548768277d6f7bbdf31a324c823388fcb9f504f109cd6859415924b4b9b2
      vllm/platforms/interface.py: 5b041a43ccb92afb87fc1daf97183ef7f89f666b4c126eb1df66d0dbf17da947
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/platform_utils.py: 0f30bb1bfc6cfc7cb8658d605b133a0a3c9c16af2ab6d0bc0f023ae46fad0b82
      vllm/utils/torch_utils.py: 004dc095d77dcd5026b16ba827724162a252db0f260cd025ba2df6fddb1f04ea
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/logits_processor/builtin.py: 37e06af8d93f373736c60af1ecb74f2c9a68bdd99f962326c9cd23e7f61f18f3
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 38eae4301f28dec1446d88e70aaf1fbd36d3d0411d2fb667d94d44b9fe380a33
      vllm/v1/sample/ops/topk_topp_sampler.py: d0edfc9a1322afadf04a7819fc360d3f8a66cfb44f77d7f190e9d257d24c416f
      vllm/v1/sample/ops/topk_topp_triton.py: aec9fc7f890ff0de856bc0e9f421b929ea3bed355427cdf29504de4352566b36
      vllm/v1/sample/rejection_sampler.py: 08fc220f15c78d7a8250c8b13471a92042307201d80537759159e69b442d4520
      vllm/v1/sample/sampler.py: 9ca3253163a1698764c599386c68e71962d2654427d0c50bc5c519384347b465
      vllm/v1/spec_decode/llm_base_proposer.py: 34921aef0e9008de808c2fb86ea5f8dd52ea3cf0bff2714b31b2a95038c4227c
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
