# Written by `draftaudit pin vllm==0.19.0`.
version: 1
verifiers:
  vllm-0.19.0:
    adapter: vllm
    package: vllm==0.19.0
    sha256:
      vllm-0.19.0.dist-info/RECORD: eb1bd45cd66c60a15560f23707f10c6e3d106b1541224cb3231a73e3b19186b3
      vllm/config/speculative.py: 31045ada67a3bdbae7023b3867c2484fa4e0edc74f7a8d487c1fd5ca6da5ecd3
      vllm/envs.py: 0878b5ca5379317b3f9f0fe65d9414c62f0a3a3400f79baeb07419507b933e5d
      vllm/multimodal/inputs.py: 15b604d14ea52814d21a3c4dfa0c7e5d9d9acc4ea9207cdbfa7a9330fc191ac0
      vllm/multimodal/media/__init__.py: cecf1ccf8f9ae6e47a1f83c7fa3394f155579ae134149c87c7a1da72fdeea11c
      vllm/multimodal/media/base.py: b4c63716199afec62fe9115175c7e6ccf2a9076f7f04a6f50280b06ede8be5ec
      vllm/platforms/cuda.py: b987bdd4d6156843d5a58e4731dd5496708b76e6dcb009f01abb4047d965e50c
      vllm/platforms/interface.py: fe5383904d94e116d2fcc47471ef56dc53efac079315368f708aae3f132a0151
      vllm/sampling_params.py: 8512e73c45a6d2f8015f2ca8d94c9fc9a05ca390d6206e2b387ad6550e9b014a
      vllm/utils/import_utils.py: 2bf495f6dd99a380f8c1c6d4a99ee669403dab51006408089ec9020f48d55db6
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/platform_utils.py: 674b7c0f64cdec541f589a2f0b0271e907091819d001380c04a2abdc9c01efbc
      vllm/v1/outputs.py: 1aafe477be51c2129faa46ad58472d58df5ec0434ecfb708bfce23e1009d7df1
      vllm/v1/sample/ops/topk_topp_sampler.py: be6c3aa3ee35f4f03435a77653187028ceb0775c4100a1b23c905fea4505939f
      vllm/v1/sample/ops/topk_topp_triton.py: 5e62a9783529524670851263e4c2f31dba4d5c5496189c9563edc6959d497e0a
      vllm/v1/serial_utils.py: a87f4cc50114eef931834270242b94c2ed2fc7fb78e9bdb7636428d0a99bf998
      vllm/v1/worker/gpu/buffer_utils.py: bdfea8d7a38afad0ca7e50f89a32c67a51d11e094b323145197c661fb4f3ed5d
      vllm/v1/worker/gpu/input_batch.py: 5e50b7a5d008a4933fccb6a4e4b56025e7fb7271eb4ffe08a0ec27107206e85d
      vllm/v1/worker/gpu/sample/bad_words.py: e9959cae335293f0d9e62a2c4438eb0524630b7c3f540722b3aaf7499ac9e794
      vllm/v1/worker/gpu/sample/gumbel.py: 73ab96e3ef3c747c789a9da880beba97c2f63d64ef462c6b7f4819834c0cc706
      vllm/v1/worker/gpu/sample/logit_bias.py: 05b92a0d1a4be291a262d707fa14482b9eb8a7b4154d7e503d187503c2ede046
      vllm/v1/worker/gpu/sample/logprob.py: 9a143140df1a2b39c777884e4ed05cc0d63c74879ab1092992c760829d695fef
      vllm/v1/worker/gpu/sample/min_p.py: 88470a328d2d73d67b50fda2fc9fad7f9f6d9833f2a39a93cdba4fa7d636223d
      vllm/v1/worker/gpu/sample/output.py: 30f2e0dc7ab40d26f570429368893bc24a5e6f2ebc0046321098fec974adeb0f
      vllm/v1/worker/gpu/sample/penalties.py: ec75015e63be08748b5692299fe3941be0fae1122a5bc5d445917f82b0a3a09b
      vllm/v1/worker/gpu/sample/sampler.py: 0ff12e9f419ad6da15b9b10c4f9fda6305c44e507ce3419ef019b9a6c6458492
      vllm/v1/worker/gpu/sample/states.py: 396fb79c7acf5c1dcab1afc7fd4300d9b2407befc874d1e88aec67c2d4d0e6a9
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 1e930c7ca62201f5e47529675d54d9ff6183c8cef9296b9f8b0293917c9727eb
      vllm/v1/worker/gpu/spec_decode/synthetic_rejection_sampler_utils.py: 50061f914cfc515a5f89eee92361182c9cb0d39590efa08de9194e88cab645ca
      vllm/v1/worker/gpu/states.py: 1e4f1d81605a993b575d2a7e687bfb370f51f4d94150dc0efa50094ee3bfa485
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.19.0:
    adapter: vllm-v1
    package: vllm==0.19.0
    sha256:
      vllm-0.19.0.dist-info/RECORD: eb1bd45cd66c60a15560f23707f10c6e3d106b1541224cb3231a73e3b19186b3
      vllm/_custom_ops.py: 8990c0c4de5dadbb2d1ff57f02d6a7f9133df29bb9070179ada3363461b40093
      vllm/config/speculative.py: 31045ada67a3bdbae7023b3867c2484fa4e0edc74f7a8d487c1fd5ca6da5ecd3
      vllm/envs.py: 0878b5ca5379317b3f9f0fe65d9414c62f0a3a3400f79baeb07419507b933e5d
      vllm/model_executor/layers/utils.py: 67bc1e3c6983387005ee5a4e7ec9e7993650dcca524bfc67eb90a6a01714973a
      vllm/platforms/__init__.py: 1aa215b361b0e7384e3b64d8524ae86a03fb3e89da3ceabb6f4d1f0d14c5dfb6
      vllm/platforms/cuda.py: b987bdd4d6156843d5a58e4731dd5496708b76e6dcb009f01abb4047d965e50c
      vllm/platforms/interface.py: fe5383904d94e116d2fcc47471ef56dc53efac079315368f708aae3f132a0151
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/platform_utils.py: 674b7c0f64cdec541f589a2f0b0271e907091819d001380c04a2abdc9c01efbc
      vllm/utils/torch_utils.py: a558f627fa6564c75b3bf1ffb7f2e978b1ad139f452ab6ab5ca26b8317bcb8e0
      vllm/v1/outputs.py: 1aafe477be51c2129faa46ad58472d58df5ec0434ecfb708bfce23e1009d7df1
      vllm/v1/sample/logits_processor/builtin.py: 769038f9f91a613f2157556e74413466218e1ca9a5e9e166487a3660809d6e28
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 8cb78eb8426e58126181ccbd4c12f681f8c58f60da24b5a4fb33d70115046ec2
      vllm/v1/sample/ops/bad_words.py: 0e46055d9b69d46392d80f233475fd339a82fd734830b5c9a56cec60260a1cdf
      vllm/v1/sample/ops/logprobs.py: 92b76a3eefb36500a1b716ecb1dbc842d9b8f65e0472451396324d552c597e39
      vllm/v1/sample/ops/penalties.py: 38eae4301f28dec1446d88e70aaf1fbd36d3d0411d2fb667d94d44b9fe380a33
      vllm/v1/sample/ops/topk_topp_sampler.py: be6c3aa3ee35f4f03435a77653187028ceb0775c4100a1b23c905fea4505939f
      vllm/v1/sample/ops/topk_topp_triton.py: 5e62a9783529524670851263e4c2f31dba4d5c5496189c9563edc6959d497e0a
      vllm/v1/sample/rejection_sampler.py: d54ae03b5a5335ea133a5644bc9ea6331db68544b77bfd4f9970bbaaf7309313
      vllm/v1/sample/sampler.py: b93600890dabde54310a39b34cf2a96173fbb66211b9d4a74386c1ab9ee4ae5e
      vllm/v1/spec_decode/eagle.py: 0e81b97de2426cef270e19e1a9ac53a31e028be9b39f9d2373cbf34a7bb61f5d
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
