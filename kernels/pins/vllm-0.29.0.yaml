# Written by `draftaudit pin vllm==0.29.0`.
version: 1
verifiers:
  vllm-0.29.0:
    adapter: vllm
    package: vllm==0.29.0
    sha256:
      vllm/config/compilation.py: 3a79ea08d48d44879ac8cbfee1c7d88f9bd72927d9bd12eee31743e8da8a4d7e
      vllm/config/model.py: de2309f4f710f04588ac0835e1cfd215e1310bcb136bf53142685c926256a27c
      vllm/config/speculative.py: cf8fcd342b6e863bac18415705a0ec2864c12b9def8e23ee84ea3ab4ede19847
      vllm/envs.py: 518e8952af66697d7310d53a85ff5227c2918f4d802c111a10d84168ffb9c940
      vllm/sampling_params.py: 2aba9ebd1c3921d601dcf94ac6a1f726e5172fe991e313cd5a69d3eaa02013fa
      vllm/utils/gpu_sync_debug.py: 82baf75c2fbddd8e4d7093fadd6ee4b8fa7dd03b45596f461f474152f9842639
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: 9e3be802fd0107ace7f77806357e3fcd58670c1f705c8395053c751b2ad35841
      vllm/v1/sample/ops/topk_topp_sampler.py: 60d816d829797436240bada454dd66d6ab583522656e5db5d6ed3342c109eefc
      vllm/v1/sample/ops/topk_topp_triton.py: 255619f699898ddaaac959d9bef4494294c76d730abb8e90549afac83a9bcbe9
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
      vllm/v1/worker/gpu/input_batch.py: 3929c92e42ae90e4410bb4537dcbdcd171a662e44afc1189a9a3e19037a84410
      vllm/v1/worker/gpu/sample/bad_words.py: 8d3cbd5613398260314d94739d8ee0e1ac0c22abf2f960f541d3c0d4e39d360b
      vllm/v1/worker/gpu/sample/gumbel.py: 3ec1df510bdad13e8b0a457b5b67c98affdf6e57369e56cb471246cc8f40dd34
      vllm/v1/worker/gpu/sample/logit_bias.py: 9e80a3fe6f3c7474723408cfff52183f4585fdeedd9c2312843ee98d0b12724c
      vllm/v1/worker/gpu/sample/logprob.py: f47479a818192acb6b297c79fa67a3b2f9820e3492a394d5adda777e9b7c832e
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 1a1abac89cc6cc2278b6f984e4e20dbf82df81130112a875eeb9d72a694f8230
      vllm/v1/worker/gpu/sample/penalties.py: 46c29434caf5f415129ef4a9bb2b8d4f62d2765596e3e07f73ad2b198c7def1b
      vllm/v1/worker/gpu/sample/sampler.py: 408b08c4ac66de271f476460490f360ef2a9b73528a346d132a22326e1674369
      vllm/v1/worker/gpu/sample/states.py: 4e3671f93695ba5a48fad7d2d13beb231ac8741034904ed5a15d9f7b9b86662e
      vllm/v1/worker/gpu/sample/thinking_budget.py: 020513e1d3406f367de6ad995a95055008fd0c28f2873647e8283c9870e22404
      vllm/v1/worker/gpu/sample/trace_replay.py: d2a7d3b3b55379efabe4740a4b7f14030126dc11be36f6ea974164ce42316a50
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: ed020e35bccf6281382f24132717e2f48575acc35d9f26acba2e930cb8f2e8a7
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: e20adc9b6c8a62a5be232bae15a1e361e898142966a68ea3ef244b39ffc5ce44
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: 20ca2e5ac34e9ef93dca388bed72a00d4ff67d569ec6ec2393b21a92d74a1fae
      vllm/v1/worker/gpu/spec_decode/speculator.py: 9587daa4a84743e051b4bca586767b1c4d6ee9c53850db98d5727591316bea7f
      vllm/v1/worker/gpu/states.py: 99418f5df43ca612ded72609fee011620b065b2cab2f249ccb387096bf4ae71a
      vllm/v1/worker/gpu/structured_outputs.py: 8d00e766d8d38d87ef16cccd0661d71833e523e1dc8fee5aeab251536b57180c
  vllm-v1-0.29.0:
    adapter: vllm-v1
    package: vllm==0.29.0
    sha256:
      vllm/_custom_ops.py: d384c2684db4b605031266acd6f8c0235df773ba89c91852d697aed02108baa1
      vllm/config/model.py: de2309f4f710f04588ac0835e1cfd215e1310bcb136bf53142685c926256a27c
      vllm/config/speculative.py: cf8fcd342b6e863bac18415705a0ec2864c12b9def8e23ee84ea3ab4ede19847
      vllm/envs.py: 518e8952af66697d7310d53a85ff5227c2918f4d802c111a10d84168ffb9c940
      vllm/model_executor/layers/utils.py: bc4f5701aad407bdd5a7f02872dfb1e14b75d247199619e218482555451502fe
      vllm/platforms/__init__.py: 12c5a4df6a59b078d12240c91eced342a7bc8fc216a5e20438f6f5acc7e5564b
      vllm/platforms/interface.py: 0a32e16fefe1e53ec721b06cfa8cbaba92310cf1c6a45a746d477fd45e041d10
      vllm/sampling_params.py: 2aba9ebd1c3921d601dcf94ac6a1f726e5172fe991e313cd5a69d3eaa02013fa
      vllm/utils/gpu_sync_debug.py: 82baf75c2fbddd8e4d7093fadd6ee4b8fa7dd03b45596f461f474152f9842639
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 9dee4ce0fdec07094fe06d7981dc4c3ab721f563830537b523afbdc3a7c778c4
      vllm/v1/outputs.py: 9e3be802fd0107ace7f77806357e3fcd58670c1f705c8395053c751b2ad35841
      vllm/v1/sample/logits_processor/builtin.py: 6105816ece77e5b1dbee0d07abc90ce039d650bac2ddb85c93280c48b00f2ebe
      vllm/v1/sample/logits_processor/interface.py: 171dfc6ef9b5b53128e8eaecc4bdf1de413a706d64bf5be686048f583c66eee1
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 4debfcf247b3887478d2b9ec98f108756bbed2805462777ef6b56f3bdf4ce682
      vllm/v1/sample/ops/topk_topp_sampler.py: 60d816d829797436240bada454dd66d6ab583522656e5db5d6ed3342c109eefc
      vllm/v1/sample/ops/topk_topp_triton.py: 255619f699898ddaaac959d9bef4494294c76d730abb8e90549afac83a9bcbe9
      vllm/v1/sample/rejection_sampler.py: 4bb87d7984d967be9c7e5b6a6b489c02571ef2f2913211cb3f1eea74b2e1f32f
      vllm/v1/sample/sampler.py: f95805b2c6d06218c724826aa5f881a606e8d0a534a566aee7c85948520dd216
      vllm/v1/spec_decode/llm_base_proposer.py: 7b404e8de2a0068510cbda29d3b36c16fb7515a5e5260ab26be9f381692d3c91
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
