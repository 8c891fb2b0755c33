# Written by `draftaudit pin vllm==0.28.0`.
version: 1
verifiers:
  vllm-0.28.0:
    adapter: vllm
    package: vllm==0.28.0
    sha256:
      vllm/config/compilation.py: 6e57a553093753856baaf7987e37ff24a15b73c95730e397e74d22c539d440ec
      vllm/config/model.py: 17c687232886184f0390f38fc1c2c8ae078eaf24ebd1960a6b0c6a0669a35a98
      vllm/config/speculative.py: bb2955435856aa85633e7d799ce0ba241641952d65ac21ae10f097000ebd98f2
      vllm/envs.py: f596585ba92c05504b6815d24c7e75f6910f925aa5b6c5d57ce898dbed40c4d9
      vllm/sampling_params.py: 73e5bf250cb13803e4ce390407ae059b497898c8b81f9985d2b5c055d4db8f7d
      vllm/utils/gpu_sync_debug.py: 82baf75c2fbddd8e4d7093fadd6ee4b8fa7dd03b45596f461f474152f9842639
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: 1d255ca30fa2db85ce80033e0d38ce7faecbff794a42899bc84bd420d2a68f39
      vllm/v1/sample/ops/topk_topp_sampler.py: bc8c1d91ad624368d2bd87a53c0361e550d28b060bcd460462d2f86565c26426
      vllm/v1/sample/ops/topk_topp_triton.py: 255619f699898ddaaac959d9bef4494294c76d730abb8e90549afac83a9bcbe9
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
      vllm/v1/worker/gpu/input_batch.py: 3929c92e42ae90e4410bb4537dcbdcd171a662e44afc1189a9a3e19037a84410
      vllm/v1/worker/gpu/sample/bad_words.py: 8d3cbd5613398260314d94739d8ee0e1ac0c22abf2f960f541d3c0d4e39d360b
      vllm/v1/worker/gpu/sample/gumbel.py: 1f9ca94ccaa27ac6c7b15bfcd8342a9118e2e624f2b5fa7fd19e5eee8614a823
      vllm/v1/worker/gpu/sample/logit_bias.py: eccc9e48801c9a7e81fd4c2b457bb8d89e2a3180b9632f91a6233a62f6ffb298
      vllm/v1/worker/gpu/sample/logprob.py: 78de8c1e2f338e0c83663217ac50950557aa77c6b52b5b76bd53876c51b89566
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 1a1abac89cc6cc2278b6f984e4e20dbf82df81130112a875eeb9d72a694f8230
      vllm/v1/worker/gpu/sample/penalties.py: 46c29434caf5f415129ef4a9bb2b8d4f62d2765596e3e07f73ad2b198c7def1b
      vllm/v1/worker/gpu/sample/sampler.py: 5c06d57bf7df726146e385e678f8350bd2918fa29c7cfc233f12b81ba3e49f34
      vllm/v1/worker/gpu/sample/states.py: 4e3671f93695ba5a48fad7d2d13beb231ac8741034904ed5a15d9f7b9b86662e
      vllm/v1/worker/gpu/sample/thinking_budget.py: 020513e1d3406f367de6ad995a95055008fd0c28f2873647e8283c9870e22404
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: a72c6d0dbf37ed41b901c0a2178de51aca2c74e6dffdffb89ce223bae2f64598
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 308d4171f892f27231655289ceb03cd4566533c7d26b8f98bd62ef0a34f986f0
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: 659e82c2ce1249a6e614f7adf62e3824329a7b79e7a4caa55cfadf254068a98a
      vllm/v1/worker/gpu/spec_decode/speculator.py: ab5e9b276eaa34f70b62c05b53fc52d1ff7a89c92e9a81a7a79bb9e50a4b3559
      vllm/v1/worker/gpu/states.py: 99418f5df43ca612ded72609fee011620b065b2cab2f249ccb387096bf4ae71a
      vllm/v1/worker/gpu/structured_outputs.py: 8d00e766d8d38d87ef16cccd0661d71833e523e1dc8fee5aeab251536b57180c
  vllm-v1-0.28.0:
    adapter: vllm-v1
    package: vllm==0.28.0
    sha256:
      vllm/_custom_ops.py: 35ccad773473d0f8041090ad2a5ab01abb351bf6108b8580331041f9d0b7bdc8
      vllm/config/model.py: 17c687232886184f0390f38fc1c2c8ae078eaf24ebd1960a6b0c6a0669a35a98
      vllm/config/speculative.py: bb2955435856aa85633e7d799ce0ba241641952d65ac21ae10f097000ebd98f2
      vllm/envs.py: f596585ba92c05504b6815d24c7e75f6910f925aa5b6c5d57ce898dbed40c4d9
      vllm/model_executor/layers/utils.py: 2ef004bf7b04faecd471b701fb9a9911e729f135f5a459269e752e306f53a8a1
      vllm/platforms/__init__.py: b975b5b89cf0e5e5de499c474d371b9caa045e424a5607f7a6cbb84e839a308a
      vllm/platforms/interface.py: 31406ba149718fcafa3927c329a5a78bc2a48a34c8bf2cf151efcdffd4702ecf
      vllm/sampling_params.py: 73e5bf250cb13803e4ce390407ae059b497898c8b81f9985d2b5c055d4db8f7d
      vllm/utils/gpu_sync_debug.py: 82baf75c2fbddd8e4d7093fadd6ee4b8fa7dd03b45596f461f474152f9842639
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 996a632d3c41d9fa0f64e9b0407010105fa320813472c376ec8d4071c7200192
      vllm/v1/outputs.py: 1d255ca30fa2db85ce80033e0d38ce7faecbff794a42899bc84bd420d2a68f39
      vllm/v1/sample/logits_processor/builtin.py: d8967b2358debb3ba34e0c5fc49b43c3a880e3d408d83f517575485701ad5cc9
      vllm/v1/sample/logits_processor/interface.py: 171dfc6ef9b5b53128e8eaecc4bdf1de413a706d64bf5be686048f583c66eee1
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 4debfcf247b3887478d2b9ec98f108756bbed2805462777ef6b56f3bdf4ce682
      vllm/v1/sample/ops/topk_topp_sampler.py: bc8c1d91ad624368d2bd87a53c0361e550d28b060bcd460462d2f86565c26426
      vllm/v1/sample/ops/topk_topp_triton.py: 255619f699898ddaaac959d9bef4494294c76d730abb8e90549afac83a9bcbe9
      vllm/v1/sample/rejection_sampler.py: 4bb87d7984d967be9c7e5b6a6b489c02571ef2f2913211cb3f1eea74b2e1f32f
      vllm/v1/sample/sampler.py: f95805b2c6d06218c724826aa5f881a606e8d0a534a566aee7c85948520dd216
      vllm/v1/spec_decode/llm_base_proposer.py: 5f8ec3139413bac8a5694c2c8a535e29b665e5496f0abc70eea5628bf4b68164
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
