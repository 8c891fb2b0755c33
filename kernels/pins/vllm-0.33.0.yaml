# Written by `draftaudit pin vllm==0.33.0`.
version: 1
verifiers:
  vllm-0.33.0:
    adapter: vllm
    package: vllm==0.33.0
    sha256:
      vllm/config/compilation.py: 83c6970be0b7306793e768ea8d871bfffa0553f84af4085fd6ad9915d8e55cda
      vllm/config/model.py: e35090bc42befb81217dbb42c1508531b5402a872f5b8a12f36ba772c604d654
      vllm/config/speculative.py: e1a32e585b677f6c89b0db6848c376733e1860ea5ea328180d638621d379239e
      vllm/envs.py: a9f665c49da1d8852c19a192f5d5848f0e38f4f56c76b5fafe0c17398945b357
      vllm/model_executor/warmup/jit_warmup.py: 32de784ebe335149129563dbccc54cbdadf4641925659e0f01a07ff218169d19
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 59fe3d21f6d8ad625e953bbcf10b43e83f2379a82e755f9976ee797d28640d7c
      vllm/sampling_params.py: deebc01732f3f7c14b9912dbed0190570015f5e0635c802c8293a508c36e4848
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 33a8fa109989654855abdc32c48e499349caf8339a5642f06b4d625572e472b1
      vllm/v1/outputs.py: 58cd064fa44182f2d9543b0ea1eee05d59f304293dd40e423ea7286f4d265bf7
      vllm/v1/sample/ops/topk_topp_sampler.py: a8234f8dc8180c7b7d2417d4d04ca4af25bd2761dc93332f7bd2993a19c2120f
      vllm/v1/sample/ops/topk_topp_triton.py: 6264a524884274824b65c3a3a91d4d34418561cde566c31879cb394acd85f2ef
      vllm/v1/spec_decode/fly.py: 0df931c5c34580043e4a066ceeba3d09da216ea77d6415679e6c94dd50349ad0
      vllm/v1/spec_decode/utils.py: df1bef2705fd55604d027820f3be1699425eb9bade3dcfb36df075ab1bdf9d33
      vllm/v1/watermarking/gpu_sampler.py: 579772e9b25a3176ca6f9909215dc8c1bbb5df908c6294d22f1b9942be2d43ee
      vllm/v1/watermarking/prfs/base.py: 1228cc2d7245c4df4e0ef13b922655f5c22d659f6839f29c02fc43ed909c2072
      vllm/v1/watermarking/prfs/philox.py: 9468a4bb045008d4507ae5757da1fdcccd2730b9328ebf8ff909d89109bc8620
      vllm/v1/worker/gpu/input_batch.py: ada7b6827bcd5a1df8d7ba855d9d423a073745f3fbde4673417ad203016a4d54
      vllm/v1/worker/gpu/sample/bad_words.py: 85c2f1a4a34eac0f1784cd75bd9ed317e1ef3b82a953c07de02a548a48b4aad4
      vllm/v1/worker/gpu/sample/gumbel.py: 1eca2fb5fb3407c12138b7ea88187cc48a9b290dea0000229b8564985f51f777
      vllm/v1/worker/gpu/sample/logit_bias.py: 39dc683f5dc58ee7a266702b1ddcd1e1e1f44457d5ff689a88bae3401305f5c2
      vllm/v1/worker/gpu/sample/logits_processor/interface.py: 4172bdc4d3b736cb6670323f84aa8eb310567cd4f288c6ea4ab29e4bb6c9bcdd
      vllm/v1/worker/gpu/sample/logprob.py: ac58bfedaa325ae29e7b652063455239c7354a2af4751396930d5670f890ce2d
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 05083221ebf85457baf8e4039b1a5dca6285fda1f91aeb327cca4ff02b5340f2
      vllm/v1/worker/gpu/sample/penalties.py: 6f462b64e53ef91dde3047d5c88821c1db6eae275e1ea477162b6aa0d275aac7
      vllm/v1/worker/gpu/sample/sampler.py: 7f9941f9d7d04a7481ec393925ed5d000d4d77ee6db2ca6a8d9547c211d00a09
      vllm/v1/worker/gpu/sample/states.py: 1eb8100c15ffefb45d7a71312bc5e7a508d771228f244474de0efe27c91627d8
      vllm/v1/worker/gpu/sample/thinking_budget.py: 89d4255450c1659c6d3f49dbfc0e8af5035904cdd98e3e8fc0a1bd21650203d0
      vllm/v1/worker/gpu/sample/trace_replay.py: d2a7d3b3b55379efabe4740a4b7f14030126dc11be36f6ea974164ce42316a50
      vllm/v1/worker/gpu/sample/watermark.py: cfc805592773c49555ebcc9448dbb90e233c7582f325083e88f3a046053f519e
      vllm/v1/worker/gpu/spec_decode/dflash2/speculator.py: 4aad3ed14897174c299f01e9360bb75d7450dee40c91ef19707cff58d4c577c5
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: 3c22193d18f0d2f5f5dcd4ec907f52e10710a5b39b084dfa03eef254d3c174eb
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 0cbfc55f4d98ffa740ca9e1b4092c16eb635192c8ee86a15b88e3c21215d5920
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: a4167068d1d10a36c130e2924b12cbf01f99c968f2fcf47e75a1129d3d8022c8
      vllm/v1/worker/gpu/spec_decode/speculator.py: 6970e7453aace10835ae4bc40ef3863a5bea00a17e20bdb8177af92a2d9ecd06
      vllm/v1/worker/gpu/states.py: ae5d600c17fbad3a529a27b234ca48ffd3ffe21a99e6866c9570906a76f3115f
      vllm/v1/worker/gpu/structured_outputs.py: 5d38b6e1cf65e1430ba89f9e071030ebfd7409369a437fb8ca63ce609ab1b588
  vllm-v1-0.33.0:
    adapter: vllm-v1
    package: vllm==0.33.0
    sha256:
      vllm/_custom_ops.py: f7add10b87105ad21539625d7409c771b0228ea015f06a891468f3ba40bf6fa1
      vllm/config/model.py: e35090bc42befb81217dbb42c1508531b5402a872f5b8a12f36ba772c604d654
      vllm/config/speculative.py: e1a32e585b677f6c89b0db6848c376733e1860ea5ea328180d638621d379239e
      vllm/envs.py: a9f665c49da1d8852c19a192f5d5848f0e38f4f56c76b5fafe0c17398945b357
      vllm/model_executor/layers/utils.py: d045926d733d71e32a3aae306043b4bfd99093737898ac80919da7d4774d3878
      vllm/model_executor/warmup/jit_warmup.py: 32de784ebe335149129563dbccc54cbdadf4641925659e0f01a07ff218169d19
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 59fe3d21f6d8ad625e953bbcf10b43e83f2379a82e755f9976ee797d28640d7c
      vllm/platforms/__init__.py: 5460e7a751717eca51983d05891b33b1796963a419343a9c16f0a5858e014440
      vllm/platforms/interface.py: 11f06cfa184fa7380177eaf26bca58c421306f0eea273c9f35519d35ff4a6f75
      vllm/sampling_params.py: deebc01732f3f7c14b9912dbed0190570015f5e0635c802c8293a508c36e4848
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 33a8fa109989654855abdc32c48e499349caf8339a5642f06b4d625572e472b1
      vllm/utils/torch_utils.py: 6af248aa54c1c880a6cd46abba69207fd2d69992a7669648673fe99b18a8e911
      vllm/v1/outputs.py: 58cd064fa44182f2d9543b0ea1eee05d59f304293dd40e423ea7286f4d265bf7
      vllm/v1/sample/logits_processor/builtin.py: dd563972a8dc6a068b43fe9048790db4d76f41e6e86b896b7f26692bf4455029
      vllm/v1/sample/logits_processor/interface.py: e150de82592133038999da5c8f0a9b3d2abfceecffa2ff19ea61bba89c41fdd9
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: af8996ac5e1ef60e1f981594ce1c1a23d67f2bac0a69ff4aea4d12303b910b78
      vllm/v1/sample/ops/penalties.py: e3600a716e76348d198194f4fd18c91cd45b4a3b4b47b4980a379e337f0bff03
      vllm/v1/sample/ops/topk_topp_sampler.py: a8234f8dc8180c7b7d2417d4d04ca4af25bd2761dc93332f7bd2993a19c2120f
      vllm/v1/sample/ops/topk_topp_triton.py: 6264a524884274824b65c3a3a91d4d34418561cde566c31879cb394acd85f2ef
      vllm/v1/sample/rejection_sampler.py: 9f035dd0c5af33b29ffcc63e2192f7b2fb85f8a6b4ac89275ecb5698f7ca2ff1
      vllm/v1/sample/sampler.py: 7d3d001b8b6e1f25f02572df29609a4ab5c50abb023b48f5ebdb4752a2b5f7c5
      vllm/v1/spec_decode/fly.py: 0df931c5c34580043e4a066ceeba3d09da216ea77d6415679e6c94dd50349ad0
      vllm/v1/spec_decode/llm_base_proposer.py: 6e0420cc3910414a34aaebdc7c029b5befb4b7609c40df044d37bf8a68d3429d
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: df1bef2705fd55604d027820f3be1699425eb9bade3dcfb36df075ab1bdf9d33
  vllm-engine-0.33.0:
    adapter: vllm-engine
    package: vllm==0.33.0
    sha256:
      vllm-0.33.0.dist-info/RECORD: a860951d44545b1b68c2d1484b9a03bbde52f6eae34850a6c22741c60ac386c4
