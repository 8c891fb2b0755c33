# Written by `draftaudit pin vllm==0.20.0`.
version: 1
verifiers:
  vllm-0.20.0:
    adapter: vllm
    package: vllm==0.20.0
    sha256:
      vllm/config/speculative.py: acda68dc772634d761646cd3e0c828678cecd1b39915cb2cb307a4e4fb8fae82
      vllm/envs.py: 507dbb7dcbc518149a1dac0293cc97278a62149ed3756a95b58c5edcaa63f74e
      vllm/sampling_params.py: 3d88aed01aa706ce6a1d0cec5aeaaf15d8606aae3c2734e652ae345455ea23aa
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: cee3afb8dd32f18afd1b75fec48c382f9d192f09c0320668af287f6e068dc0cc
      vllm/v1/sample/ops/topk_topp_sampler.py: be6c3aa3ee35f4f03435a77653187028ceb0775c4100a1b23c905fea4505939f
      vllm/v1/sample/ops/topk_topp_triton.py: 5e62a9783529524670851263e4c2f31dba4d5c5496189c9563edc6959d497e0a
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
      vllm/v1/worker/gpu/input_batch.py: fa103d548c95d08044c58436e922616f37d71e83a8d27e85ca79b33868814af2
      vllm/v1/worker/gpu/sample/bad_words.py: e9959cae335293f0d9e62a2c4438eb0524630b7c3f540722b3aaf7499ac9e794
      vllm/v1/worker/gpu/sample/gumbel.py: 636dff5353b51bd8277888695be8b05930cf86cd98ca74bf37f74abe2540dc94
      vllm/v1/worker/gpu/sample/logit_bias.py: 05b92a0d1a4be291a262d707fa14482b9eb8a7b4154d7e503d187503c2ede046
      vllm/v1/worker/gpu/sample/logprob.py: 9a143140df1a2b39c777884e4ed05cc0d63c74879ab1092992c760829d695fef
      vllm/v1/worker/gpu/sample/min_p.py: 88470a328d2d73d67b50fda2fc9fad7f9f6d9833f2a39a93cdba4fa7d636223d
      vllm/v1/worker/gpu/sample/output.py: 30f2e0dc7ab40d26f570429368893bc24a5e6f2ebc0046321098fec974adeb0f
      vllm/v1/worker/gpu/sample/penalties.py: ec75015e63be08748b5692299fe3941be0fae1122a5bc5d445917f82b0a3a09b
      vllm/v1/worker/gpu/sample/sampler.py: 0ff12e9f419ad6da15b9b10c4f9fda6305c44e507ce3419ef019b9a6c6458492
      vllm/v1/worker/gpu/sample/states.py: 396fb79c7acf5c1dcab1afc7fd4300d9b2407befc874d1e88aec67c2d4d0e6a9
      vllm/v1/worker/gpu/spec_decode/probabilistic_rejection_sampler_utils.py: 59e4172644beb9a9855c70650d3df07b36ea6847ada98de2d1879fc3f8f93755
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: feb8810b3869c6f8a75fa254b88e0258267c1bf5a5cef1344bfd3f77cd6bfaf7
      vllm/v1/worker/gpu/spec_decode/synthetic_rejection_sampler_utils.py: a54bd497ba601189e865e9018f11d8e93d1c81a053b7b60bd1ea81fc4f249e04
      vllm/v1/worker/gpu/states.py: f9375a2856a123a51500869704bf0c924153e5aff8ea943b93d4da6490773e25
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.20.0:
    adapter: vllm-v1
    package: vllm==0.20.0
    sha256:
      vllm/_custom_ops.py: 2e559bbbffdde417ec6331e9535361ae26a0655a44a1eb2415e9b3bee967f22b
      vllm/config/speculative.py: acda68dc772634d761646cd3e0c828678cecd1b39915cb2cb307a4e4fb8fae82
      vllm/envs.py: 507dbb7dcbc518149a1dac0293cc97278a62149ed3756a95b58c5edcaa63f74e
      vllm/model_executor/layers/utils.py: 83fc6e46603c01d993cd023dc8d182930bbe151ce36f2dddccd75f8c2de00777
      vllm/platforms/__init__.py: 30a8d2b10300453b4e55d39458a0d1d40264439d268f0edb9460456a5d28510e
      vllm/platforms/interface.py: 13259734bbd9e7363d28d906e901f2ea73479097b175e341fb3fa74283a51269
      vllm/sampling_params.py: 3d88aed01aa706ce6a1d0cec5aeaaf15d8606aae3c2734e652ae345455ea23aa
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: ee7512b2537ea6bb0bde774516189dbd7025712d921bbf914685994a0a0d4f8d
      vllm/v1/outputs.py: cee3afb8dd32f18afd1b75fec48c382f9d192f09c0320668af287f6e068dc0cc
      vllm/v1/sample/logits_processor/builtin.py: d7872b504d198b710da2d1ac0fab2ccc5976a1831f09530d8dd901c93018e226
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: c825c9d01712bef251da958d279c50ae6c86037c512949ba168092b30ee0448a
      vllm/v1/sample/ops/bad_words.py: 0e46055d9b69d46392d80f233475fd339a82fd734830b5c9a56cec60260a1cdf
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 38eae4301f28dec1446d88e70aaf1fbd36d3d0411d2fb667d94d44b9fe380a33
      vllm/v1/sample/ops/topk_topp_sampler.py: be6c3aa3ee35f4f03435a77653187028ceb0775c4100a1b23c905fea4505939f
      vllm/v1/sample/ops/topk_topp_triton.py: 5e62a9783529524670851263e4c2f31dba4d5c5496189c9563edc6959d497e0a
      vllm/v1/sample/rejection_sampler.py: 8a03d8f8ed66e0cf97475e0098ec8e4a1ba2b3185bec16442e6f875349df11e1
      vllm/v1/sample/sampler.py: b8c03e99ea099f710440a1390e1495772a563477a5eafaf3f6d75af194024f76
      vllm/v1/spec_decode/llm_base_proposer.py: 764d68da14b93414f8530447f6624f6b67705d526fa002ba441e3f4179e5e8ab
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
      vllm/v1/worker/gpu/sample/logprob.py: 9a143140df1a2b39c777884e4ed05cc0d63c74879ab1092992c760829d695fef
