# Written by `draftaudit pin vllm==0.26.0`.
version: 1
verifiers:
  vllm-0.26.0:
    adapter: vllm
    package: vllm==0.26.0
    sha256:
      vllm/config/speculative.py: b0ccd70e399723d3720ed1178242f5becf0fe1bf6e4756972691114435db5bcf
      vllm/envs.py: e078b0acb8e658faa6a8144d13a9036e2a82af40b348f419489a2607247cd936
      vllm/sampling_params.py: d2f9789ba2b93819c4918159cfd29818eab3ba4f9098241e2febadcc690aa767
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/ops/topk_topp_sampler.py: ad9406a08a9bfcc84f182dab4522920f73605d4999191ee8f0dbb1479d946506
      vllm/v1/sample/ops/topk_topp_triton.py: 3620a96ccb26cfd8463fda3f7b3dfe7eaa9f52d4a2d9d4a1f1f6b490212d0a9e
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
      vllm/v1/worker/gpu/input_batch.py: a0f7946145e977453318c95cf559e6180a82ce204bcbd880c92144754e61a3e9
      vllm/v1/worker/gpu/sample/bad_words.py: 1453f58f649d1cd8b57a788b0e5a6e9ffc9c8068e55175a9155d4aa6c573fc57
      vllm/v1/worker/gpu/sample/gumbel.py: f4721ad9e90850c66a0ee0e60580052f02e55f80cbfbfad29c0e6bfb6fd3edc8
      vllm/v1/worker/gpu/sample/logit_bias.py: f56cd07ea825e99398bab9604fac8f43c69529bec0dd76bd275cca066c62b8c1
      vllm/v1/worker/gpu/sample/logprob.py: 78de8c1e2f338e0c83663217ac50950557aa77c6b52b5b76bd53876c51b89566
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 268c55936af2c9f9cc010904a89ab8a2d28fccf5846dd37f0c6d65110e2e0cb8
      vllm/v1/worker/gpu/sample/penalties.py: 46c29434caf5f415129ef4a9bb2b8d4f62d2765596e3e07f73ad2b198c7def1b
      vllm/v1/worker/gpu/sample/sampler.py: 83a2cfbd94c1016cf8bb05d681370f840646de8be3b51f613f090df799a1b5a5
      vllm/v1/worker/gpu/sample/states.py: 4e3671f93695ba5a48fad7d2d13beb231ac8741034904ed5a15d9f7b9b86662e
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 63d52ec3a453be6733f8efe699b03260d0ee43633c4da52031ec0110383a0825
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: bfaec14e220cf669ddfd2b3ef6d2c556dc8fae60ef71e65a2e7ae068fb386a2a
      vllm/v1/worker/gpu/spec_decode/speculator.py: 80bd89eedfbc1d6f632825d9ec90d6a6cd31b3fb6e6ebb4481f18f724aa102f4
      vllm/v1/worker/gpu/states.py: 28ace90e2822f11133ae1e03d988b68e7ab811b53bca40c96a7b44067d27a726
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.26.0:
    adapter: vllm-v1
    package: vllm==0.26.0
    sha256:
      vllm/_custom_ops.py: 16c78d17be2779361043e7a3a121bbc2d6d72cb631f5c267961bbd5971ca5336
      vllm/config/speculative.py: b0ccd70e399723d3720ed1178242f5becf0fe1bf6e4756972691114435db5bcf
      vllm/envs.py: e078b0acb8e658faa6a8144d13a9036e2a82af40b348f419489a2607247cd936
      vllm/model_executor/layers/utils.py: 8d732d33cbc9ebcf18eba9ec3ef3ecedd46d0fc1405beff97d2854fadb7532fd
      vllm/platforms/__init__.py: a2bd800acc39b3215ccb78808d43317b351f137072b03e7f0f0ab3d069d91521
      vllm/platforms/interface.py: 17da3c75da634a03c1db9aa066dff90817180dbb31fe8f83f319d2a5d34ca0bd
      vllm/sampling_params.py: d2f9789ba2b93819c4918159cfd29818eab3ba4f9098241e2febadcc690aa767
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 4b439b2ba954e5b4d9d4f86f9a26135ab995ba7d71f74a4d9f1763168921b406
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/logits_processor/builtin.py: d8967b2358debb3ba34e0c5fc49b43c3a880e3d408d83f517575485701ad5cc9
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 4debfcf247b3887478d2b9ec98f108756bbed2805462777ef6b56f3bdf4ce682
      vllm/v1/sample/ops/topk_topp_sampler.py: ad9406a08a9bfcc84f182dab4522920f73605d4999191ee8f0dbb1479d946506
      vllm/v1/sample/ops/topk_topp_triton.py: 3620a96ccb26cfd8463fda3f7b3dfe7eaa9f52d4a2d9d4a1f1f6b490212d0a9e
      vllm/v1/sample/rejection_sampler.py: 840ec8995f909eae7525f1bfcda5b6f23dbe77ce3ccb964bec14c97932ba2e76
      vllm/v1/sample/sampler.py: 315af950ef4c35fced53dc3a5df49a80af20b47e417e8f12bf315f535769bab2
      vllm/v1/spec_decode/llm_base_proposer.py: 5dde99fc7f1ede581f7c1624e5c4c01746a8ca6b1847ad9adcea4d5602118674
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
