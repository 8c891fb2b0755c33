# Written by `draftaudit pin vllm==0.27.0`.
version: 1
verifiers:
  vllm-0.27.0:
    adapter: vllm
    package: vllm==0.27.0
    sha256:
      vllm/config/model.py: d14c60ce1b2a7d9c47983ef0df0c10c4f8083ced5bc45935e8ababfe59f22736
      vllm/config/speculative.py: 83cbb26932b9ec0633753b58e8fe666f55c779580b32fba750cf569cde67c40c
      vllm/envs.py: 567c99293678739cdd133897e3c7edfeba3a7fc5c635c43b29aea6bb89251244
      vllm/sampling_params.py: cc040f9b21e373be3fa5f47c0f3a50e77229dede20cae6a8019f2b7f5ce365cf
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: 9860c23e2afab49933735ea14073e4f81a1732e4f8256b197cee5b19020345ac
      vllm/v1/sample/ops/topk_topp_sampler.py: bc8c1d91ad624368d2bd87a53c0361e550d28b060bcd460462d2f86565c26426
      vllm/v1/sample/ops/topk_topp_triton.py: 58f7bc2ab7ae0c18f79c41672134b574b7aa8c654ecccaa46655a6962375c68e
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
      vllm/v1/worker/gpu/input_batch.py: ee342759ffed07a72ae38df164f335fda14cedffe64833ceaa584115830f51a9
      vllm/v1/worker/gpu/sample/bad_words.py: 1453f58f649d1cd8b57a788b0e5a6e9ffc9c8068e55175a9155d4aa6c573fc57
      vllm/v1/worker/gpu/sample/gumbel.py: f4721ad9e90850c66a0ee0e60580052f02e55f80cbfbfad29c0e6bfb6fd3edc8
      vllm/v1/worker/gpu/sample/logit_bias.py: eccc9e48801c9a7e81fd4c2b457bb8d89e2a3180b9632f91a6233a62f6ffb298
      vllm/v1/worker/gpu/sample/logprob.py: 78de8c1e2f338e0c83663217ac50950557aa77c6b52b5b76bd53876c51b89566
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 268c55936af2c9f9cc010904a89ab8a2d28fccf5846dd37f0c6d65110e2e0cb8
      vllm/v1/worker/gpu/sample/penalties.py: 46c29434caf5f415129ef4a9bb2b8d4f62d2765596e3e07f73ad2b198c7def1b
      vllm/v1/worker/gpu/sample/sampler.py: 3ec1cf617d6607ed2fe45a099170befbec0938c3ff37466f4515d3cb27c475ea
      vllm/v1/worker/gpu/sample/states.py: 4e3671f93695ba5a48fad7d2d13beb231ac8741034904ed5a15d9f7b9b86662e
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: e89e00b8688f47ef4c90db3402a27dbe80ff71554d8764766d52e3a50d9d8799
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: 87696f036629356da3d0603522fee7eb672e291bdacd1a80807073e4319e9a98
      vllm/v1/worker/gpu/spec_decode/speculator.py: 5fd9d00bb2fc55f0402627b0167a1eff1065d35f0b5b6968cdbdb0f579ebb9b0
      vllm/v1/worker/gpu/states.py: 99418f5df43ca612ded72609fee011620b065b2cab2f249ccb387096bf4ae71a
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.27.0:
    adapter: vllm-v1
    package: vllm==0.27.0
    sha256:
      vllm/_custom_ops.py: 9fb29a33a63cd625b42a0bf000d821bb371d5eefa24a2376525fc371155afd02
      vllm/config/model.py: d14c60ce1b2a7d9c47983ef0df0c10c4f8083ced5bc45935e8ababfe59f22736
      vllm/config/speculative.py: 83cbb26932b9ec0633753b58e8fe666f55c779580b32fba750cf569cde67c40c
      vllm/envs.py: 567c99293678739cdd133897e3c7edfeba3a7fc5c635c43b29aea6bb89251244
      vllm/model_executor/layers/utils.py: bfa40554869257625cba079bc6f57b4a989df614af1a5c3d2045e124c2643fa9
      vllm/platforms/__init__.py: a2bd800acc39b3215ccb78808d43317b351f137072b03e7f0f0ab3d069d91521
      vllm/platforms/interface.py: 79be2a3d0d0cf92097fbd53a8432e2fc30a15277afcdf1313eceddf72bfe3375
      vllm/sampling_params.py: cc040f9b21e373be3fa5f47c0f3a50e77229dede20cae6a8019f2b7f5ce365cf
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 4b439b2ba954e5b4d9d4f86f9a26135ab995ba7d71f74a4d9f1763168921b406
      vllm/v1/outputs.py: 9860c23e2afab49933735ea14073e4f81a1732e4f8256b197cee5b19020345ac
      vllm/v1/sample/logits_processor/builtin.py: d8967b2358debb3ba34e0c5fc49b43c3a880e3d408d83f517575485701ad5cc9
      vllm/v1/sample/logits_processor/interface.py: 171dfc6ef9b5b53128e8eaecc4bdf1de413a706d64bf5be686048f583c66eee1
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 4debfcf247b3887478d2b9ec98f108756bbed2805462777ef6b56f3bdf4ce682
      vllm/v1/sample/ops/topk_topp_sampler.py: bc8c1d91ad624368d2bd87a53c0361e550d28b060bcd460462d2f86565c26426
      vllm/v1/sample/ops/topk_topp_triton.py: 58f7bc2ab7ae0c18f79c41672134b574b7aa8c654ecccaa46655a6962375c68e
      vllm/v1/sample/rejection_sampler.py: 4bb87d7984d967be9c7e5b6a6b489c02571ef2f2913211cb3f1eea74b2e1f32f
      vllm/v1/sample/sampler.py: 315af950ef4c35fced53dc3a5df49a80af20b47e417e8f12bf315f535769bab2
      vllm/v1/spec_decode/llm_base_proposer.py: aab141f140be6ee7e3a64ce9d866fc139db9d86477c295970f85b311ee00c3f0
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
