# Written by `draftaudit pin vllm==0.18.0`.
version: 1
verifiers:
  vllm-0.18.0:
    adapter: vllm
    package: vllm==0.18.0
    sha256:
      vllm-0.18.0.dist-info/RECORD: c732228222b6b401fa2b67994eb50a4da04de1f00ab0873b54ad91f471bd7219
      vllm/config/speculative.py: 1ac6e781b58d6838e0dabb93191261c38a3fabe96a5493191a89b62290af897d
      vllm/envs.py: 34adae037709253e5a123873dbb3336aa7aa45dd96bab2b98bd4a74f11b7c45f
      vllm/multimodal/inputs.py: cdc261522a9a88b5772803404602d12b6bb6504a4f8fa2cdd2a6fc21747e0f59
      vllm/multimodal/media/__init__.py: cecf1ccf8f9ae6e47a1f83c7fa3394f155579ae134149c87c7a1da72fdeea11c
      vllm/multimodal/media/base.py: b4c63716199afec62fe9115175c7e6ccf2a9076f7f04a6f50280b06ede8be5ec
      vllm/platforms/cuda.py: 9950edf08119b9c37505450812da0f559030ddc42604f50da65292a970f15747
      vllm/platforms/interface.py: 4bbd95d049cbe674466b0f17e684ba81eb02faf5a21c3aae8ae153225d3d3999
      vllm/sampling_params.py: b4cec6df516e594ef3d2024ceddd8773e885d520eba5efc15ec352d28f7558a0
      vllm/utils/import_utils.py: 2bf495f6dd99a380f8c1c6d4a99ee669403dab51006408089ec9020f48d55db6
      vllm/utils/math_utils.py: dc71c58f2d7a0fd88fa9b3ddff8c5d060350ae05cb67e3b74dc647a9910568be
      vllm/utils/platform_utils.py: 674b7c0f64cdec541f589a2f0b0271e907091819d001380c04a2abdc9c01efbc
      vllm/v1/outputs.py: 1aafe477be51c2129faa46ad58472d58df5ec0434ecfb708bfce23e1009d7df1
      vllm/v1/sample/ops/topk_topp_sampler.py: be6c3aa3ee35f4f03435a77653187028ceb0775c4100a1b23c905fea4505939f
      vllm/v1/sample/ops/topk_topp_triton.py: 8fbbc906ffea8827339978079d622d0ea8cf2c0e7819a7256248422b677e3a04
      vllm/v1/serial_utils.py: d8751cda4ad2004b712359990b72c42b151cb069f7e71444451802b9559ce2e6
      vllm/v1/worker/gpu/buffer_utils.py: bdfea8d7a38afad0ca7e50f89a32c67a51d11e094b323145197c661fb4f3ed5d
      vllm/v1/worker/gpu/input_batch.py: 5e50b7a5d008a4933fccb6a4e4b56025e7fb7271eb4ffe08a0ec27107206e85d
      vllm/v1/worker/gpu/sample/bad_words.py: e9959cae335293f0d9e62a2c4438eb0524630b7c3f540722b3aaf7499ac9e794
      vllm/v1/worker/gpu/sample/gumbel.py: cb7b1366a5973dec721b9763c04aa8d9c562cdbfe9564d453fbcafa64a87adf3
      vllm/v1/worker/gpu/sample/logit_bias.py: 05b92a0d1a4be291a262d707fa14482b9eb8a7b4154d7e503d187503c2ede046
      vllm/v1/worker/gpu/sample/logprob.py: 9a143140df1a2b39c777884e4ed05cc0d63c74879ab1092992c760829d695fef
      vllm/v1/worker/gpu/sample/min_p.py: 88470a328d2d73d67b50fda2fc9fad7f9f6d9833f2a39a93cdba4fa7d636223d
      vllm/v1/worker/gpu/sample/output.py: 30f2e0dc7ab40d26f570429368893bc24a5e6f2ebc0046321098fec974adeb0f
      vllm/v1/worker/gpu/sample/penalties.py: ec75015e63be08748b5692299fe3941be0fae1122a5bc5d445917f82b0a3a09b
      vllm/v1/worker/gpu/sample/sampler.py: 0ff12e9f419ad6da15b9b10c4f9fda6305c44e507ce3419ef019b9a6c6458492
      vllm/v1/worker/gpu/sample/states.py: 396fb79c7acf5c1dcab1afc7fd4300d9b2407befc874d1e88aec67c2d4d0e6a9
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 56ce3abc17c228855aa820a04be423fd748272021a2e819f7f9d8261b4de1b44
      vllm/v1/worker/gpu/states.py: 98e486fbb15ca38869075e8b9328681410ec793cf608164df64c1d86f7554aad
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.18.0:
    adapter: vllm-v1
    package: vllm==0.18.0
    sha256:
      vllm-0.18.0.dist-info/RECORD: c732228222b6b401fa2b67994eb50a4da04de1f00ab0873b54ad91f471bd7219
      vllm/_custom_ops.py: 45d66bf62d3385b15e6a004783f58dd46d4fe03f5d1cf4a1a55f389e15f7b2ea
      vllm/config/speculative.py: 1ac6e781b58d6838e0dabb93191261c38a3fabe96a5493191a89b62290af897d
      vllm/envs.py: 34adae037709253e5a123873dbb3336aa7aa45dd96bab2b98bd4a74f11b7c45f
      vllm/model_executor/layers/utils.py: 1d908a5cf4ff519fdd987b7a8798070f57510d9031f8f9c2e013149cdb060cad
      vllm/platforms/__init__.py: 1aa215b361b0e7384e3b64d8524ae86a03fb3e89da3ceabb6f4d1f0d14c5dfb6
      vllm/platforms/cuda.py: 9950edf08119b9c37505450812da0f559030ddc42604f50da65292a970f15747
      vllm/platforms/interface.py: 4bbd95d049cbe674466b0f17e684ba81eb02faf5a21c3aae8ae153225d3d3999
      vllm/utils/math_utils.py: dc71c58f2d7a0fd88fa9b3ddff8c5d060350ae05cb67e3b74dc647a9910568be
      vllm/utils/platform_utils.py: 674b7c0f64cdec541f589a2f0b0271e907091819d001380c04a2abdc9c01efbc
      vllm/utils/torch_utils.py: b8c0a763d52c0eabb7b34c14b648b6f5e43f67d806f2819755b0ea23f4250221
      vllm/v1/outputs.py: 1aafe477be51c2129faa46ad58472d58df5ec0434ecfb708bfce23e1009d7df1
      vllm/v1/sample/logits_processor/builtin.py: 37e06af8d93f373736c60af1ecb74f2c9a68bdd99f962326c9cd23e7f61f18f3
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 8cb78eb8426e58126181ccbd4c12f681f8c58f60da24b5a4fb33d70115046ec2
      vllm/v1/sample/ops/bad_words.py: 0e46055d9b69d46392d80f233475fd339a82fd734830b5c9a56cec60260a1cdf
      vllm/v1/sample/ops/logprobs.py: 92b76a3eefb36500a1b716ecb1dbc842d9b8f65e0472451396324d552c597e39
      vllm/v1/sample/ops/penalties.py: 38eae4301f28dec1446d88e70aaf1fbd36d3d0411d2fb667d94d44b9fe380a33
      vllm/v1/sample/ops/topk_topp_sampler.py: be6c3aa3ee35f4f03435a77653187028ceb0775c4100a1b23c905fea4505939f
      vllm/v1/sample/ops/topk_topp_triton.py: 8fbbc906ffea8827339978079d622d0ea8cf2c0e7819a7256248422b677e3a04
      vllm/v1/sample/rejection_sampler.py: d54ae03b5a5335ea133a5644bc9ea6331db68544b77bfd4f9970bbaaf7309313
      vllm/v1/sample/sampler.py: b93600890dabde54310a39b34cf2a96173fbb66211b9d4a74386c1ab9ee4ae5e
      vllm/v1/spec_decode/eagle.py: ab9592c2a5815ecbd160148e58dfb751bbd1773e30f8ef09071528f34cd70f3b
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
