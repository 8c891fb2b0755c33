# Written by `draftaudit pin vllm==0.22.0`.
version: 1
verifiers:
  vllm-0.22.0:
    adapter: vllm
    package: vllm==0.22.0
    sha256:
      vllm/config/compilation.py: 72046911a01c6e6543ef8bacc4db592b995595b17cc0af7b5819eb70d6b6465c
      vllm/config/speculative.py: 536d9ed7ef910207259efdb8cf370fbfa3e6b81794c271d575fa6b9bb13d41fd
      vllm/envs.py: 620a7a75d056f9d405d8030886c97d843209e6996d1c3fe4cbadd2f9efd43e7e
      vllm/sampling_params.py: c5f9be229115230eccc33788d30fb2b399d71d7c1093962e9bf8f125fceb19a6
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: ecc062e79547301fc087446867389b1b799c40f83b7b57a31f945eda240eca3e
      vllm/v1/sample/ops/topk_topp_sampler.py: b697e745c326127fc551873910bc7be857b40559f5108c4eb2ff7789fa4998d6
      vllm/v1/sample/ops/topk_topp_triton.py: 54cb02f540cc1b2a481c5fd62cec4c5da59ce45ee9149c770e46a492379851f1
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
      vllm/v1/worker/gpu/input_batch.py: 8dcb82eb61246ed50c1f129853245e3c5b7b0d2c893bf88d22549bf7fad6914f
      vllm/v1/worker/gpu/sample/bad_words.py: e9959cae335293f0d9e62a2c4438eb0524630b7c3f540722b3aaf7499ac9e794
      vllm/v1/worker/gpu/sample/gumbel.py: 056ec11b60053f9467a70d328fa623387ade5528e03067e430a0493eb6bac6f7
      vllm/v1/worker/gpu/sample/logit_bias.py: 05b92a0d1a4be291a262d707fa14482b9eb8a7b4154d7e503d187503c2ede046
      vllm/v1/worker/gpu/sample/logprob.py: 1e2e54e3327fa4379eecbb407e4c734e52b5eab4f4f83d71f4833d596db8fc5f
      vllm/v1/worker/gpu/sample/min_p.py: 88470a328d2d73d67b50fda2fc9fad7f9f6d9833f2a39a93cdba4fa7d636223d
      vllm/v1/worker/gpu/sample/output.py: 30f2e0dc7ab40d26f570429368893bc24a5e6f2ebc0046321098fec974adeb0f
      vllm/v1/worker/gpu/sample/penalties.py: 55bb278813d9a70aa0d420e5fc580dd1dcb301e052faf0146bf76517329dcc8e
      vllm/v1/worker/gpu/sample/sampler.py: 8785fe0bb1996e0ec2000341201ad34308bfac403be843920594c71a2aab274b
      vllm/v1/worker/gpu/sample/states.py: 396fb79c7acf5c1dcab1afc7fd4300d9b2407befc874d1e88aec67c2d4d0e6a9
      vllm/v1/worker/gpu/spec_decode/eagle/speculator.py: a48e5242c0726a8afa5b901c4802d9369fc2073ff6807dfeecc71e6896afee58
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: bcbac11971f26854223f9e33186d954e553505f963bbaed240a113127be2497e
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: d16fb95772a619c98fbbcec01da429f70ae72cdcc536dc229750d5a303d05f95
      vllm/v1/worker/gpu/states.py: 7aac74f027fb208cce15b6bd2474a6efec16a5dd3f8fbf319e90432e2cee2a56
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.22.0:
    adapter: vllm-v1
    package: vllm==0.22.0
    sha256:
      vllm/_custom_ops.py: f73f227ea1e3be00b13f6a32108ea80c80ca5d5339e8939bfbb9f661bcf99ae2
      vllm/config/speculative.py: 536d9ed7ef910207259efdb8cf370fbfa3e6b81794c271d575fa6b9bb13d41fd
      vllm/envs.py: 620a7a75d056f9d405d8030886c97d843209e6996d1c3fe4cbadd2f9efd43e7e
      vllm/model_executor/layers/utils.py: 25bd689e3e9d281d79032aa91f9c2dcf050d15c233e4033a74a7609ee8396120
      vllm/platforms/__init__.py: 30a8d2b10300453b4e55d39458a0d1d40264439d268f0edb9460456a5d28510e
      vllm/platforms/interface.py: 104e7f08fd4fbcbdf9f19cc47767c6b20379c1bf2f082fbd52d6022d6d56070b
      vllm/sampling_params.py: c5f9be229115230eccc33788d30fb2b399d71d7c1093962e9bf8f125fceb19a6
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 004dc095d77dcd5026b16ba827724162a252db0f260cd025ba2df6fddb1f04ea
      vllm/v1/outputs.py: ecc062e79547301fc087446867389b1b799c40f83b7b57a31f945eda240eca3e
      vllm/v1/sample/logits_processor/builtin.py: 37e06af8d93f373736c60af1ecb74f2c9a68bdd99f962326c9cd23e7f61f18f3
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 38eae4301f28dec1446d88e70aaf1fbd36d3d0411d2fb667d94d44b9fe380a33
      vllm/v1/sample/ops/topk_topp_sampler.py: b697e745c326127fc551873910bc7be857b40559f5108c4eb2ff7789fa4998d6
      vllm/v1/sample/ops/topk_topp_triton.py: 54cb02f540cc1b2a481c5fd62cec4c5da59ce45ee9149c770e46a492379851f1
      vllm/v1/sample/rejection_sampler.py: 0e2be02449692e8f4aea22c4637727e8d1fc296fb413e5407b1aa79419bf7b41
      vllm/v1/sample/sampler.py: 8156d16b6eeda2aad0226b2a08e68c7052f00a0ecac5effced1d0f97ce354703
      vllm/v1/spec_decode/llm_base_proposer.py: 31c4ac72f9615aa4e2d1932ce57ca0d07da8728ac65034e4fe72bffa85c4a1ae
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: 129fbe9c32b6567d513463442a5c11ae3365bd38accbbd5547f3af5dbd48624d
