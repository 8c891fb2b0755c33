# Written by `draftaudit pin vllm==0.25.0`.
version: 1
verifiers:
  vllm-0.25.0:
    adapter: vllm
    package: vllm==0.25.0
    sha256:
      vllm/config/speculative.py: 3f1abd1ca3042fba239e7bf98b08f645f3e950c16ab510fbc99a49c5c507721f
      vllm/envs.py: 15ab853b73b26da5dc2808699138dff7217b72b9f661da274cc0c9f6c262f631
      vllm/sampling_params.py: 41a8f63edbac1002f3c318fdf6e295b088ec389c310baafea15f0684720808cb
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/ops/topk_topp_sampler.py: 35b9a1ffeb1e50b73b0ddd1ffc0f968910ee21cf9cc5455dd879fde547b6ddc1
      vllm/v1/sample/ops/topk_topp_triton.py: 58f7bc2ab7ae0c18f79c41672134b574b7aa8c654ecccaa46655a6962375c68e
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
      vllm/v1/worker/gpu/input_batch.py: a0f7946145e977453318c95cf559e6180a82ce204bcbd880c92144754e61a3e9
      vllm/v1/worker/gpu/sample/bad_words.py: 1453f58f649d1cd8b57a788b0e5a6e9ffc9c8068e55175a9155d4aa6c573fc57
      vllm/v1/worker/gpu/sample/gumbel.py: f4721ad9e90850c66a0ee0e60580052f02e55f80cbfbfad29c0e6bfb6fd3edc8
      vllm/v1/worker/gpu/sample/logit_bias.py: eccc9e48801c9a7e81fd4c2b457bb8d89e2a3180b9632f91a6233a62f6ffb298
      vllm/v1/worker/gpu/sample/logprob.py: 60f2117c5ce067ded6321cd10382fc21458b31ae1940692ab53550fc08e7c758
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 268c55936af2c9f9cc010904a89ab8a2d28fccf5846dd37f0c6d65110e2e0cb8
      vllm/v1/worker/gpu/sample/penalties.py: 46c29434caf5f415129ef4a9bb2b8d4f62d2765596e3e07f73ad2b198c7def1b
      vllm/v1/worker/gpu/sample/sampler.py: 0069a984d7ae31cb8e621aef2368a57cb24e0b4d46332cf2b5f5888e1f3e3db1
      vllm/v1/worker/gpu/sample/states.py: 4e3671f93695ba5a48fad7d2d13beb231ac8741034904ed5a15d9f7b9b86662e
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 957551a5a8cbc6c1cb4dca08672ae554bc6daae31419a4b25b6bfe280f4e5c1b
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: bfaec14e220cf669ddfd2b3ef6d2c556dc8fae60ef71e65a2e7ae068fb386a2a
      vllm/v1/worker/gpu/spec_decode/speculator.py: 9d338e059d172e1d7937ff1d7a3a91807bb8bfcb24f79d0554f1538666c5ae02
      vllm/v1/worker/gpu/states.py: 28ace90e2822f11133ae1e03d988b68e7ab811b53bca40c96a7b44067d27a726
      vllm/v1/worker/gpu/structured_outputs.py: ab2919f98f4f145936718f09660cf597d46183fcd74f95c72ac1b2c70e5c21c8
  vllm-v1-0.25.0:
    adapter: vllm-v1
    package: vllm==0.25.0
    sha256:
      vllm/_custom_ops.py: 1045a1a54a2e237d537420edcb0c6c5b13de8c342accc64192faad00e52daf22
      vllm/config/speculative.py: 3f1abd1ca3042fba239e7bf98b08f645f3e950c16ab510fbc99a49c5c507721f
      vllm/envs.py: 15ab853b73b26da5dc2808699138dff7217b72b9f661da274cc0c9f6c262f631
      vllm/model_executor/layers/utils.py: 061adffc6af55ef3b001557c0fad738e474c5e4134fa3dc35cb967bdbc90a121
      vllm/platforms/__init__.py: a2bd800acc39b3215ccb78808d43317b351f137072b03e7f0f0ab3d069d91521
      vllm/platforms/interface.py: 6fbe3057db1f540bf92c3d09bfbcdb5461f6c2ee70ff4ba069ad319e33d42cbd
      vllm/sampling_params.py: 41a8f63edbac1002f3c318fdf6e295b088ec389c310baafea15f0684720808cb
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: e1cb6523ad991b4271385f498fb3324bec1489e21843cf6874f738b573fe81f0
      vllm/v1/outputs.py: 1e87bf44162452c1908d3a5003685937dbdc56f5634e35e11ed7b6a5322a1c15
      vllm/v1/sample/logits_processor/builtin.py: d8967b2358debb3ba34e0c5fc49b43c3a880e3d408d83f517575485701ad5cc9
      vllm/v1/sample/logits_processor/interface.py: b768670c5ff45571fd0f4673675bf7280b5e26c94fb3a7d9c817ba5f103a8086
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 4debfcf247b3887478d2b9ec98f108756bbed2805462777ef6b56f3bdf4ce682
      vllm/v1/sample/ops/topk_topp_sampler.py: 35b9a1ffeb1e50b73b0ddd1ffc0f968910ee21cf9cc5455dd879fde547b6ddc1
      vllm/v1/sample/ops/topk_topp_triton.py: 58f7bc2ab7ae0c18f79c41672134b574b7aa8c654ecccaa46655a6962375c68e
      vllm/v1/sample/rejection_sampler.py: 01a18632df265c694387ff2ef0028efe02d1f1b8e7d330309ec56c9e24605d39
      vllm/v1/sample/sampler.py: 1a2f18ddc91c89f3744ab5a93624be056bf20b7a8b2e6e13d0236182718a2253
      vllm/v1/spec_decode/llm_base_proposer.py: 873e18f36749cc4bf35e6cab4755763bfd773d773970b5a9a0bff81e66e65275
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: edbd1a85a9c372ac3b565453bbe6e37e8b49810b76976f4994dab8970b904af3
