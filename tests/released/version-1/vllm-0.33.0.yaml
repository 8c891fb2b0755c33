# Written by `draftaudit pin vllm==0.33.0`.
version: 1
verifiers:
  vllm-0.33.0:
    adapter: vllm
    package: vllm==0.33.0
    sha256:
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
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 0cbfc55f4d98ffa740ca9e1b4092c16eb635192c8ee86a15b88e3c21215d5920
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: a4167068d1d10a36c130e2924b12cbf01f99c968f2fcf47e75a1129d3d8022c8
      vllm/v1/worker/gpu/spec_decode/speculator.py: 6970e7453aace10835ae4bc40ef3863a5bea00a17e20bdb8177af92a2d9ecd06
