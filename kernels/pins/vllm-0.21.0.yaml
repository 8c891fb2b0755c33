# Written by `draftaudit pin vllm==0.21.0`.
version: 1
verifiers:
  vllm-0.21.0:
    adapter: vllm
    package: vllm==0.21.0
    sha256:
      vllm/config/compilation.py: be54c25c5fc2658b3f7c7464d81ff325b6b22d50578139fb44f2b7e4cc767368
      vllm/config/speculative.py: 1cefe55207036b75cc5c1e0e07549fe6b7bb1240e414b2f7ddb91bf8933bd776
      vllm/envs.py: 6083fd9c166fa347ab96ed98613f72f8502e35dfe3721becf4e4ddb5431005f5
      vllm/sampling_params.py: a9a4cb497247d36f7a01b6f61ed59a06f7b641511e95f96fbe7aa8916119b295
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: e4a25e559d604518e786239d221928154efb9fe018d5ea2adbe1b35ce21dfd25
      vllm/v1/sample/ops/topk_topp_sampler.py: 226c62771c3639f48eb7026adb5dc9636cd2a3c8f3d70743106a07ad499f7321
      vllm/v1/sample/ops/topk_topp_triton.py: 5e62a9783529524670851263e4c2f31dba4d5c5496189c9563edc6959d497e0a
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
      vllm/v1/worker/gpu/input_batch.py: 8dcb82eb61246ed50c1f129853245e3c5b7b0d2c893bf88d22549bf7fad6914f
      vllm/v1/worker/gpu/sample/bad_words.py: e9959cae335293f0d9e62a2c4438eb0524630b7c3f540722b3aaf7499ac9e794
      vllm/v1/worker/gpu/sample/gumbel.py: b96066c1482edd6b890a7ac17eb77188480d6b081b0054cefae25e54cee15e37
      vllm/v1/worker/gpu/sample/logit_bias.py: 05b92a0d1a4be291a262d707fa14482b9eb8a7b4154d7e503d187503c2ede046
      vllm/v1/worker/gpu/sample/logprob.py: a37bf8b648fc3b20e953d4225a1db4e99771eb7bdfb791236cf98c8efec28c38
      vllm/v1/worker/gpu/sample/min_p.py: 88470a328d2d73d67b50fda2fc9fad7f9f6d9833f2a39a93cdba4fa7d636223d
      vllm/v1/worker/gpu/sample/output.py: 30f2e0dc7ab40d26f570429368893bc24a5e6f2ebc0046321098fec974adeb0f
      vllm/v1/worker/gpu/sample/penalties.py: 91777cadc894ac704aacffb3d68ace279970f0267165c42fbf090f227fd2afc5
      vllm/v1/worker/gpu/sample/sampler.py: 6fdff2525aaa29c580b7d73cae20a1170b3d55353e9219391ab72e9e8b0513f8
      vllm/v1/worker/gpu/sample/states.py: 396fb79c7acf5c1dcab1afc7fd4300d9b2407befc874d1e88aec67c2d4d0e6a9
      vllm/v1/worker/gpu/spec_decode/eagle/speculator.py: 6f3060a793b29582e437f3a5c4f4c5e558fb18b1e3caf86f165588e865ad10da
      vllm/v1/worker/gpu/spec_decode/probabilistic_rejection_sampler_utils.py: 13842fcef1ee0cbb5102f7f3156ad53427b48698317b4ec804b162202665afc1
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 1923f1bf43a5ee080fc829b9e42f4db931873990e0b7c5c5c5be5271715293eb
      vllm/v1/worker/gpu/spec_decode/synthetic_rejection_sampler_utils.py: a54bd497ba601189e865e9018f11d8e93d1c81a053b7b60bd1ea81fc4f249e04
      vllm/v1/worker/gpu/states.py: f9375a2856a123a51500869704bf0c924153e5aff8ea943b93d4da6490773e25
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.21.0:
    adapter: vllm-v1
    package: vllm==0.21.0
    sha256:
      vllm/_custom_ops.py: aedc21d1e39ae0ca482278175350f9c8fa9560bbcc411826bd184510cd687369
      vllm/config/speculative.py: 1cefe55207036b75cc5c1e0e07549fe6b7bb1240e414b2f7ddb91bf8933bd776
      vllm/envs.py: 6083fd9c166fa347ab96ed98613f72f8502e35dfe3721becf4e4ddb5431005f5
      vllm/model_executor/layers/utils.py: a343bffa174427a19fdf952f9bdef067269c97ef4505e1280e6cbef64896df97
      vllm/platforms/__init__.py: 30a8d2b10300453b4e55d39458a0d1d40264439d268f0edb9460456a5d28510e
      vllm/platforms/interface.py: d92fc8d1fe4893d7765f1f4978828cd3cca0063d21d951d210396775b3225a2b
      vllm/sampling_params.py: a9a4cb497247d36f7a01b6f61ed59a06f7b641511e95f96fbe7aa8916119b295
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 004dc095d77dcd5026b16ba827724162a252db0f260cd025ba2df6fddb1f04ea
      vllm/v1/outputs.py: e4a25e559d604518e786239d221928154efb9fe018d5ea2adbe1b35ce21dfd25
      vllm/v1/sample/logits_processor/builtin.py: 37e06af8d93f373736c60af1ecb74f2c9a68bdd99f962326c9cd23e7f61f18f3
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0e46055d9b69d46392d80f233475fd339a82fd734830b5c9a56cec60260a1cdf
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 38eae4301f28dec1446d88e70aaf1fbd36d3d0411d2fb667d94d44b9fe380a33
      vllm/v1/sample/ops/topk_topp_sampler.py: 226c62771c3639f48eb7026adb5dc9636cd2a3c8f3d70743106a07ad499f7321
      vllm/v1/sample/ops/topk_topp_triton.py: 5e62a9783529524670851263e4c2f31dba4d5c5496189c9563edc6959d497e0a
      vllm/v1/sample/rejection_sampler.py: 0e2be02449692e8f4aea22c4637727e8d1fc296fb413e5407b1aa79419bf7b41
      vllm/v1/sample/sampler.py: 99d299df4e6513846a302179bfaf3d213dea69560b0e6c7b73d05ab01ac5ce14
      vllm/v1/spec_decode/llm_base_proposer.py: a6f3c8150e7a494666468af7b7a044b656e473a7bb8f2716f0ec8974f2441c66
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
      vllm/v1/worker/gpu/sample/logprob.py: a37bf8b648fc3b20e953d4225a1db4e99771eb7bdfb791236cf98c8efec28c38
